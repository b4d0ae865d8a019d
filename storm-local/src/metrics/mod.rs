//! What a topology has done, per task, stream and component.
//!
//! Counts are exact, and at most one batch behind. Latencies are timed per tuple for a bolt that
//! takes over 10 µs a tuple, and per batch for a faster one.

mod checkpoints;

use std::collections::BTreeMap;
use std::ops::Index;
use std::time::Duration;

pub use checkpoints::{
    CompletedCheckpoint, Holdup, PendingCheckpoint, Restore, RestoreCause, StateSize,
};
pub use storm_core::engine::SampledTuple;
use storm_core::topology::ComponentKind;
use storm_core::{Reason, TaskId, Timestamp};

/// A bolt that is busy for less than this share of the time holds nothing up.
const BOTTLENECK_CAPACITY: f64 = 0.6;

/// A snapshot of a topology. Index it by a component's name, as in `metrics["count"]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Metrics {
    /// What it is doing.
    pub status: Status,
    /// When it was submitted in this process.
    pub started: Timestamp,
    /// The time that `total` metrics cover. In a worker that has been restarted, they leave out
    /// what the others did before it came.
    pub uptime: Duration,
    /// The time that `recent` metrics cover: `Config::metrics_window`, and up to a fifth more.
    pub window: Duration,
    /// How many checkpoints have been completed, if the topology is stateful.
    pub checkpoints: Option<u64>,
    /// The latest of those.
    pub last_checkpoint: Option<CompletedCheckpoint>,
    /// The one that is under way.
    pub pending_checkpoint: Option<PendingCheckpoint>,
    /// How many times this process has gone back to one.
    pub rollbacks: u64,
    /// Its last ten starts from one, oldest first.
    pub restores: Vec<Restore>,
    /// The workers that have died and been replaced. Unless the topology is stateful, their bolts' state
    /// was lost.
    pub restarted_workers: Vec<usize>,
    /// The workers that this process cannot reach now. Their tasks' metrics are stale.
    pub unreachable_workers: Vec<usize>,
    /// In the order that they were declared.
    pub components: Vec<ComponentMetrics>,
}

impl Metrics {
    /// The component called `name`.
    pub fn component(&self, name: &str) -> Option<&ComponentMetrics> {
        self.components.iter().find(|component| component.name == name)
    }

    /// The bolt that limits throughput: the one with the highest recent capacity, if that is 0.6 or
    /// more. With `None`, the bolts are keeping up with the spouts.
    pub fn bottleneck(&self) -> Option<&ComponentMetrics> {
        let busy =
            self.components.iter().filter(|bolt| bolt.recent.capacity >= BOTTLENECK_CAPACITY);
        busy.max_by(|a, b| a.recent.capacity.total_cmp(&b.recent.capacity))
    }

    /// The spout task that holds event time back, with its spout. Its
    /// [`event_time`](TaskMetrics::event_time) names the partition.
    pub fn furthest_behind(&self) -> Option<(&ComponentMetrics, &TaskMetrics)> {
        let spouts = self.components.iter().filter(|it| it.kind == ComponentKind::Spout);
        let tasks = spouts.flat_map(|spout| spout.tasks.iter().map(move |task| (spout, task)));
        let held = tasks.filter_map(|(spout, task)| {
            let time = task.event_time.as_ref().filter(|time| !time.is_idle)?;
            (time.watermark < Timestamp::MAX).then_some((time.watermark, (spout, task)))
        });
        held.min_by_key(|&(watermark, _)| watermark).map(|(_, found)| found)
    }
}

impl Index<&str> for Metrics {
    type Output = ComponentMetrics;

    fn index(&self, name: &str) -> &ComponentMetrics {
        self.component(name).unwrap_or_else(|| panic!("the topology has no component `{name}`"))
    }
}

/// The state of a topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Its spouts are being asked for tuples.
    Active,
    /// It has been deactivated.
    Inactive,
    /// It has been killed, and is draining.
    Killed,
    /// It has ended.
    Ended,
}

/// One spout or bolt: its tasks, and their sums.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComponentMetrics {
    /// Its name.
    pub name: String,
    /// Spout or bolt.
    pub kind: ComponentKind,
    /// How many executors it has now.
    pub executors: usize,
    /// Since the start.
    pub total: Stats,
    /// Over [`Metrics::window`].
    pub recent: Stats,
    /// Tuples in its queues.
    pub queued: usize,
    /// A spout's trees that have not settled.
    pub pending: usize,
    /// The last ten errors of each task, oldest first.
    pub errors: Vec<RecentError>,
    /// Its tasks, lowest first.
    pub tasks: Vec<TaskMetrics>,
}

