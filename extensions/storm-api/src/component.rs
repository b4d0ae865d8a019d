//! Spouts and bolts, and their tasks, streams and tuples.

use std::collections::BTreeMap;

use crate::checkpoints::{EventTime, StateName};
use crate::figures::{ExecutedRate, Status, TimeWindow, Uptime, WindowName, Work};

json_types! {
    pub struct Component {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub spout_id: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub bolt_id: Option<String>,
        pub executors: usize,
        pub tasks: usize,
        pub queued: usize,
        pub pending: usize,
        /// The busiest task's tuples over the mean task's: 1 when they share evenly.
        pub skew: Option<f64>,
        /// The share of the time that its most hindered task waited for room downstream.
        pub backpressure: f64,
        /// By reason, whatever the window.
        pub failures_since_start: BTreeMap<String, u64>,
        pub state_bytes: Option<u64>,
        pub event_time: Option<EventTime>,
        pub latest_error: Option<ComponentError>,
        /// That error again, in Storm's form.
        pub last_error: String,
        #[cfg_attr(test, ts(skip))]
        #[serde(flatten)]
        pub last_error_occasion: Option<Occasion>,
        #[serde(flatten)]
        pub work: Work,
    }

    /// `GET /topology/{id}/component/{name}`
    pub struct ComponentPage {
        pub id: String,
        /// The topology's.
        pub name: String,
        pub topology_id: String,
        pub topology_status: Status,
        pub component_type: ComponentType,
        pub rust_type: String,
        pub steps: Vec<String>,
        pub states: Vec<StateName>,
        pub window: TimeWindow,
        pub window_hint: String,
        pub window_seconds: f64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub spout_summary: Option<Vec<WindowWork>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub bolt_stats: Option<Vec<WindowWork>>,
        pub input_stats: Vec<Input>,
        pub output_stats: Vec<Output>,
        pub executor_stats: Vec<Task>,
        /// Newest first.
        pub component_errors: Vec<ComponentError>,
        pub user_metrics: UserMetrics,
        #[serde(flatten)]
        pub component: Component,
    }

    #[derive(Copy)]
    pub enum ComponentType {
        Spout,
        Bolt,
    }

    pub struct WindowWork {
        #[serde(flatten)]
        pub name: WindowName,
        #[serde(flatten)]
        pub work: Work,
    }

    pub struct Input {
        pub component: String,
        pub stream: String,
        pub executed: u64,
        pub acked: u64,
        pub failed: u64,
        pub per_second: ExecutedRate,
    }

    pub struct Output {
        pub stream: String,
        pub fields: Vec<OutputField>,
        pub emitted: u64,
        pub transferred: u64,
        pub acked: u64,
        pub failed: u64,
        pub per_second: OutputRates,
    }

    pub struct OutputField {
        pub name: String,
        pub r#type: String,
        pub redacted: bool,
    }

    pub struct OutputRates {
        pub emitted: f64,
        pub transferred: f64,
    }

    pub struct Task {
        /// Storm's name for an executor that has this task alone.
        pub id: String,
        pub task: u32,
        pub executor: usize,
        pub worker: usize,
        pub queued: usize,
        pub pending: usize,
        pub state_bytes: Option<u64>,
        pub event_time: Option<EventTime>,
        /// One that is not finite has no value.
        pub gauges: BTreeMap<String, Option<f64>>,
        #[serde(flatten)]
        pub uptime: Uptime,
        #[serde(flatten)]
        pub work: Work,
    }

    pub struct ComponentError {
        pub error: String,
        #[serde(flatten)]
        pub occasion: Occasion,
    }

    /// When and where an error happened.
    pub struct Occasion {
        pub error_time: u64,
        pub error_lapsed_secs: u64,
        pub error_task: u32,
        pub error_worker: Option<usize>,
    }

    pub struct UserMetrics {
        pub counters: BTreeMap<String, u64>,
        /// Summed over tasks.
        pub gauges: BTreeMap<String, Option<f64>>,
        pub histograms: BTreeMap<String, Histogram>,
    }

    pub struct Histogram {
        pub count: u64,
        pub mean: f64,
        pub p50: u64,
        pub p99: u64,
    }

    /// `POST /topology/{id}/component/{name}/sample`
    pub struct Sample {
        pub tuples: Vec<SampledTuple>,
    }

    pub struct SampledTuple {
        pub task: u32,
        pub stream: String,
        pub fields: Vec<SampledField>,
    }

    pub struct SampledField {
        pub name: String,
        /// A redacted field has none.
        pub value: Option<String>,
    }
}

impl Component {
    pub fn name(&self) -> &str {
        self.spout_id.as_deref().or(self.bolt_id.as_deref()).unwrap_or_default()
    }
}
