//! The names and units that the API, the charts and Prometheus agree on.

use std::time::Duration;

use storm_core::Reason;
use storm_core::topology::ComponentKind;
use storm_local::metrics::{ComponentMetrics, Stats};

pub fn reason_name(reason: Reason) -> String {
    format!("{reason:?}").to_lowercase()
}

pub fn millis(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// In milliseconds. A latency of zero was not measured.
pub fn measured(latency: Duration) -> Option<f64> {
    (!latency.is_zero()).then(|| millis(latency))
}

/// The count that measures a component's work.
pub fn tuples(kind: ComponentKind, stats: &Stats) -> u64 {
    match kind {
        ComponentKind::Spout => stats.emitted,
        ComponentKind::Bolt => stats.executed,
    }
}

pub fn per_second(count: u64, time: Duration) -> f64 {
    if time.is_zero() { 0.0 } else { count as f64 / time.as_secs_f64() }
}

/// The share of the time `window` that its most hindered task waited for room downstream.
pub fn backpressure(component: &ComponentMetrics, window: Duration) -> f64 {
    let waits = component.tasks.iter().map(|task| task.recent.backpressured);
    let longest = waits.max().filter(|_| !window.is_zero());
    longest.map_or(0.0, |wait| wait.div_duration_f64(window).min(1.0))
}
