//! Removes the values that have expired, and fires the timers that are due.

use std::sync::atomic::Ordering::Relaxed;

use super::careful::Held;
use super::{BLOCKED_RECHECK, BoltDriver};
use crate::engine::lead::CENTURY;
use crate::engine::lineage::retries::Tries;
use crate::engine::state::schedule::Domain;
use crate::engine::state::scoped::AnyKey;
use crate::engine::task::interface::Sender;
use crate::time::{Nanos, nanos};
use crate::{Bolt, Failure, Fault, Outputs, Timestamp, catch_panic};

/// So many at a time, so that other tasks get their turns.
const EXPIRY_STEPS_PER_TURN: usize = 64;
/// The clock is read after each slice of timers. Those double from 1 to 64.
const SLICES_PER_TURN: u32 = 64;
const MOST_STALE: usize = 256;
/// Timers that are slow end the turn sooner.
const LONGEST_TURN: Nanos = 1_000_000;
/// Input waits for a timer that is later than this, as after a restart.
const MOST_OVERTAKEN: Nanos = 10_000_000;
/// The wall clock may be set forward meanwhile.
const LONGEST_WAIT: Nanos = 1_000_000_000;
/// At the end of the input, a chain of so many timers, each set by the last, is taken to be endless.
const LONGEST_CHAIN: u32 = 100_000;

const NO_WATERMARKS: &str = "it called `wake_at` or `expire_at`, which go by event time, but no \
    watermarks reach it. Give its spout the option `disorder`, or go by the clock";
const ENDLESS: &str = "the input has ended, so every timer in event time is due, but each of its \
    timers sets another. Set none once the key has no state, or `ctx.watermark()` is `Timestamp::MAX`";

/// When there is next something to do, and whether a timer has fired.
type Turn = (Nanos, bool);

const NOTHING: Turn = (Nanos::MAX, false);

impl<B: Bolt> BoltDriver<B> {
    pub(super) fn keep_time(&mut self, fires_clock_timers: bool) -> Turn {
        if self.stateful.as_ref().is_none_or(|stateful| stateful.is_broken) {
            return NOTHING;
        }
        self.apply_watermark();
        self.outlet.outputs.each_state(|_, state| state.tidy());
        let turn = self.keep_event_time();
        self.stateful().is_behind_watermark = turn.is_some();
        turn.unwrap_or_else(|| self.keep_clock_time(fires_clock_timers))
    }

    /// `None` if nothing is due. Input waits until then, so a result never depends on speed.
    fn keep_event_time(&mut self) -> Option<Turn> {
        let ((expiry, timer), watermark) = (self.earliest(Domain::Event), self.time.current);
        if expiry.or(timer).is_some() && !self.ctx.has_watermarks() {
            return Some(self.give_up("execute", Fault::permanent(NO_WATERMARKS)));
        } else if self.stateful().is_cut || self.acks.retries.len() > 0 {
            return None;
        }
        let timer = timer.filter(|&at| at <= watermark.reach());
        let expired = timer.map_or(watermark.time, just_before);
        if expiry.is_some_and(|expiry| expiry <= expired) {
            self.expire(Domain::Event, expired);
            return Some((0, false));
        }
        let mut until = watermark.reach();
        if timer? > watermark.time {
            until = match self.next_link(timer?) {
                Some(horizon) => horizon,
                None => return Some(self.give_up("timer", Fault::permanent(ENDLESS))),
            };
        }
        Some(self.fire_if_free(Domain::Event, until))
    }

    /// At the end of the input, timers fire in rounds, each up to the latest that was set before it.
    fn next_link(&mut self, timer: Timestamp) -> Option<Timestamp> {
        let mut horizon = timer;
        self.outlet.outputs.each_state(|_, state| horizon = horizon.max(state.horizon()));
        let (links, until) = &mut self.stateful().chain;
        if timer > *until {
            (*links, *until) = (*links + 1, horizon);
        }
        (*links <= LONGEST_CHAIN).then_some(*until)
    }

    fn keep_clock_time(&mut self, fires_timers: bool) -> Turn {
        self.stateful().is_behind_clock = false;
        let (expiry, any_timer) = self.earliest(Domain::Clock);
        let timer = any_timer.filter(|_| fires_timers && self.acks.retries.len() == 0);
        // However late a timer is, it finds the values that it would have found on time.
        let (any_expiry, expiry) =
            (expiry, expiry.filter(|&it| any_timer.is_none_or(|at| it < at)));
        let Some(first) = expiry.into_iter().chain(timer).min() else { return NOTHING };
        let (now, time) = (self.ctx.0.now(), self.ctx.timestamp());
        if first > time {
            return (now + nanos(first.since(time)).min(LONGEST_WAIT), false);
        }
        let turn = if expiry.is_some_and(|expiry| expiry <= time) {
            self.expire(Domain::Clock, any_timer.map_or(time, |at| time.min(just_before(at))));
            (0, false)
        } else {
            self.fire_if_free(Domain::Clock, time)
        };
        self.stateful().is_behind_clock = self.stateful().failed_timer.is_some()
            || any_expiry.is_some_and(|expiry| expiry <= time)
            || timer.is_some_and(|at| at <= time && nanos(time.since(at)) > MOST_OVERTAKEN);
        turn
    }

    fn expire(&mut self, domain: Domain, until: Timestamp) {
        self.outlet.outputs.each_state(|_, state| {
            for _ in 0..EXPIRY_STEPS_PER_TURN {
                if state.earliest(domain).0.is_some_and(|expiry| expiry <= until) {
                    state.expire(domain, until);
                }
            }
        });
    }

