//! The last ten minutes, a point a second, so that a page has charts as soon as it is opened.

use std::collections::VecDeque;
use std::time::Duration;

use storm_api::Point;
use storm_core::topology::ComponentKind;
use storm_local::metrics::{ComponentMetrics, Metrics};

use crate::words::{measured, per_second, tuples};

const POINTS: usize = 600;
/// Counts arrive in batches, and from other workers in bursts, so a rate spans several steps.
const RATE_STEPS: usize = 3;

#[derive(Default)]
pub struct History {
    /// Oldest first.
    steps: VecDeque<Step>,
    /// The uptime, and each component's tuples, acks and failures, at the last few steps.
    counts: VecDeque<(Duration, Vec<[u64; 3]>)>,
}

struct Step {
    whole: Point,
    components: Vec<Point>,
}

impl History {
    pub fn record(&mut self, metrics: &Metrics) {
        // The uptime of a run that is ending stands still.
        if self.counts.back().is_some_and(|(last, _)| *last == metrics.uptime) {
            return;
        }
        if let Some((then, counts)) = self.counts.front() {
            let time = (metrics.started + metrics.uptime).millis().unsigned_abs();
            let components = metrics.components.iter().zip(counts);
            let components: Vec<_> = components
                .map(|(component, &before)| point(time, component, before, metrics.uptime - *then))
                .collect();
            if self.steps.len() == POINTS {
                self.steps.pop_front();
            }
            self.steps.push_back(Step { whole: whole(time, metrics, &components), components });
        }
        if self.counts.len() == RATE_STEPS {
            self.counts.pop_front();
        }
        self.counts.push_back((metrics.uptime, metrics.components.iter().map(counts).collect()));
    }

    pub fn points(&self, component: Option<usize>, after: u64) -> Vec<Point> {
        let later = self.steps.iter().filter(|step| step.whole.time > after);
        later.map(|step| component.map_or(step.whole, |at| step.components[at])).collect()
    }
}

fn counts(component: &ComponentMetrics) -> [u64; 3] {
    let total = &component.total;
    [tuples(component.kind, total), total.acked, total.failed]
}

fn point(time: u64, component: &ComponentMetrics, before: [u64; 3], span: Duration) -> Point {
    let now = counts(component);
    let [tuples, acked, failed] =
        std::array::from_fn(|at| per_second(now[at].saturating_sub(before[at]), span));
    let latency = match component.kind {
        ComponentKind::Spout => component.recent.complete_latency,
        ComponentKind::Bolt => component.recent.execute_latency,
    };
    let (mean_ms, p99_ms) = (measured(latency.mean), measured(latency.p99));
    let (capacity, queued) = (component.recent.capacity, component.queued);
    Point { time, tuples, acked, failed, mean_ms, p99_ms, capacity, queued }
}

/// The spouts' rates, the slowest spout's latency, and the busiest bolt's capacity.
fn whole(time: u64, metrics: &Metrics, points: &[Point]) -> Point {
    let larger = |a: Option<f64>, b| if a > b { a } else { b };
    let mut whole = Point { time, ..Point::default() };
    for (component, point) in metrics.components.iter().zip(points) {
        whole.capacity = whole.capacity.max(point.capacity);
        whole.queued += point.queued;
        // In a stateful topology, a failure never reaches a spout.
        if component.kind == ComponentKind::Spout || metrics.checkpoints.is_some() {
            whole.failed += point.failed;
        }
        if component.kind == ComponentKind::Spout {
            whole.tuples += point.tuples;
            whole.acked += point.acked;
            whole.mean_ms = larger(whole.mean_ms, point.mean_ms);
            whole.p99_ms = larger(whole.p99_ms, point.p99_ms);
        }
    }
    whole
}
