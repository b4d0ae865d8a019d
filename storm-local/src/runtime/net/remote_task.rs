//! The stand-in for a task of another process.
//!
//! It counts the tuples that the task has yet to return credit for, so backpressure and shuffles work
//! as they do locally. It also keeps the task's latest stats.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Layout, Nanos, SampledTuple, TaskRecord};

use super::link::Link;
use super::message::Credit;
use crate::runtime::queue::inbox::Envelope;
use crate::runtime::queue::occupancy::Occupancy;
use crate::runtime::queue::volume::Volume;
use crate::runtime::stats::{TaskStats, Totals};

pub struct RemoteTask {
    pub id: TaskId,
    pub link: Arc<Link>,
    pub occupancy: Occupancy,
    /// What its sampler had taken when it was last asked.
    pub sample: Mutex<Vec<SampledTuple>>,
    last_moved: AtomicU64,
    reported: Arc<Mutex<Reported>>,
}

#[derive(Default)]
struct Reported {
    stats: TaskStats,
    /// What its earlier incarnations did, so that totals never fall.
    carried: Option<Totals>,
    /// What it had done when this process came to a run that was under way.
    earlier: Option<Totals>,
    /// One moment, by its worker's clock and by ours.
    clocks: Option<(Nanos, Nanos)>,
}

impl RemoteTask {
    pub fn new(layout: &Layout, id: TaskId, link: Arc<Link>) -> Self {
        let stats = TaskStats {
            totals: Totals::read(&TaskRecord::new(layout, id), 0),
            ..Default::default()
        };
        Self {
            id,
            link,
            occupancy: Occupancy::new(layout, id),
            sample: Mutex::default(),
            last_moved: 0.into(),
            reported: Arc::new(Mutex::new(Reported { stats, ..Reported::default() })),
        }
    }

    /// The same task in the next attempt.
    pub fn successor(&self, layout: &Layout) -> Self {
        Self { reported: self.reported.clone(), ..Self::new(layout, self.id, self.link.clone()) }
    }

    pub fn send(&self, envelope: Envelope, now: Nanos) {
        // Counted first, since the credit may come back at any moment after the send.
        if self.occupancy.add(Volume::of(&envelope.batch)) == 0 {
            self.last_moved.store(now, Relaxed);
        }
        self.link.send_batch(self.id, envelope);
    }

    pub fn grant(&self, credit: Credit, now: Nanos) {
        self.last_moved.store(now, Relaxed);
        self.occupancy.set_limit(credit.limit, credit.cost);
        self.occupancy.remove(credit.volume);
    }

    /// Since when its queue has waited for credit.
    pub fn unmoved_since(&self) -> Nanos {
        self.last_moved.load(Relaxed)
    }

    pub fn stats(&self) -> TaskStats {
        self.reported.lock().stats.clone()
    }

    pub fn earlier(&self) -> Option<Totals> {
        self.reported.lock().earlier.clone()
    }

    /// How long its turn had lasted, when it last reported.
    pub fn busy_for(&self) -> Nanos {
        self.reported.lock().stats.busy_for
    }

    pub fn update_stats(&self, mut stats: TaskStats, now: Nanos) {
        let mut reported = self.reported.lock();
        if let Some(carried) = &reported.carried {
            stats.totals.add(carried);
        } else if reported.clocks.is_none() && stats.totals.has_worked() {
            // The first report comes before this process's tasks start, and a new run waits for them.
            reported.earlier = Some(stats.totals.clone());
        }
        let (theirs, ours) = *reported.clocks.get_or_insert((stats.at, now));
        let (theirs, ours) = (Duration::from_nanos(theirs), Duration::from_nanos(ours));
        stats.errors.retain_mut(|error| {
            let since_our_start = error.at.saturating_add(ours).checked_sub(theirs);
            since_our_start.map(|at| error.at = at).is_some()
        });
        reported.stats = stats;
    }

    /// Its worker has been restarted, and will count from zero again.
    pub fn carry_over_stats(&self) {
        let Reported { stats, carried, clocks, .. } = &mut *self.reported.lock();
        (stats.queued, stats.pending, stats.busy_for) = (0, 0, 0);
        (stats.call, stats.saved_barrier) = (None, 0);
        stats.totals.gauges.clear();
        (*carried, *clocks) = (Some(stats.totals.clone()), None);
    }
}