    pub(super) fn earliest(&mut self, domain: Domain) -> (Option<Timestamp>, Option<Timestamp>) {
        earliest(&mut self.outlet.outputs, domain)
    }

    fn fire_if_free(&mut self, domain: Domain, time: Timestamp) -> Turn {
        let (now, failed) = (self.ctx.0.now(), self.stateful().failed_timer);
        if let Some((_, retry_at)) = failed.filter(|&(_, retry_at)| now < retry_at) {
            return (retry_at, false);
        } else if self.is_blocked() {
            return (now + BLOCKED_RECHECK, false);
        }
        self.ctx.0.is_clock_timer.store(domain == Domain::Clock, Relaxed);
        let (mut has_fired, until) = (false, now + LONGEST_TURN);
        // Calls that must be undone one by one cannot share a hold.
        let is_one_by_one = self.acks.has_tracked || !self.outlet.marks_each_call();
        let is_undoable = B::TIMER_CAN_FAIL || self.stateful().is_careful;
        for slice in (0..SLICES_PER_TURN).map(|at| if is_one_by_one { 1 } else { 1 << at.min(6) }) {
            let held = is_undoable.then(|| Held::begin(&mut self.outlet, &self.acks));
            let (calls, result) = self.fire_slice(domain, time, slice);
            match (held, &result) {
                (Some(held), _) => held.end(&mut self.outlet, &self.acks, result.is_err()),
                (None, Ok(())) => {}
                (None, Err(fault)) => {
                    self.ctx.0.host.errors.report("timer", fault);
                    self.break_down(fault);
                    return NOTHING;
                }
            }
            let (has_failed, past) = (result.is_err(), failed.filter(|_| !has_fired && calls == 1));
            if calls > 0 {
                has_fired = true;
                self.stateful().failed_timer = self.next_try("timer", result, past);
            }
            if has_failed || calls < slice || self.ctx.0.now() >= until {
                break;
            }
        }
        (0, has_fired)
    }

    /// Fires up to `most` timers, and returns how many. An error is that of the last.
    fn fire_slice(
        &mut self,
        domain: Domain,
        time: Timestamp,
        most: usize,
    ) -> (usize, Result<(), Fault>) {
        let Self { bolt: Some(bolt), stateful: Some(stateful), outlet, ctx, .. } = self else {
            unreachable!()
        };
        let (key, reached, mut calls) = (&mut stateful.timer_key, &mut self.time.current.time, 0);
        let result = catch_panic(|| {
            prefetch(&mut outlet.outputs, (domain, time), most, &mut stateful.upcoming_keys);
            // An entry of the index may turn out to be stale.
            for _ in 0..most + MOST_STALE {
                let (expiry, timer) = earliest(&mut outlet.outputs, domain);
                let is_next = |&at: &Timestamp| at <= time && expiry.is_none_or(|it| at <= it);
                let Some(first) = timer.filter(|at| calls < most && is_next(at)) else { break };
                outlet.begin_call();
                let mut due = None;
                outlet.outputs.each_state(|_, state| {
                    due = due.or_else(|| state.take_timer(domain, first, key));
                });
                let Some(at) = due else { continue };
                // Past the end of the input, this is how far a later run must count as closed. A timer
                // for a wild time would leave it nothing open.
                if domain == Domain::Event && at > *reached && at <= ctx.timestamp() + CENTURY {
                    *reached = at;
                }
                outlet.outputs.each_state(|_, state| state.enter(Some(&**key)));
                calls += 1;
                bolt.timer(at, &mut outlet.outputs, ctx)?;
            }
            Ok(())
        });
        (calls.max(result.is_err().into()), result)
    }

    fn give_up(&mut self, method: &'static str, fault: Fault) -> Turn {
        self.ctx.0.host.errors.abort(method, fault);
        self.stateful().is_broken = true;
        NOTHING
    }

    /// When to try a call again that has no tuple to make a dead letter of. Out of tries, the run ends.
    pub(super) fn next_try(
        &mut self,
        method: &'static str,
        result: Result<(), Fault>,
        past: Option<(Tries, Nanos)>,
    ) -> Option<(Tries, Nanos)> {
        let (env, fault, (mut tries, _)) = (&*self.ctx.0, result.err()?, past.unwrap_or_default());
        env.host.errors.report(method, &fault);
        let Some(pause) = tries.fail(&Failure::from_fault(fault.clone(), env.name()), env) else {
            self.give_up(method, fault);
            return None;
        };
        Some((tries, env.now().saturating_add(nanos(pause))))
    }
}

pub(super) fn just_before(time: Timestamp) -> Timestamp {
    Timestamp::from_millis(time.millis().saturating_sub(1))
}

/// The first expiry and the first timer of any state.
#[inline(always)]
fn earliest(outputs: &mut impl Outputs, domain: Domain) -> (Option<Timestamp>, Option<Timestamp>) {
    let (mut expiry, mut timer) = (None, None);
    outputs.each_state(|_, state| {
        let own = state.earliest(domain);
        (expiry, timer) = (least(expiry, own.0), least(timer, own.1));
    });
    (expiry, timer)
}

#[inline(always)]
fn least(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}

/// Fetches the state of the next few timers together, if it is large.
fn prefetch(
    outputs: &mut impl Outputs,
    (domain, now): (Domain, Timestamp),
    count: usize,
    keys: &mut AnyKey,
) {
    // The timers are those of the state whose first is earliest.
    let (first, mut is_found) = (earliest(outputs, domain).1, false);
    outputs.each_state(|_, state| {
        is_found = is_found
            || (state.earliest(domain).1 == first
                && state.prefetch_timers(domain, now, count, keys));
    });
    if is_found {
        outputs.each_state(|_, state| state.prefetch_keys(&**keys));
    }
}
