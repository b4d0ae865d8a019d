//! Whole topologies.

use std::collections::BTreeMap;

use crate::checkpoints::Checkpoints;
use crate::component::Component;
use crate::figures::{ExecutedRate, Status, TimeWindow, Uptime, WindowName};
use crate::findings::Finding;

json_types! {
    /// `GET /cluster/summary`
    pub struct Cluster {
        pub storm_version: String,
        pub topologies: usize,
        pub executors_total: usize,
        pub tasks_total: usize,
    }

    /// `GET /topology/summary`: the latest run of each name.
    pub struct TopologyList {
        pub topologies: Vec<ListedTopology>,
    }

    pub struct ListedTopology {
        #[serde(flatten)]
        pub summary: Summary,
        /// A run that has ended has no such figures.
        pub recent: Option<Totals>,
    }

    pub struct Summary {
        pub id: String,
        pub name: String,
        pub status: Status,
        pub ending: Option<Ending>,
        pub end_time: Option<u64>,
        /// The error that it ended with.
        pub failure: Option<String>,
        pub bottleneck: Option<String>,
        /// How the run stands, and then the gravest first. There is always one.
        pub findings: Vec<Finding>,
        pub workers_total: usize,
        pub workers_unreachable: usize,
        pub executors_total: usize,
        pub tasks_total: usize,
        #[serde(flatten)]
        pub uptime: Uptime,
    }

    /// How a run ended. A kill is `drained`, or `cut` short by its deadline.
    #[derive(Copy)]
    pub enum Ending {
        InputEnded,
        Drained,
        Cut,
        Failed,
    }

    /// `GET /topology/{id}`
    pub struct Topology {
        #[serde(flatten)]
        pub summary: Summary,
        pub window: TimeWindow,
        pub window_hint: String,
        pub window_seconds: f64,
        pub msg_timeout: u64,
        pub topology_stats: Vec<WindowTotals>,
        pub spouts: Vec<Component>,
        pub bolts: Vec<Component>,
        pub edges: Vec<Edge>,
        pub workers: Vec<WorkerRow>,
        pub stateful: bool,
        pub checkpoints: Option<Checkpoints>,
        pub configuration: Configuration,
    }

    /// As in Storm, emits are everyone's, and acks and failures are the spouts'.
    pub struct Totals {
        pub emitted: u64,
        pub transferred: u64,
        pub acked: u64,
        pub failed: u64,
        pub complete_latency: String,
        pub per_second: TotalRates,
    }

    pub struct TotalRates {
        pub emitted: f64,
        pub acked: f64,
        pub failed: f64,
    }

    pub struct WindowTotals {
        #[serde(flatten)]
        pub name: WindowName,
        #[serde(flatten)]
        pub totals: Totals,
    }

    pub struct Edge {
        pub from: String,
        pub to: String,
        pub stream: String,
        pub is_default_stream: bool,
        pub grouping: String,
        pub fields: Vec<String>,
        pub feedback: bool,
        pub per_second: f64,
        pub backpressured: bool,
    }

    pub struct WorkerRow {
        pub worker: usize,
        pub reachable: bool,
        pub restarted: bool,
        pub executors_total: usize,
        pub component_num_tasks: BTreeMap<String, usize>,
        pub per_second: ExecutedRate,
    }

    /// The user's own keys are left out, because they may hold passwords.
    pub struct Configuration {
        #[serde(rename = "topology.workers")]
        pub workers: usize,
        #[serde(rename = "topology.message.timeout.secs")]
        pub message_timeout: f64,
        #[serde(rename = "topology.max.spout.pending")]
        pub max_pending: Option<usize>,
        #[serde(rename = "topology.acker.executors")]
        pub ackers: Option<usize>,
        #[serde(rename = "topology.executor.receive.buffer.size")]
        pub queue_capacity: usize,
        #[serde(rename = "topology.debug")]
        pub debug: bool,
    }

    /// `GET /health`
    pub struct Health {
        pub status: String,
        /// Only for a request that could use the API.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub problems: Option<Vec<String>>,
    }
}

impl Topology {
    /// Spouts first.
    pub fn components(&self) -> impl Iterator<Item = &Component> {
        self.spouts.iter().chain(&self.bolts)
    }
}