/// One task.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskMetrics {
    /// Its id.
    pub id: TaskId,
    /// Which of its component's executors runs it, from 0.
    pub executor: usize,
    /// Which worker it is in, from 0.
    pub worker: usize,
    /// Since the start.
    pub total: Stats,
    /// Over [`Metrics::window`].
    pub recent: Stats,
    /// Tuples in its queue.
    pub queued: usize,
    /// A spout task's trees that have not settled.
    pub pending: usize,
    /// Present if it makes watermarks, or they reach it.
    pub event_time: Option<EventTime>,
    /// Present if it has state or a position in a checkpoint store.
    pub state_size: Option<StateSize>,
    /// Present while it is in one of your methods, and is not just waiting for room downstream.
    pub call: Option<Call>,
}

/// A call that has yet to return. Quick calls are made in runs, which count as one.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// Such as `execute`.
    pub method: String,
    /// How long it has lasted.
    pub age: Duration,
}

/// Where a task is in event time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventTime {
    /// The one that a spout has made, or that a bolt has had. It is [`Timestamp::MIN`] until there
    /// is one, and [`Timestamp::MAX`] once the input has ended.
    pub watermark: Timestamp,
    /// The partition or file that holds a spout task's watermark back.
    pub partition: Option<String>,
    /// Whether it holds nothing back for now, since it has no partition or its sources are idle.
    pub is_idle: bool,
    /// Whether a spout task waits for one that is far behind it.
    pub is_paused: bool,
}

/// What a task or component did over a span of time.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Emits.
    pub emitted: u64,
    /// Emits, counted once for each task that received them.
    pub transferred: u64,
    /// Calls of a bolt's `execute`.
    pub executed: u64,
    /// A spout's completed trees, or the inputs that a bolt acked.
    pub acked: u64,
    /// A spout's failed trees, or the inputs that a bolt failed.
    pub failed: u64,
    /// The same, by reason.
    pub failures: BTreeMap<Reason, u64>,
    /// Errors returned, and `Tracked` tuples dropped.
    pub errors: u64,
    /// Panics caught.
    pub panics: u64,
    /// For a spout, from an emit to its tree's last ack. Zero without acking.
    pub complete_latency: Latency,
    /// For a bolt, the time in `execute`.
    pub execute_latency: Latency,
    /// For a bolt, from the start of `execute` to the ack.
    pub process_latency: Latency,
    /// The share of the time that a bolt spent in `execute`, or that an async bolt's calls were all
    /// in use. A component shows its busiest executor, since its last rebalance at the earliest.
    /// Near 1, it needs more executors.
    pub capacity: f64,
    /// Time spent waiting for room downstream, summed over tasks.
    pub backpressured: Duration,
    /// By stream emitted to. A spout's acks and failures are here.
    pub outputs: Vec<StreamStats>,
    /// By stream subscribed to. A bolt's executions, acks and failures are here.
    pub inputs: Vec<StreamStats>,
    /// Your counters.
    pub counters: BTreeMap<String, u64>,
    /// Your gauges at present, summed over tasks.
    pub gauges: BTreeMap<String, f64>,
    /// Your histograms.
    pub histograms: BTreeMap<String, Summary>,
}

impl Stats {
    /// How many failed for this reason.
    pub fn failed_by(&self, reason: Reason) -> u64 {
        self.failures.get(&reason).copied().unwrap_or(0)
    }
}

/// The counts of [`Stats`], for one stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct StreamStats {
    /// The component that emits the stream.
    pub component: String,
    pub stream: &'static str,
    pub emitted: u64,
    pub transferred: u64,
    pub executed: u64,
    pub acked: u64,
    pub failed: u64,
    pub failures: BTreeMap<Reason, u64>,
}

/// The spread of some times. Percentiles are within 1%.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Latency {
    /// How many were measured.
    pub count: u64,
    /// Their exact total.
    pub sum: Duration,
    pub mean: Duration,
    pub p50: Duration,
    pub p99: Duration,
}

/// The spread of a histogram's values. Percentiles are within 1%.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Summary {
    pub count: u64,
    pub sum: u128,
    pub mean: f64,
    pub p50: u64,
    pub p99: u64,
}

/// An error that the run survived.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct RecentError {
    /// The topology's uptime when it happened.
    pub at: Duration,
    /// The task that had it.
    pub task: TaskId,
    /// Where and why.
    pub message: String,
}
