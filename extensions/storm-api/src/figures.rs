//! The groups of fields that several answers share.

use std::collections::BTreeMap;
use std::fmt;

json_types! {
    /// Storm's three, and those of a run's end, since Storm forgets a topology by then.
    #[derive(Copy)]
    pub enum Status {
        #[serde(rename = "ACTIVE")]
        Active,
        #[serde(rename = "INACTIVE")]
        Inactive,
        #[serde(rename = "KILLED")]
        Killed,
        #[serde(rename = "ENDING")]
        Ending,
        #[serde(rename = "ENDED")]
        Ended,
        #[serde(rename = "FAILED")]
        Failed,
    }

    #[derive(Copy)]
    pub enum TimeWindow {
        Recent,
        #[serde(rename = "600")]
        TenMinutes,
        #[serde(rename = "10800")]
        ThreeHours,
        #[serde(rename = "86400")]
        Day,
        #[serde(rename = ":all-time")]
        AllTime,
    }

    pub struct WindowName {
        pub window: TimeWindow,
        pub window_pretty: String,
    }

    pub struct Uptime {
        /// Such as `1h 0m 5s`.
        pub uptime: String,
        pub uptime_seconds: u64,
    }

    /// What a component or a task did in a window. As in Storm, latencies and capacities are text.
    pub struct Work {
        pub emitted: u64,
        pub transferred: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub executed: Option<u64>,
        pub acked: u64,
        pub failed: u64,
        /// By reason.
        pub failures: BTreeMap<String, u64>,
        pub errors: u64,
        pub panics: u64,
        /// Emits to the stream of this name, if it has one.
        pub late: Option<u64>,
        pub dead_letters: Option<u64>,
        pub backpressured_seconds: f64,
        pub per_second: Rates,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub capacity: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub complete_latency: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub execute_latency: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub process_latency: Option<String>,
        pub latency_ms: Latencies,
    }

    pub struct Rates {
        pub emitted: f64,
        pub transferred: f64,
        pub executed: f64,
        pub acked: f64,
        pub failed: f64,
    }

    pub struct ExecutedRate {
        pub executed: f64,
    }

    /// A spout has the first, and a bolt the others.
    pub struct Latencies {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub complete: Option<Spread>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub execute: Option<Spread>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub process: Option<Spread>,
    }

    /// What was not measured has no value.
    #[derive(Copy, Default)]
    pub struct Spread {
        pub mean: Option<f64>,
        pub p50: Option<f64>,
        pub p99: Option<f64>,
    }

    /// `GET /topology/{id}/history`, and the same under a component.
    pub struct Points {
        pub points: Vec<Point>,
    }

    #[derive(Copy, Default)]
    pub struct Point {
        /// In milliseconds since 1970.
        pub time: u64,
        /// A spout's emits or a bolt's executions. These three are per second.
        pub tuples: f64,
        pub acked: f64,
        pub failed: f64,
        /// A spout's complete latency, or a bolt's execute latency.
        pub mean_ms: Option<f64>,
        pub p99_ms: Option<f64>,
        pub capacity: f64,
        pub queued: usize,
    }
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Active, Self::Inactive, Self::Killed, Self::Ending, Self::Ended, Self::Failed];
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

impl TimeWindow {
    /// In the order that Storm lists them, which scripts rely on.
    pub const ALL: [Self; 5] =
        [Self::TenMinutes, Self::ThreeHours, Self::Day, Self::AllTime, Self::Recent];
}

/// As it is written in a query.
impl fmt::Display for TimeWindow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}
