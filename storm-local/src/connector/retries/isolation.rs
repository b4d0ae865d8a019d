//! Finds the tuples at fault when a tuple that is anchored to many trees fails.
//!
//! The trees that failed together are *suspects*, and are replayed in *probes*, one at a time.
//! The first probe is the whole group, since most errors do not recur. If that fails too, a binary
//! search singles out a suspect, which is then replayed by itself.
//!
//! New tuples keep flowing meanwhile. They fill a bolt that gathers by size, and one that gathers
//! for an hour does not stop the source for an hour. Those that fail with a probe become suspects,
//! whose own first probe clears them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use storm_core::{Context, Failure};

use super::route::{self, Route};
use super::ticket::{Probe, ProbeKind, Ticket};
use storm_core::engine::{LONGEST_PAUSE, random_share};

/// The least time that a probe has to settle before the other suspects follow it.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// When this many groups have failed twice during one search, poison comes faster than it is found,
/// and no probe is safe from it. The source then waits for the search to end.
const MOST_POISONED_GROUPS: u32 = 8;
/// After a failed probe, a task sits out up to this many round trips for each other task that feeds
/// the same bolt. If all of them have poison, about one group in three then has another task's.
const ROUND_TRIPS_PER_TASK: usize = 4;
const MOST_ROUND_TRIPS: usize = 64;
/// A shorter pause would not keep two probes out of one batch, or one round of `flush`.
const LEAST_ROUND_TRIP: Duration = Duration::from_millis(10);

pub struct Isolation<K> {
    /// They have failed once.
    groups: VecDeque<Ticket<K>>,
    /// They have failed again.
    suspects: VecDeque<Ticket<K>>,
    singles: VecDeque<Ticket<K>>,
    /// Back from a probe that failed. They join `suspects` before the next one.
    returned: Vec<Ticket<K>>,
    /// The part of the current probe that has yet to be emitted.
    unsent: VecDeque<Ticket<K>>,
    current: Option<Current>,
    probes: u64,
    search: Search,
}

struct Current {
    probe: Probe,
    size: usize,
    unsettled: usize,
    has_failed: bool,
    last_sent: Instant,
}

/// What has been learnt since there were last no suspects.
#[derive(Default)]
struct Search {
    route: Route,
    /// How long a whole group took to fail again.
    round_trip: Duration,
    /// How many of the first suspects have failed together, and so include one at fault.
    tainted: usize,
    /// How many to probe when none is known to be tainted. It shrinks where poison is dense.
    reach: usize,
    /// Whether the current probe is of that size.
    is_sweeping: bool,
    poisoned_groups: u32,
    /// How many probes have outlasted their patience.
    overdue: u32,
    was_whole: bool,
    resumes_at: Option<Instant>,
}

impl<K> Isolation<K> {
    pub fn new() -> Self {
        Self {
            groups: VecDeque::new(),
            suspects: VecDeque::new(),
            singles: VecDeque::new(),
            returned: Vec::new(),
            unsent: VecDeque::new(),
            current: None,
            probes: 0,
            search: Search::default(),
        }
    }

    /// How many suspects wait to be replayed.
    pub fn len(&self) -> usize {
        let queued = self.groups.len() + self.suspects.len() + self.singles.len();
        queued + self.returned.len() + self.unsent.len()
    }

    pub fn is_idle(&self) -> bool {
        self.current.is_none() && self.len() == 0
    }

    pub fn is_overwhelmed(&self) -> bool {
        self.search.poisoned_groups >= MOST_POISONED_GROUPS && !self.is_idle()
    }

    /// Takes a ticket that was in no probe, and has failed along with others.
    pub fn add(&mut self, ticket: Ticket<K>, why: &Failure, ctx: &Context) {
        if self.is_idle() {
            let route = Route::to(why.component(), ctx);
            self.search = Search { route, reach: usize::MAX, ..Search::default() };
        }
        self.groups.push_back(ticket);
    }

    /// Takes back a ticket that has failed along with others in `probe`.
    pub fn add_again(&mut self, ticket: Ticket<K>, probe: Probe, ctx: &Context) {
        match probe.kind {
            ProbeKind::Single => return self.add_single(ticket),
            ProbeKind::Whole => self.search.round_trip = ctx.now() - probe.began,
            ProbeKind::Part | ProbeKind::Rest => {}
        }
        self.returned.push(ticket);
    }

    pub fn add_single(&mut self, ticket: Ticket<K>) {
        self.singles.push_back(ticket);
    }

    /// Whether the search has done what it can to part the tuples of `probe` from the others.
    pub fn has_tried_to_part(&self, probe: Probe) -> bool {
        match probe.kind {
            ProbeKind::Single | ProbeKind::Rest => true,
            ProbeKind::Part => probe.number != self.probes,
            ProbeKind::Whole => false,
        }
    }

    /// A ticket of `probe` has been acked, or has failed.
    pub fn landed(&mut self, probe: Probe, has_failed: bool) {
        if let Some(current) = self.current.as_mut().filter(|it| it.probe.number == probe.number) {
            current.unsettled -= 1;
            current.has_failed |= has_failed;
        }
    }

