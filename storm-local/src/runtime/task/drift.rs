//! Pauses a spout task that is far ahead in event time, so that a backfill's state stays small.
//!
//! It waits only for a task that is *catching up*: one that has more to read, and is getting on with it.
//! Such a task takes out a short lease. So a source that is quiet, stuck or away stalls no other.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use storm_core::engine::{Activity, Layout, Nanos, Watermark, nanos};
use storm_core::{TaskId, Timestamp};

use super::attempt::Attempt;
use crate::connector::drift::{self, DriftLimit};
use crate::runtime::net::board::Lease;

const LEASE: Nanos = drift::LEASE.as_nanos() as Nanos;
/// Backpressure renews a lease for this long.
const LONGEST_BLOCKED: Nanos = 5_000_000_000;
/// How often other workers are told.
const POST_PERIOD: Nanos = 10_000_000;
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
    limit: DriftLimit,
    /// Its watermark when that last rose, and when that was.
    last: (Timestamp, Nanos),
    /// Whether it was then.
    is_catching_up: bool,
    /// Whether it has run dry since.
    has_rested: bool,
    is_paused: bool,
}

impl Drift {
    /// `None` if it makes no watermarks, or no other task could be behind it.
    pub fn new(layout: &Layout, id: TaskId) -> Option<Self> {
        let (graph, options) = (&layout.graph, &layout.spec(id).options);
        options.disorder?;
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
            limit: DriftLimit::new(options),
            last: (Timestamp::MIN, 0),
            is_catching_up: false,
            has_rested: false,
            is_paused: false,
        })
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn observe(&mut self, turn: Observed, attempt: &Attempt, now: Nanos) {
        let Observed { watermark: Watermark { time, activity }, emitted, has_more, is_blocked } =
            turn;
        let (leases, (before, rose_at)) = (&attempt.leases, self.last);
        if activity != Activity::Active {
            self.is_paused = false;
            return leases.set(self.id, None, attempt, now);
        }
        self.has_rested |= !has_more;
        let outruns_clock =
            before > Timestamp::MIN && nanos(time.since(before)) / 2 > now.saturating_sub(rose_at);
        let is_catching_up = time > before && (!self.has_rested || outruns_clock);
        if time > before {
            self.is_catching_up = is_catching_up;
        }
        if is_catching_up || (self.is_catching_up && is_blocked && now < rose_at + LONGEST_BLOCKED)
        {
            leases.set(self.id, Some(Lease { millis: time.millis(), renewed: now }), attempt, now);
        } else if time > before {
            leases.set(self.id, None, attempt, now);
        }
        if time > before {
            (self.last, self.has_rested) = ((time, now), !has_more);
        }
        let least = leases.least(&self.is_rival, attempt, now);
        self.is_paused = self.limit.is_passed(time, least, emitted);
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
