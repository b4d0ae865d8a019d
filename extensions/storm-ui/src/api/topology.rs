//! The answers about whole topologies.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};
use storm_core::Settings;
use storm_core::topology::ComponentKind;
use storm_local::metrics::{ComponentMetrics, Metrics, Stats, Status};

use super::edges;
use super::figures::{decimal, join, occasion, skew, uptime, work};
use super::request::{Answer, InQuery, Named, Span};
use crate::topologies::Watchlist;
use crate::watched::Watched;
use crate::windows::Window;
use crate::words::{backpressure, millis, per_second};

pub async fn cluster(State(watchlist): State<Arc<Watchlist>>) -> Json<Value> {
    let mut live: Vec<_> = watchlist.all().iter().map(|each| each.running.metrics()).collect();
    live.retain(|metrics| metrics.status != Status::Ended);
    Json(json!({
        "stormVersion": env!("CARGO_PKG_VERSION"),
        "topologies": live.len(),
        "executorsTotal": live.iter().map(executors).sum::<usize>(),
        "tasksTotal": live.iter().map(tasks).sum::<usize>(),
    }))
}

/// An earlier run of a name is left out, so that a script can look a topology up by its name.
pub async fn list(State(watchlist): State<Arc<Watchlist>>) -> Json<Value> {
    let latest = watchlist.latest();
    let summaries = latest.iter().map(|topology| {
        let metrics = topology.running.metrics();
        join([summary(topology, &metrics), json!({ "recent": totals(&metrics) })])
    });
    Json(json!({ "topologies": summaries.collect::<Value>() }))
}

pub async fn page(Named(topology): Named, span: InQuery<Span>) -> Answer {
    let (window, now) = (span?.window, topology.running.metrics());
    let (metrics, settings) = (topology.over(window, &now), topology.running.config().settings());
    let rows = |kind| -> Value {
        let components = metrics.components.iter().filter(|component| component.kind == kind);
        components.map(|component| row(&topology, &metrics, component)).collect()
    };
    let windows = Window::ALL.map(|window| {
        let name = json!({ "window": window, "windowPretty": window.hint() });
        join([name, totals(&topology.over(window, &now))])
    });
    let workers = (0..settings.workers).map(|worker| worker_row(&metrics, worker));
    let page = json!({
        "window": window,
        "windowHint": window.hint(),
        "windowSeconds": metrics.window.as_secs_f64(),
        "msgTimeout": settings.message_timeout.as_secs(),
        "topologyStats": windows,
        "spouts": rows(ComponentKind::Spout),
        "bolts": rows(ComponentKind::Bolt),
        "edges": edges::rows(topology.running.graph(), &now, &metrics),
        "workers": workers.collect::<Value>(),
        "stateful": metrics.checkpoints.is_some(),
        "configuration": configuration(settings),
    });
    Ok(Json(join([summary(&topology, &now), page])))
}

fn summary(topology: &Watched, metrics: &Metrics) -> Value {
    let summary = json!({
        "id": topology.id,
        "name": topology.name(),
        "status": topology.status(metrics),
        "failure": topology.failure().map(|error| error.to_string()),
        "bottleneck": metrics.bottleneck().map(|bolt| &bolt.name),
        "workersTotal": topology.running.config().settings().workers,
        "executorsTotal": executors(metrics),
        "tasksTotal": tasks(metrics),
    });
    join([summary, uptime(metrics.uptime)])
}

fn executors(metrics: &Metrics) -> usize {
    metrics.components.iter().map(|component| component.executors).sum()
}

fn tasks(metrics: &Metrics) -> usize {
    metrics.components.iter().map(|component| component.tasks.len()).sum()
}

/// As in Storm, emits are everyone's, and acks and failures are the spouts'.
fn totals(metrics: &Metrics) -> Value {
    let all = || metrics.components.iter();
    let spouts = || all().filter(|it| it.kind == ComponentKind::Spout).map(|it| &it.recent);
    let of_spouts = |count: fn(&Stats) -> u64| spouts().map(count).sum::<u64>();
    let (acked, failed) = (of_spouts(|stats| stats.acked), of_spouts(|stats| stats.failed));
    let emitted = all().map(|component| component.recent.emitted).sum();
    let waited: f64 = spouts().map(|it| millis(it.complete_latency.mean) * it.acked as f64).sum();
    let rate = |count| per_second(count, metrics.window);
    json!({
        "emitted": emitted,
        "transferred": all().map(|component| component.recent.transferred).sum::<u64>(),
        "acked": acked,
        "failed": failed,
        "completeLatency": decimal(waited / acked.max(1) as f64),
        "perSecond": { "emitted": rate(emitted), "acked": rate(acked), "failed": rate(failed) },
    })
}

pub fn row(topology: &Watched, metrics: &Metrics, component: &ComponentMetrics) -> Value {
    let last_error = component.errors.last();
    let row = json!({
        format!("{}Id", component.kind): component.name,
        "executors": component.executors,
        "tasks": component.tasks.len(),
        "queued": component.queued,
        "pending": component.pending,
        "skew": skew(component),
        "backpressure": backpressure(component, metrics.window),
        "lastError": last_error.map_or("", |error| &error.message),
    });
    let occasion = last_error.map(|error| occasion(topology, metrics, error)).unwrap_or_default();
    join([row, occasion, work(component.kind, &component.recent, metrics.window)])
}

fn worker_row(metrics: &Metrics, worker: usize) -> Value {
    let (mut components, mut executors, mut executed) = (serde_json::Map::new(), 0, 0);
    for component in &metrics.components {
        let tasks: Vec<_> = component.tasks.iter().filter(|task| task.worker == worker).collect();
        if !tasks.is_empty() {
            components.insert(component.name.clone(), tasks.len().into());
        }
        executors += tasks.chunk_by(|a, b| a.executor == b.executor).count();
        executed += tasks.iter().map(|task| task.recent.executed).sum::<u64>();
    }
    json!({
        "worker": worker,
        "reachable": !metrics.unreachable_workers.contains(&worker),
        "restarted": metrics.restarted_workers.contains(&worker),
        "executorsTotal": executors,
        "componentNumTasks": components,
        "perSecond": { "executed": per_second(executed, metrics.window) },
    })
}

/// The user's own keys are left out, because they may hold passwords.
fn configuration(settings: &Settings) -> Value {
    json!({
        "topology.workers": settings.workers,
        "topology.message.timeout.secs": settings.message_timeout.as_secs_f64(),
        "topology.max.spout.pending": settings.max_pending,
        "topology.acker.executors": (!settings.acking).then_some(0),
        "topology.executor.receive.buffer.size": settings.queue_capacity,
        "topology.debug": settings.debug,
    })
}