    /// The next ticket to replay, or else how long there will be none.
    pub fn next(&mut self, now: Instant, ctx: &Context) -> Result<Ticket<K>, Duration> {
        if self.unsent.is_empty() {
            let kind = self.choose_probe(now, ctx)?;
            self.probes += 1;
            self.search.was_whole = kind == ProbeKind::Whole;
            let (probe, size) =
                (Probe { number: self.probes, kind, began: now }, self.unsent.len());
            self.current =
                Some(Current { probe, size, unsettled: size, has_failed: false, last_sent: now });
        }
        let current = self.current.as_mut().expect("a probe is being sent");
        let mut ticket = self.unsent.pop_front().expect("a probe is never empty");
        (current.last_sent, ticket.history.probe) = (now, Some(current.probe));
        Ok(ticket)
    }

    /// Fills `unsent`, if it is time for a probe.
    fn choose_probe(&mut self, now: Instant, ctx: &Context) -> Result<ProbeKind, Duration> {
        if let Some(current) = self.current.as_ref().filter(|it| it.unsettled > 0) {
            let rest = (current.last_sent + self.search.patience(ctx)) - now;
            return if rest.is_zero() { self.choose_rest() } else { Err(rest) };
        }
        self.conclude(now, ctx);
        let pause = self.search.resumes_at.map_or(Duration::ZERO, |time| time - now);
        let has_others = !(self.suspects.is_empty() && self.singles.is_empty());
        let is_others_turn = has_others && pause.is_zero() && self.search.was_whole;
        if !self.groups.is_empty() && !is_others_turn {
            self.unsent.append(&mut self.groups);
            return Ok(ProbeKind::Whole);
        } else if !has_others {
            return Err(Duration::MAX);
        } else if !pause.is_zero() {
            return Err(pause);
        } else if self.suspects.is_empty() {
            self.search.tainted = 0;
            self.unsent.extend(self.singles.pop_front());
        } else {
            let size = self.search.next_size(self.suspects.len());
            self.unsent.extend(self.suspects.drain(..size));
        }
        Ok(if self.unsent.len() == 1 { ProbeKind::Single } else { ProbeKind::Part })
    }

    /// A bolt is holding the probe, perhaps for tuples that are waiting here, so they all go.
    fn choose_rest(&mut self) -> Result<ProbeKind, Duration> {
        (self.current, self.search.poisoned_groups, self.search.tainted) = (None, 0, 0);
        self.unsent.extend(self.returned.drain(..));
        for queue in [&mut self.suspects, &mut self.groups, &mut self.singles] {
            self.unsent.append(queue);
        }
        if self.unsent.is_empty() {
            return Err(Duration::MAX);
        }
        self.search.overdue += 1;
        Ok(ProbeKind::Rest)
    }

    /// Narrows the search by what became of the last probe.
    fn conclude(&mut self, now: Instant, ctx: &Context) {
        let (search, ended) = (&mut self.search, self.current.take());
        let was_sweeping = std::mem::take(&mut search.is_sweeping);
        match ended {
            Some(Current { probe: Probe { kind: ProbeKind::Whole, .. }, .. }) => {
                search.poisoned_groups += u32::from(!self.returned.is_empty());
                if !self.suspects.is_empty() {
                    // The search that is under way comes first.
                    self.suspects.extend(self.returned.drain(..));
                }
            }
            Some(Current { has_failed: true, last_sent, .. }) => {
                search.tainted = 0;
                search.reach >>= u32::from(was_sweeping);
                search.resumes_at =
                    Some(now + search.random_pause(self.probes, now - last_sent, ctx));
            }
            Some(Current { size, .. }) => {
                search.tainted = search.tainted.saturating_sub(size);
                search.reach <<= u32::from(was_sweeping);
            }
            None => {}
        }
        if !self.returned.is_empty() {
            search.tainted = self.returned.len();
            self.returned.drain(..).rev().for_each(|ticket| self.suspects.push_front(ticket));
        }
    }
}

impl Search {
    fn next_size(&mut self, suspects: usize) -> usize {
        if self.tainted > 0 {
            return self.tainted.div_ceil(2);
        }
        (self.reach, self.is_sweeping) = (self.reach.clamp(1, suspects), true);
        self.reach
    }

    fn round_trip(&self) -> Duration {
        self.round_trip.max(self.route.ticks).clamp(LEAST_ROUND_TRIP, LONGEST_PAUSE)
    }

    /// It doubles for a bolt that is slower to release a small group than it was a whole one, but
    /// not so far that the probe would time out.
    fn patience(&self, ctx: &Context) -> Duration {
        let doubled = LEAST_PATIENCE * 2_u32.pow(self.overdue.min(16));
        doubled.min(route::message_timeout(ctx)).max(2 * self.round_trip())
    }

    /// Tasks that probed in step would fail each other's probes for ever.
    fn random_pause(&self, probe: u64, took: Duration, ctx: &Context) -> Duration {
        let most = (ROUND_TRIPS_PER_TASK * self.route.other_tasks).min(MOST_ROUND_TRIPS);
        let share = random_share(ctx.seed(), probe);
        // In a join, a probe's time includes the other side's pause, so it is capped.
        took.clamp(self.round_trip(), self.patience(ctx)).mul_f64(most as f64 * share)
    }
}
