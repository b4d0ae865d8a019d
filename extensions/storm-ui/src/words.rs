//! The names and units that the API, the charts and Prometheus agree on.

use std::time::Duration;

use storm_core::Reason;
use storm_local::metrics::{ComponentMetrics, Status};

pub fn status_name(status: Status, has_failed: bool) -> &'static str {
    match status {
        Status::Active => "ACTIVE",
        Status::Inactive => "INACTIVE",
        Status::Killed => "KILLED",
        _ if has_failed => "FAILED",
        _ => "ENDED",
    }
}

pub fn reason_name(reason: Reason) -> String {
    format!("{reason:?}").to_lowercase()
}

pub fn millis(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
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
