//! Removes the values that have expired, and fires the timers that are due.

use super::careful::Held;
use super::{BLOCKED_RECHECK, BoltDriver};
use crate::engine::lineage::retries::Tries;
use crate::engine::task::interface::Sender;
use crate::time::{Nanos, nanos};
use crate::{Bolt, Failure, Fault, Outputs, Timestamp, catch_panic};

/// So many of each at a time, so that other tasks get their turns.
const EXPIRIES_PER_TURN: usize = 4_096;
const TIMERS_PER_TURN: usize = 256;
/// Timers that are slow end the turn sooner.
const LONGEST_TURN: Nanos = 1_000_000;
/// Input waits for a timer that is later than this, as after a restart.
const MOST_OVERTAKEN: Nanos = 10_000_000;
/// The wall clock may be set forward meanwhile.
const LONGEST_WAIT: Nanos = 1_000_000_000;

impl<B: Bolt> BoltDriver<B> {
    /// Returns when it next has something to do, and whether it has fired a timer.
    pub(super) fn keep_time(&mut self, fires_timers: bool) -> (Nanos, bool) {
        if self.stateful.as_ref().is_none_or(|stateful| stateful.is_broken) {
            return (Nanos::MAX, false);
        }
        self.stateful().is_behind_clock = false;
        let (expiry, any_timer) = self.earliest();
        let timer = any_timer.filter(|_| fires_timers && self.acks.retries.len() == 0);
        // However late a timer is, it finds the values that it would have found on time.
        let (any_expiry, expiry) =
            (expiry, expiry.filter(|&it| any_timer.is_none_or(|at| it < at)));
        let Some(first) = expiry.into_iter().chain(timer).min() else { return (Nanos::MAX, false) };
        let (now, time) = (self.ctx.0.now(), self.ctx.timestamp());
        if first > time {
            return (now + nanos(first.since(time)).min(LONGEST_WAIT), false);
        }
        let retry_at = self.stateful().failed_timer.map_or(0, |(_, due)| due);
        let turn = if expiry.is_some_and(|expiry| expiry <= time) {
            self.expire(|expiry| expiry <= time && any_timer.is_none_or(|at| expiry < at));
            (0, false)
        } else if now < retry_at {
            (retry_at, false)
        } else if self.is_blocked() {
            (now + BLOCKED_RECHECK, false)
        } else {
            (0, self.fire_timers(time, now + LONGEST_TURN))
        };
        self.stateful().is_behind_clock = self.stateful().failed_timer.is_some()
            || any_expiry.is_some_and(|expiry| expiry <= time)
            || timer.is_some_and(|at| at <= time && nanos(time.since(at)) > MOST_OVERTAKEN);
        turn
    }

    fn expire(&mut self, is_due: impl Fn(Timestamp) -> bool) {
        self.outlet.outputs.each_state(|_, state| {
            for _ in 0..EXPIRIES_PER_TURN {
                let Some(expiry) = state.earliest().0.filter(|&it| is_due(it)) else { break };
                state.expire(expiry);
            }
        });
    }

    /// The first expiry and the first timer of any state.
    fn earliest(&mut self) -> (Option<Timestamp>, Option<Timestamp>) {
        let (mut expiry, mut timer) = (None, None);
        self.outlet.outputs.each_state(|_, state| {
            let own = state.earliest();
            expiry = expiry.into_iter().chain(own.0).min();
            timer = timer.into_iter().chain(own.1).min();
        });
        (expiry, timer)
    }

    fn fire_timers(&mut self, time: Timestamp, until: Nanos) -> bool {
        let mut has_fired = false;
        for fired in 1..=TIMERS_PER_TURN {
            let (expiry, timer) = self.earliest();
            let is_next = |&at: &Timestamp| at <= time && expiry.is_none_or(|expiry| at <= expiry);
            let Some(first) = timer.filter(is_next) else { break };
            let Self { bolt: Some(bolt), outlet, acks, ctx, .. } = self else { unreachable!() };
            let held = Held::begin(outlet, acks);
            let mut due = None;
            outlet.outputs.each_state(|_, state| {
                due = due.take().or_else(|| state.take_timer(first));
            });
            let result = due.map(|(key, at)| {
                outlet.outputs.each_state(|_, state| state.enter(Some(&*key)));
                catch_panic(|| bolt.timer(at, &mut outlet.outputs, ctx))
            });
            held.end(outlet, acks, matches!(result, Some(Err(_))));
            has_fired |= result.is_some();
            let has_failed = matches!(result, Some(Err(_)));
            if let Some(result) = result {
                let past = self.stateful().failed_timer;
                self.stateful().failed_timer = self.next_try("timer", result, past);
            }
            if has_failed || (fired.is_power_of_two() && self.ctx.0.now() >= until) {
                break;
            }
        }
        has_fired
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
            env.host.errors.abort(method, fault);
            self.stateful().is_broken = true;
            return None;
        };
        Some((tries, env.now().saturating_add(nanos(pause))))
    }
}
