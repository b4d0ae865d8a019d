//! Pauses a spout task that is far ahead in event time, so that a backfill's state stays small.
//!
//! It waits only for a task that is *catching up*: one that has more to read, and is getting on with it.
//! Such a task takes out a short lease. So a source that is quiet, stuck or away stalls no other.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::engine::{Activity, Layout, Nanos, Watermark, nanos};
use storm_core::{TaskId, Timestamp};

use super::attempt::Attempt;
use crate::connector::drift::{self, DEFAULT_SLACK};
use crate::runtime::net::board::Lease;

const LEASE: Nanos = drift::LEASE.as_nanos() as Nanos;
/// Backpressure or a pause renews a lease for this long.
const LONGEST_HELD_UP: Nanos = 5_000_000_000;
/// How often other workers are told.
const POST_PERIOD: Nanos = 10_000_000;
/// What is heard from another worker is old, so a task is compared as it was this long ago.
const PEER_DELAY: Nanos = 5 * POST_PERIOD;
/// A source that runs dry is catching up only if its time goes this much faster than the clock.
const LEAST_SPEED: Nanos = 3;
/// How often a paused task looks again.
pub const PAUSE_RECHECK: Nanos = 1_000_000;

/// The leases that this worker knows of.
#[derive(Default)]
pub struct Leases(Mutex<Table>);

#[derive(Default)]
struct Table {
    own: BTreeMap<TaskId, Lease>,
    /// By worker and component: the last renewal by that worker's clock, and when this one saw it.
    seen: BTreeMap<[usize; 2], (Nanos, Nanos)>,
    next_post: Nanos,
}

impl Leases {
    fn set(&self, task: TaskId, lease: Option<Lease>, attempt: &Attempt, now: Nanos) {
        let mut table = self.0.lock();
        let former = match lease {
            Some(lease) => table.own.insert(task, lease),
            None => table.own.remove(&task),
        };
        let is_news = if lease.is_some() { now >= table.next_post } else { former.is_some() };
        if is_news && attempt.processes.has_peers() {
            table.next_post = now + POST_PERIOD;
            let mut leases: Vec<_> = table.valid(&attempt.layout, now).collect();
            drop(table);
            leases.sort_by_key(|&(component, lease)| (component, lease.millis));
            leases.dedup_by_key(|&mut (component, _)| component);
            attempt.post(|entry| entry.leases = leases);
        }
    }

    /// The least time of the tasks of these components that are catching up.
    fn least(&self, is_rival: &[bool], attempt: &Attempt, now: Nanos) -> Option<Timestamp> {
        let (table, board) = (&mut *self.0.lock(), attempt.board.read());
        let mut leases: Vec<_> = table.valid(&attempt.layout, now).collect();
        for (worker, entry) in board.each().enumerate() {
            let entry = entry.filter(|_| worker != attempt.processes.own());
            for &(component, lease) in entry.iter().flat_map(|entry| &entry.leases) {
                let seen = table.seen.entry([worker, component]).or_insert((lease.renewed, now));
                if seen.0 != lease.renewed {
                    *seen = (lease.renewed, now);
                }
                leases.extend((now < seen.1 + LEASE).then_some((component, lease)));
            }
        }
        let rivals = leases.into_iter().filter(|&(component, _)| is_rival[component]);
        rivals.map(|(_, lease)| Timestamp::from_millis(lease.millis)).min()
    }
}

impl Table {
    fn valid(&self, layout: &Layout, now: Nanos) -> impl Iterator<Item = (usize, Lease)> {
        let valid = self.own.iter().filter(move |(_, lease)| now < lease.renewed + LEASE);
        valid.map(|(&task, &lease)| (layout.placement(task).component, lease))
    }
}

/// One spout task's part in this.
pub struct Drift {
    id: TaskId,
    /// By component: whether it is a spout that feeds some state that this one feeds.
    is_rival: Vec<bool>,
    /// Tasks are compared by their watermarks plus this, so that two live sources are level.
    disorder: Duration,
    max_drift: Option<Duration>,
    /// Its turns from the last that is old enough to be compared, oldest first.
    marks: VecDeque<Mark>,
    /// Where the period began over which its pace is being judged, and whether it has run dry since.
    sample: (Mark, bool),
    is_catching_up: bool,
    is_paused: bool,
}

