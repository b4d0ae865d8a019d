//! The names, units and measures that the API, the findings, the charts and Prometheus agree on.

use std::time::Duration;

use storm_core::topology::ComponentKind;
use storm_core::{Reason, Timestamp};
use storm_local::metrics::{ComponentMetrics, EventTime, Stats};

/// Any sender waits now and then. One that waits for less than this share of the time is not held
/// up by it.
pub const HELD_UP: f64 = 0.2;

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

/// `None` if it has no stream for them. They are counted even if that is discarded.
pub fn late_events(stats: &Stats) -> Option<u64> {
    emitted_to("late", stats)
}

pub fn dead_letters(stats: &Stats) -> Option<u64> {
    emitted_to("dead_letters", stats)
}

fn emitted_to(stream: &str, stats: &Stats) -> Option<u64> {
    let streams = stats.outputs.iter().filter(|output| output.stream == stream);
    streams.map(|output| output.emitted).reduce(u64::saturating_add)
}

/// `None` before the first tuple, and after the last.
pub fn real_watermark(time: &EventTime) -> Option<Timestamp> {
    Some(time.watermark).filter(|it| ![Timestamp::MIN, Timestamp::MAX].contains(it))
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

/// The busiest task's tuples over the mean task's: 1 when they share evenly.
pub fn skew(component: &ComponentMetrics) -> Option<f64> {
    let tuples = |stats| tuples(component.kind, stats);
    let most = component.tasks.iter().map(|task| tuples(&task.recent)).max()?;
    let mean = tuples(&component.recent) as f64 / component.tasks.len() as f64;
    (most > 0).then(|| most as f64 / mean)
}
