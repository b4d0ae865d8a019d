//! Where each component is in event time, and how long it has stood there.

use std::time::Duration;

use storm_core::Timestamp;
use storm_local::metrics::{ComponentMetrics, EventTime, Metrics, Status, TaskMetrics};

/// The task that holds a component's event time back. If none does, the one that is furthest behind.
pub fn hindmost(component: &ComponentMetrics) -> Option<(&TaskMetrics, &EventTime)> {
    let timed = component.tasks.iter().filter_map(|task| Some((task, task.event_time.as_ref()?)));
    timed.min_by_key(|(_, time)| (time.watermark == Timestamp::MAX, time.is_idle, time.watermark))
}

/// By component: its watermark, and the uptime since which it has had that while the run was active.
#[derive(Default)]
pub struct Advances(Vec<Option<(Timestamp, Duration)>>);

impl Advances {
    pub fn record(&mut self, metrics: &Metrics) {
        let since = |at| metrics.uptime - self.standstill(metrics, at);
        let components = metrics.components.iter().enumerate();
        let latest = components.map(|(at, it)| Some((hindmost(it)?.1.watermark, since(at))));
        self.0 = latest.collect();
    }

    /// How long the watermark of the component at this position has not moved, though it should.
    pub fn standstill(&self, metrics: &Metrics, position: usize) -> Duration {
        let is_awaited = |time: &EventTime| {
            metrics.status == Status::Active
                && !(time.is_idle || time.is_paused || time.watermark == Timestamp::MAX)
        };
        match (hindmost(&metrics.components[position]), self.0.get(position)) {
            (Some((_, now)), Some(&Some((then, since))))
                if is_awaited(now) && now.watermark == then =>
            {
                metrics.uptime.saturating_sub(since)
            }
            _ => Duration::ZERO,
        }
    }
}
