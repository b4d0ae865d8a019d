//! Tasks keep only totals. Recent figures are the difference from a copy made a window ago.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Counters, Counts, Distribution, Nanos, nanos};

use crate::runtime::{Attempt, TaskShared};

const SAMPLES_PER_WINDOW: Nanos = 5;
const SHORTEST_STEP: Nanos = 1_000_000;

#[derive(Default)]
pub struct History {
    /// Oldest first. At most one is older than the window.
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

/// A task's figures, or a sum or difference of them.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Totals {
    pub tally: Counters,
    /// Time in `execute`, the current call included.
    pub busy: u128,
    pub counters: BTreeMap<String, u64>,
    pub gauges: BTreeMap<String, f64>,
    pub histograms: BTreeMap<String, Distribution>,
}

impl History {
    /// Returns when it is next due.
    pub fn sample_if_due(&self, run: &Attempt, now: Nanos) -> Nanos {
        let window = nanos(run.layout.config.settings().metrics_window);
        let (step, mut samples) =
            ((window / SAMPLES_PER_WINDOW).max(SHORTEST_STEP), self.samples.lock());
        let due = samples.back().map_or(0, |last| last.at).saturating_add(step);
        if now < due {
            return due;
        }
        samples.push_back(Arc::new(Sample::take(run, now)));
        while samples.get(1).is_some_and(|second| now - second.at >= window) {
            samples.pop_front();
        }
        now.saturating_add(step)
    }

    pub fn note_rebalance(&self, run: &Attempt, component: usize) {
        let (at, tasks) = (run.now(), run.layout.tasks(component));
        let busy =
            tasks.iter().map(|&task| (task, Totals::of(run.station(task), at).busy)).collect();
        self.rebalances.lock().insert(component, Arc::new(Rebalance { at, busy }));
    }

    pub fn last_rebalance(&self, component: usize) -> Option<Arc<Rebalance>> {
        self.rebalances.lock().get(&component).cloned()
    }

    /// Stops the clock of the figures.
    pub fn freeze(&self, run: &Attempt) {
        self.ended_at.get_or_init(|| run.now());
    }

    pub fn ended_at(&self) -> Option<Nanos> {
        self.ended_at.get().copied()
    }

    /// The newest sample that is at least a window old.
    pub fn baseline(&self, run: &Attempt, now: Nanos) -> Option<Arc<Sample>> {
        let window = nanos(run.layout.config.settings().metrics_window);
        self.samples.lock().iter().rfind(|sample| now.saturating_sub(sample.at) >= window).cloned()
    }
}

impl Sample {
    pub fn take(run: &Attempt, at: Nanos) -> Self {
        Self { at, tasks: run.stations().map(|station| Totals::of(station, at)).collect() }
    }
}

impl Totals {
    pub fn of(station: &TaskShared, now: Nanos) -> Self {
        if !station.is_local {
            return station.mirror.lock().figures().totals.clone();
        }
        let tally = station.record.tally.lock().clone();
        let is_executing = *station.method.lock() == "execute";
        let current = station
            .busy_since()
            .filter(|_| is_executing)
            .map_or(0, |began| now.saturating_sub(began));
        let meters = station.record.meters.lock();
        Self {
            busy: tally.execute_latency.sum() + u128::from(current),
            tally,
            counters: meters
                .counters
                .iter()
                .map(|(name, meter)| (name.clone(), meter.get()))
                .collect(),
            gauges: meters.gauges.iter().map(|(name, meter)| (name.clone(), meter.get())).collect(),
            histograms: meters
                .histograms
                .iter()
                .map(|(name, meter)| (name.clone(), meter.distribution()))
                .collect(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, |sum, part| *sum += part, Distribution::add);
        self.busy += other.busy;
        self.tally.lost += other.tally.lost;
        self.tally.first_loss = self.tally.first_loss.take().or(other.tally.first_loss.clone());
        other
            .gauges
            .iter()
            .for_each(|(name, level)| *self.gauges.entry(name.clone()).or_default() += level);
    }

    pub fn since(&self, earlier: &Self) -> Self {
        let mut recent = self.clone();
        recent.combine(earlier, |total, part| *total -= part, Distribution::subtract);
        recent.busy = self.busy.saturating_sub(earlier.busy);
        recent
    }

    fn combine(
        &mut self,
        other: &Self,
        number: fn(&mut u64, u64),
        spread: fn(&mut Distribution, &Distribution),
    ) {
        let (ours, theirs) = (&mut self.tally, &other.tally);
        let streams = ours
            .outputs
            .iter_mut()
            .zip(&theirs.outputs)
            .chain(ours.inputs.iter_mut().zip(&theirs.inputs));
        streams.for_each(|(ours, theirs)| combine_counts(ours, theirs, number));
        spread(&mut ours.ack_latency, &theirs.ack_latency);
        spread(&mut ours.execute_latency, &theirs.execute_latency);
        number(&mut ours.backpressured, theirs.backpressured);
        number(&mut ours.errors, theirs.errors);
        number(&mut ours.panics, theirs.panics);
        for (name, &count) in &other.counters {
            number(self.counters.entry(name.clone()).or_default(), count);
        }
        for (name, histogram) in &other.histograms {
            spread(self.histograms.entry(name.clone()).or_default(), histogram);
        }
    }
}

pub fn combine_counts(ours: &mut Counts, theirs: &Counts, number: fn(&mut u64, u64)) {
    number(&mut ours.emitted, theirs.emitted);
    number(&mut ours.transferred, theirs.transferred);
    number(&mut ours.executed, theirs.executed);
    number(&mut ours.acked, theirs.acked);
    for (&reason, &count) in &theirs.failed {
        number(ours.failed.entry(reason).or_default(), count);
    }
    ours.failed.retain(|_, count| *count > 0);
}
