//! The answers about one spout or bolt.

use std::collections::BTreeMap;

use axum::Json;
use serde::Deserialize;
use storm_api::{
    ComponentPage, ComponentType, ExecutedRate, Histogram, Input, Output, OutputField, OutputRates,
    StateName, Task, TimeWindow, UserMetrics, WindowWork,
};
use storm_core::topology::{ComponentKind, StreamSpec};
use storm_local::metrics::{ComponentMetrics, Metrics, Stats, StreamStats, TaskMetrics};

use super::checkpoints::{event_time, state_bytes};
use super::figures::{error, failures, uptime, window_name, work};
use super::request::{Answer, InPath, Named, Parameters};
use crate::snapshot::Snapshot;
use crate::watermarks::hindmost;
use crate::words::{backpressure, per_second, skew};

#[derive(Deserialize)]
pub struct Component {
    pub component: String,
}

pub async fn page(
    named: Named,
    path: InPath<Component>,
    query: Parameters,
) -> Answer<ComponentPage> {
    let (position, window) = (named.position(&path?.component)?, query.window()?);
    let Named(topology) = named;
    let (spec, now) = (&topology.running.graph().components[position], topology.snapshot());
    let metrics = topology.over(window, &now);
    let (component, is_bolt) = (&metrics.components[position], spec.kind == ComponentKind::Bolt);
    let windows = TimeWindow::ALL.map(|window| {
        let over = topology.over(window, &now);
        let work = work(spec.kind, &over.components[position].recent, over.window);
        WindowWork { name: window_name(window), work }
    });
    let outputs = spec.streams.iter().zip(&component.recent.outputs);
    Ok(Json(ComponentPage {
        id: component.name.clone(),
        name: topology.name().to_owned(),
        topology_id: topology.id.clone(),
        topology_status: now.status(),
        component_type: if is_bolt { ComponentType::Bolt } else { ComponentType::Spout },
        rust_type: spec.type_name.to_owned(),
        steps: spec.steps.clone(),
        states: spec
            .state_keys()
            .map(|(name, key_type)| StateName { name: name.into(), key_type })
            .collect(),
        window,
        window_hint: window_name(window).window_pretty,
        window_seconds: metrics.window.as_secs_f64(),
        spout_summary: (!is_bolt).then(|| windows.to_vec()),
        bolt_stats: is_bolt.then(|| windows.to_vec()),
        input_stats: component.recent.inputs.iter().map(|it| input(&metrics, it)).collect(),
        output_stats: outputs.map(|(spec, stream)| output(&metrics, spec, stream)).collect(),
        executor_stats: component
            .tasks
            .iter()
            .map(|it| task(&now, &metrics, spec.kind, it))
            .collect(),
        component_errors: component.errors.iter().rev().map(|it| error(&now, it)).collect(),
        user_metrics: user_metrics(&component.total),
        component: row(&now, &metrics, component),
    }))
}

/// `metrics` cover the window that was asked for, and `component` is one of theirs.
pub fn row(
    now: &Snapshot,
    metrics: &Metrics,
    component: &ComponentMetrics,
) -> storm_api::Component {
    let name_if = |kind| (component.kind == kind).then(|| component.name.clone());
    let latest_error = component.errors.last().map(|last| error(now, last));
    let (last_error, last_error_occasion) =
        latest_error.clone().map(|it| (it.error, it.occasion)).unzip();
    storm_api::Component {
        spout_id: name_if(ComponentKind::Spout),
        bolt_id: name_if(ComponentKind::Bolt),
        executors: component.executors,
        tasks: component.tasks.len(),
        queued: component.queued,
        pending: component.pending,
        skew: skew(component),
        backpressure: backpressure(component, metrics.window),
        failures_since_start: failures(&component.total),
        state_bytes: state_bytes(&component.tasks),
        event_time: hindmost(component).and_then(|(task, _)| event_time(now, task)),
        latest_error,
        last_error: last_error.unwrap_or_default(),
        last_error_occasion,
        work: work(component.kind, &component.recent, metrics.window),
    }
}

fn input(metrics: &Metrics, stream: &StreamStats) -> Input {
    Input {
        component: stream.component.clone(),
        stream: stream.stream.to_owned(),
        executed: stream.executed,
        acked: stream.acked,
        failed: stream.failed,
        per_second: ExecutedRate { executed: per_second(stream.executed, metrics.window) },
    }
}

fn output(metrics: &Metrics, spec: &StreamSpec, stream: &StreamStats) -> Output {
    let fields = spec.fields.iter().map(|field| OutputField {
        name: field.name.to_owned(),
        r#type: field.type_name.to_owned(),
        redacted: field.redacted,
    });
    let [emitted, transferred] =
        [stream.emitted, stream.transferred].map(|it| per_second(it, metrics.window));
    Output {
        stream: stream.stream.to_owned(),
        fields: fields.collect(),
        emitted: stream.emitted,
        transferred: stream.transferred,
        acked: stream.acked,
        failed: stream.failed,
        per_second: OutputRates { emitted, transferred },
    }
}

/// A row for each task, which is what Storm gives when every executor has one.
fn task(now: &Snapshot, metrics: &Metrics, kind: ComponentKind, task: &TaskMetrics) -> Task {
    Task {
        id: format!("[{0}-{0}]", task.id),
        task: task.id.number(),
        executor: task.executor,
        worker: task.worker,
        queued: task.queued,
        pending: task.pending,
        state_bytes: state_bytes([task]),
        event_time: event_time(now, task),
        gauges: gauges(&task.total),
        uptime: uptime(metrics.uptime),
        work: work(kind, &task.recent, metrics.window),
    }
}

fn gauges(stats: &Stats) -> BTreeMap<String, Option<f64>> {
    stats.gauges.iter().map(|(name, &level)| (name.clone(), Some(level))).collect()
}

fn user_metrics(stats: &Stats) -> UserMetrics {
    let histograms = stats.histograms.iter().map(|(name, it)| {
        (name.clone(), Histogram { count: it.count, mean: it.mean, p50: it.p50, p99: it.p99 })
    });
    UserMetrics {
        counters: stats.counters.clone(),
        gauges: gauges(stats),
        histograms: histograms.collect(),
    }
}
