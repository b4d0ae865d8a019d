//! Tasks keep only totals. Recent metrics are the difference from an earlier copy of those.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Nanos, nanos};

use crate::runtime::stats::Totals;
use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::tasks::Tasks;

const SAMPLES_PER_SPAN: Nanos = 5;
const SHORTEST_STEP: Nanos = 1_000_000;

pub struct History {
    /// How far back recent metrics reach.
    span: Nanos,
    /// Oldest first. At most one is older than that.
    samples: Mutex<VecDeque<Arc<Sample>>>,
    /// The latest of each component.
    rebalances: Mutex<BTreeMap<usize, Arc<Rebalance>>>,
    ended_at: OnceLock<Nanos>,
}

pub struct Sample {
    pub at: Nanos,
    pub tasks: Vec<Totals>,
}

/// When a component's present executors began, and how long its tasks had been busy by then.
pub struct Rebalance {
    pub at: Nanos,
    pub busy: BTreeMap<TaskId, u128>,
}

impl History {
    pub fn new(span: Duration) -> Self {
        let (samples, rebalances, ended_at) = Default::default();
        Self { span: nanos(span), samples, rebalances, ended_at }
    }

    /// Returns when it is next due.
    pub fn sample_if_due(&self, tasks: &Tasks, now: Nanos) -> Nanos {
        let step = (self.span / SAMPLES_PER_SPAN).max(SHORTEST_STEP);
        let mut samples = self.samples.lock();
        let due = samples.back().map_or(0, |last| last.at).saturating_add(step);
        if now < due {
            return due;
        }
        let tasks = tasks.all().map(|task| task.stats(now).totals).collect();
        samples.push_back(Arc::new(Sample { at: now, tasks }));
        while samples.get(1).is_some_and(|second| now - second.at >= self.span) {
            samples.pop_front();
        }
        now.saturating_add(step)
    }

    /// The newest sample that is at least a span old.
    pub fn baseline(&self, now: Nanos) -> Option<Arc<Sample>> {
        let samples = self.samples.lock();
        samples.iter().rfind(|sample| now.saturating_sub(sample.at) >= self.span).cloned()
    }

    pub fn note_rebalance(&self, attempt: &Attempt, component: usize) {
        let (at, tasks) = (attempt.now(), attempt.layout.tasks(component).iter());
        let busy = tasks.map(|&id| (id, attempt.tasks.get(id).stats(at).totals.busy)).collect();
        self.rebalances.lock().insert(component, Arc::new(Rebalance { at, busy }));
    }

    pub fn last_rebalance(&self, component: usize) -> Option<Arc<Rebalance>> {
        self.rebalances.lock().get(&component).cloned()
    }

    /// Stops the clock of the metrics.
    pub fn freeze(&self, now: Nanos) {
        self.ended_at.get_or_init(|| now);
    }

    pub fn ended_at(&self) -> Option<Nanos> {
        self.ended_at.get().copied()
    }
}
