//! The groups of fields that several answers share.

use std::time::Duration;

use serde_json::{Value, json};
use storm_core::topology::ComponentKind;
use storm_local::metrics::{ComponentMetrics, Latency, Metrics, RecentError, Stats};

use crate::watched::Watched;
use crate::words::{measured, millis, per_second, reason_name, tuples};

/// One object with the fields of all these.
pub fn join<const N: usize>(objects: [Value; N]) -> Value {
    let fields = objects.into_iter().filter_map(|object| match object {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    Value::Object(fields.flatten().collect())
}

/// Storm sends latencies and capacities as text.
pub fn decimal(number: f64) -> String {
    format!("{number:.3}")
}

/// Such as `1h 0m 5s`.
pub fn uptime(time: Duration) -> Value {
    let all = time.as_secs();
    let parts = [(all / 86_400, 'd'), (all / 3_600 % 24, 'h'), (all / 60 % 60, 'm')];
    let larger = parts.iter().skip_while(|(count, _)| *count == 0);
    let larger: String = larger.map(|(count, unit)| format!("{count}{unit} ")).collect();
    json!({ "uptime": format!("{larger}{}s", all % 60), "uptimeSeconds": all })
}

/// What a component or a task did in the time `window`.
pub fn work(kind: ComponentKind, stats: &Stats, window: Duration) -> Value {
    let rate = |count| per_second(count, window);
    let failures = stats.failures.iter().map(|(&why, &count)| (reason_name(why), count));
    let common = json!({
        "emitted": stats.emitted,
        "transferred": stats.transferred,
        "acked": stats.acked,
        "failed": stats.failed,
        "failures": failures.collect::<Value>(),
        "errors": stats.errors,
        "panics": stats.panics,
        "backpressuredSeconds": stats.backpressured.as_secs_f64(),
        "perSecond": {
            "emitted": rate(stats.emitted),
            "transferred": rate(stats.transferred),
            "executed": rate(stats.executed),
            "acked": rate(stats.acked),
            "failed": rate(stats.failed),
        },
    });
    let own = match kind {
        ComponentKind::Spout => json!({
            "completeLatency": decimal(millis(stats.complete_latency.mean)),
            "latencyMs": { "complete": spread(stats.complete_latency) },
        }),
        ComponentKind::Bolt => json!({
            "executed": stats.executed,
            "capacity": decimal(stats.capacity),
            "executeLatency": decimal(millis(stats.execute_latency.mean)),
            "processLatency": decimal(millis(stats.process_latency.mean)),
            "latencyMs": {
                "execute": spread(stats.execute_latency),
                "process": spread(stats.process_latency),
            },
        }),
    };
    join([common, own])
}

fn spread(latency: Latency) -> Value {
    let [mean, p50, p99] = [latency.mean, latency.p50, latency.p99].map(measured);
    json!({ "mean": mean, "p50": p50, "p99": p99 })
}

/// The busiest task's tuples over the mean task's: 1 when they share evenly.
pub fn skew(component: &ComponentMetrics) -> Option<f64> {
    let tuples = |stats| tuples(component.kind, stats);
    let most = component.tasks.iter().map(|task| tuples(&task.recent)).max()?;
    let mean = tuples(&component.recent) as f64 / component.tasks.len() as f64;
    (most > 0).then(|| most as f64 / mean)
}

/// When and where an error happened.
pub fn occasion(topology: &Watched, metrics: &Metrics, error: &RecentError) -> Value {
    let mut tasks = metrics.components.iter().flat_map(|component| &component.tasks);
    json!({
        "errorTime": (topology.started + error.at).as_secs(),
        "errorLapsedSecs": metrics.uptime.saturating_sub(error.at).as_secs(),
        "errorTask": error.task,
        "errorWorker": tasks.find(|task| task.id == error.task).map(|task| task.worker),
    })
}