#[derive(Clone, Copy)]
struct Mark {
    time: Timestamp,
    emitted: u64,
    at: Nanos,
}

impl Drift {
    /// `None` if it makes no watermarks, or no other task could be behind it.
    pub fn new(layout: &Layout, id: TaskId) -> Option<Self> {
        let (graph, options) = (&layout.graph, &layout.spec(id).options);
        let disorder = Some(options.disorder?).filter(|&it| it < Duration::MAX).unwrap_or_default();
        let start = Mark { time: Timestamp::MIN, emitted: 0, at: 0 };
        let fed = graph.downstream(layout.placement(id).component, |_| true);
        let is_rival = graph.components.iter().enumerate().map(|(at, spec)| {
            let mut bolts =
                graph.downstream(at, |_| true).into_iter().zip(&fed).zip(&graph.components);
            spec.options.disorder.is_some() && bolts.any(|((a, &b), bolt)| a && b && bolt.has_state)
        });
        let is_rival: Vec<_> = is_rival.collect();
        let rivals = (0..is_rival.len()).filter(|&at| is_rival[at]).flat_map(|at| layout.tasks(at));
        (rivals.count() > 1).then(|| Self {
            id,
            is_rival,
            disorder,
            max_drift: options.max_drift,
            marks: VecDeque::from([start]),
            sample: (start, false),
            is_catching_up: true,
            is_paused: false,
        })
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn observe(&mut self, turn: Observed, attempt: &Attempt, now: Nanos) {
        let Observed { watermark: Watermark { time, activity }, emitted, has_more, is_blocked } =
            turn;
        let leases = &attempt.leases;
        if activity != Activity::Active || time == Timestamp::MIN {
            self.is_paused = false;
            return leases.set(self.id, None, attempt, now);
        }
        let mark = Mark { time: time + self.disorder, emitted, at: now };
        if mark.time > self.latest().time {
            // Only emits make marks old, so those of a spout that just advances its watermark must not gather.
            if self.marks.len() > 1 && self.latest().emitted == emitted {
                self.marks.pop_back();
            }
            self.marks.push_back(mark);
        }
        let is_held_up = is_blocked || self.is_paused;
        self.judge_pace(mark, !has_more);
        let patience = if is_held_up { LONGEST_HELD_UP } else { LEASE };
        let is_leased = self.is_catching_up && now < self.latest().at + patience;
        let lease = is_leased.then_some(Lease { millis: mark.time.millis(), renewed: now });
        leases.set(self.id, lease, attempt, now);

        let past = self.past(mark, if attempt.processes.has_peers() { PEER_DELAY } else { 0 });
        self.is_paused = leases.least(&self.is_rival, attempt, now).is_some_and(|least| {
            self.max_drift.map_or(past > least, |most| mark.time.since(least) > most)
        });
    }

    fn latest(&self) -> Mark {
        *self.marks.back().expect("one is always kept")
    }

    fn judge_pace(&mut self, now: Mark, is_dry: bool) {
        let (then, has_run_dry) = &mut self.sample;
        *has_run_dry |= is_dry;
        let elapsed = now.at.saturating_sub(then.at);
        if then.time == Timestamp::MIN {
            *then = now;
        } else if elapsed >= LEASE {
            let is_fast = nanos(now.time.since(then.time)) / LEAST_SPEED > elapsed;
            self.is_catching_up = is_fast || !*has_run_dry;
            self.sample = (now, false);
        }
    }

    /// Its time as of so many tuples ago, and at least `delay` ago.
    fn past(&mut self, now: Mark, delay: Nanos) -> Timestamp {
        let is_old =
            |it: &Mark| it.emitted + DEFAULT_SLACK <= now.emitted && it.at + delay <= now.at;
        while self.marks.get(1).is_some_and(is_old) {
            self.marks.pop_front();
        }
        self.marks[0].time
    }
}

/// A spout task after a turn.
pub struct Observed {
    pub watermark: Watermark,
    pub emitted: u64,
    /// Whether the spout would have more to give at once.
    pub has_more: bool,
    pub is_blocked: bool,
}
