//! What is measured about a task, in a form that can be summed and sent to other workers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use storm_core::engine::{Counters, Counts, Distribution, Nanos, Progress, TaskRecord};

use crate::metrics::{Call, RecentError, StateSize};

/// All that metrics show of a task.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TaskStats {
    pub totals: Totals,
    pub queued: usize,
    pub pending: usize,
    pub errors: Vec<RecentError>,
    pub progress: Option<Progress>,
    pub is_paused: bool,
    /// How long its current turn has lasted.
    pub busy_for: Nanos,
    pub call: Option<Call>,
    /// The last barrier that it has saved for, in its attempt.
    pub saved_barrier: u64,
    pub state_size: Option<StateSize>,
    /// When these were taken, by its worker's clock.
    pub at: Nanos,
}

/// What a task has done since it began, or a sum or difference of that.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    pub built_in: Counters,
    /// Time in `execute`, the current call included.
    pub busy: u128,
    pub counters: BTreeMap<String, u64>,
    pub gauges: BTreeMap<String, f64>,
    pub histograms: BTreeMap<String, Distribution>,
}

impl Totals {
    /// `executing_for` is the age of a call of `execute` that has yet to return.
    pub fn read(record: &TaskRecord, executing_for: Nanos) -> Self {
        let built_in = record.counters.lock().clone();
        let meters = record.meters.lock();
        Self {
            busy: built_in.execute_latency.sum() + u128::from(executing_for),
            built_in,
            counters: read_each(&meters.counters, |meter| meter.get()),
            gauges: read_each(&meters.gauges, |meter| meter.get()),
            histograms: read_each(&meters.histograms, |meter| meter.distribution()),
        }
    }

    /// Whether the task has done more than start.
    pub fn has_worked(&self) -> bool {
        let Counters { inputs, outputs, errors, .. } = &self.built_in;
        *errors > 0 || inputs.iter().chain(outputs).any(|it| it.emitted > 0 || it.executed > 0)
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, |sum, part| *sum += part, Distribution::add);
        self.busy += other.busy;
        self.built_in.lost += other.built_in.lost;
        self.built_in.first_loss =
            self.built_in.first_loss.take().or(other.built_in.first_loss.clone());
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
        let (ours, theirs) = (&mut self.built_in, &other.built_in);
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

fn read_each<M, V>(meters: &BTreeMap<String, M>, read: fn(&M) -> V) -> BTreeMap<String, V> {
    meters.iter().map(|(name, meter)| (name.clone(), read(meter))).collect()
}
