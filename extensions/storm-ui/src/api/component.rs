//! The answers about one spout or bolt.

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use storm_core::topology::{ComponentKind, StreamSpec};
use storm_local::metrics::{ComponentMetrics, Metrics, Stats, StreamStats, TaskMetrics};

use super::figures::{join, occasion, uptime, work};
use super::request::{Answer, InPath, InQuery, Named, Span};
use super::topology;
use crate::windows::Window;
use crate::words::per_second;

#[derive(Deserialize)]
pub struct Component {
    pub component: String,
}

pub async fn page(named: Named, path: InPath<Component>, span: InQuery<Span>) -> Answer {
    let (position, window) = (named.position(&path?.component)?, span?.window);
    let Named(topology) = named;
    let (spec, now) = (&topology.running.graph().components[position], topology.running.metrics());
    let metrics = topology.over(window, &now);
    let component = &metrics.components[position];
    let windows = Window::ALL.map(|window| {
        let over = topology.over(window, &now);
        let name = json!({ "window": window, "windowPretty": window.hint() });
        join([name, work(spec.kind, &over.components[position].recent, over.window)])
    });
    let errors = component.errors.iter().rev().map(|error| {
        join([json!({ "error": error.message }), occasion(&topology, &metrics, error)])
    });
    let inputs = component.recent.inputs.iter().map(|stream| input(&metrics, stream));
    let outputs = spec.streams.iter().zip(&component.recent.outputs);
    let outputs = outputs.map(|(spec, stream)| output(&metrics, spec, stream));
    let tasks = component.tasks.iter().map(|each| task(&metrics, component, each));
    let windows_key = match spec.kind {
        ComponentKind::Spout => "spoutSummary",
        ComponentKind::Bolt => "boltStats",
    };
    let page = json!({
        "id": component.name,
        "name": topology.name(),
        "topologyId": topology.id,
        "topologyStatus": topology.status(&metrics),
        "componentType": spec.kind.to_string(),
        "rustType": spec.type_name,
        "steps": spec.steps,
        "window": window,
        "windowHint": window.hint(),
        "windowSeconds": metrics.window.as_secs_f64(),
        windows_key: windows,
        "inputStats": inputs.collect::<Value>(),
        "outputStats": outputs.collect::<Value>(),
        "executorStats": tasks.collect::<Value>(),
        "componentErrors": errors.collect::<Value>(),
        "userMetrics": user_metrics(&component.total),
    });
    Ok(Json(join([topology::row(&topology, &metrics, component), page])))
}

fn input(metrics: &Metrics, stream: &StreamStats) -> Value {
    json!({
        "component": stream.component,
        "stream": stream.stream,
        "executed": stream.executed,
        "acked": stream.acked,
        "failed": stream.failed,
        "perSecond": { "executed": per_second(stream.executed, metrics.window) },
    })
}

fn output(metrics: &Metrics, spec: &StreamSpec, stream: &StreamStats) -> Value {
    let fields = spec.fields.iter().map(
        |field| json!({ "name": field.name, "type": field.type_name, "redacted": field.redacted }),
    );
    json!({
        "stream": stream.stream,
        "fields": fields.collect::<Value>(),
        "emitted": stream.emitted,
        "transferred": stream.transferred,
        "acked": stream.acked,
        "failed": stream.failed,
        "perSecond": { "emitted": per_second(stream.emitted, metrics.window) },
    })
}

/// A row for each task, which is what Storm gives when every executor has one.
fn task(metrics: &Metrics, component: &ComponentMetrics, task: &TaskMetrics) -> Value {
    let place = json!({
        "id": format!("[{0}-{0}]", task.id),
        "task": task.id,
        "executor": task.executor,
        "worker": task.worker,
        "queued": task.queued,
        "pending": task.pending,
    });
    join([place, uptime(metrics.uptime), work(component.kind, &task.recent, metrics.window)])
}

fn user_metrics(stats: &Stats) -> Value {
    let histograms = stats.histograms.iter().map(|(name, it)| {
        (name, json!({ "count": it.count, "mean": it.mean, "p50": it.p50, "p99": it.p99 }))
    });
    json!({
        "counters": stats.counters,
        "gauges": stats.gauges,
        "histograms": histograms.collect::<Value>(),
    })
}
