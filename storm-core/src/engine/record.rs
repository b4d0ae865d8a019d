use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::sampler::Sampler;
use crate::meter::distribution::Distribution;
use crate::meter::{Counter, Gauge, Histogram};
use crate::time::Nanos;
use crate::topology::layout::Layout;
use crate::watermark::Progress;
use crate::{Failure, Reason, TaskId};

/// Everything that is measured about one task. The task updates it once per batch.
#[derive(Debug, Default)]
pub struct TaskRecord {
    pub counters: Mutex<Counters>,
    pub meters: Mutex<Meters>,
    pub sampler: Sampler,
    /// `None` if no watermarks reach the task.
    pub progress: Mutex<Option<Progress>>,
}

impl TaskRecord {
    /// An empty record with room for the task's streams and inputs.
    pub fn new(layout: &Layout, task: TaskId) -> Self {
        let inputs = layout.graph.inputs(layout.placement(task).component).count();
        let counters = Counters {
            inputs: vec![Counts::default(); inputs],
            outputs: vec![Counts::default(); layout.spec(task).streams.len()],
            ..Counters::default()
        };
        Self { counters: Mutex::new(counters), ..Self::default() }
    }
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
