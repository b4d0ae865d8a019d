use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Distribution, Nanos, Sampler};
use crate::meter::{Counter, Gauge, Histogram};
use crate::{Failure, Reason};

/// Everything that is measured about one task. The task updates it once per batch.
#[derive(Debug, Default)]
pub struct TaskRecord {
    pub tally: Mutex<Counters>,
    pub meters: Mutex<Meters>,
    pub sampler: Sampler,
}

/// Totals since the task began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    /// By stream.
    pub outputs: Vec<Counts>,
    /// By edge into the bolt.
    pub inputs: Vec<Counts>,
    /// A spout's complete latency, or a bolt's process latency.
    pub ack_latency: Distribution,
    pub execute_latency: Distribution,
    pub backpressured: Nanos,
    pub errors: u64,
    pub panics: u64,
    /// Untracked tuples that failed or were dropped.
    pub lost: u64,
    pub first_loss: Option<Failure>,
}

impl Counters {
    pub(crate) fn lose(&mut self, tuples: u64, why: &Failure) {
        if tuples > 0 {
            self.lost += tuples;
            self.first_loss.get_or_insert_with(|| why.clone());
        }
    }
}

/// Totals for one stream or edge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub emitted: u64,
    pub transferred: u64,
    pub executed: u64,
    pub acked: u64,
    pub failed: BTreeMap<Reason, u64>,
}

impl Counts {
    pub(crate) fn fail(&mut self, reason: Reason) {
        *self.failed.entry(reason).or_default() += 1;
    }
}

/// The user's own metrics, by name.
#[derive(Debug, Default)]
pub struct Meters {
    pub counters: BTreeMap<String, Counter>,
    pub gauges: BTreeMap<String, Gauge>,
    pub histograms: BTreeMap<String, Histogram>,
}

impl Histogram {
    #[doc(hidden)]
    pub fn distribution(&self) -> Distribution {
        self.0.lock().clone()
    }
}
