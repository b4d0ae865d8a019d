//! `/metrics`, in Prometheus's text format. The user's names are only ever label values.

mod families;
mod state;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use families::{Families, Labels, Name, Spread};
use prometheus::TextEncoder;
use storm_api::{Severity, Status};
use storm_core::Reason;
use storm_core::topology::ComponentKind;
use storm_local::metrics::{ComponentMetrics, Latency, Stats, TaskMetrics};

use crate::api::ApiError;
use crate::findings;
use crate::snapshot::Snapshot;
use crate::topologies::Watchlist;
use crate::watched::Watched;
use crate::words::{dead_letters, late_events, reason_name};

const STATUS: Name = ("storm_topology_status", "1 for the status that the topology has.");
const STARTED: Name = ("storm_topology_start_time_seconds", "When it started, in Unix time.");
const WORKER_UP: Name = ("storm_worker_up", "1 if this process can reach the worker.");
const RESTARTED: Name = ("storm_worker_restarted", "1 if the worker has died and been replaced.");
const FINDINGS: Name = ("storm_findings", "The warnings that the page shows now.");
const EXECUTORS: Name = ("storm_executors", "The component's executors.");
const TASKS: Name = ("storm_tasks", "The component's tasks.");
const CAPACITY: Name = ("storm_capacity_ratio", "The busiest executor's recent time in execute.");
const COMPLETE: Name = ("storm_complete_latency_seconds", "From a spout's emit to the last ack.");
const EXECUTE: Name = ("storm_execute_latency_seconds", "Time in a bolt's execute.");
const PROCESS: Name = ("storm_process_latency_seconds", "From the start of execute to the ack.");
const EMITTED: Name = ("storm_emitted_tuples_total", "Emits.");
const TRANSFERRED: Name = ("storm_transferred_tuples_total", "Emits, once per receiving task.");
const EXECUTED: Name = ("storm_executed_tuples_total", "Calls of a bolt's execute.");
const ACKED: Name = ("storm_acked_tuples_total", "A spout's completed trees, or a bolt's acks.");
const FAILED: Name = ("storm_failed_tuples_total", "A spout's failed trees, or a bolt's fails.");
const ERRORS: Name = ("storm_errors_total", "Errors returned, and tracked tuples dropped.");
const PANICS: Name = ("storm_panics_total", "Panics caught.");
const LATE: Name = ("storm_late_tuples_total", "Emits to the stream `late`.");
const DEAD: Name = ("storm_dead_letters_total", "Emits to the stream `dead_letters`.");
const WAITED: Name = ("storm_backpressured_seconds_total", "Time waited for room downstream.");
const QUEUED: Name = ("storm_queued_tuples", "Tuples in a bolt task's queue.");
const PENDING: Name = ("storm_pending_trees", "A spout task's trees that have not settled.");
const USER_COUNTER: Name = ("storm_user_events_total", "The component's own counters.");
const USER_GAUGE: Name = ("storm_user_level", "The task's own gauges.");
const USER_HISTOGRAM: Name = ("storm_user_values", "The component's own histograms.");

/// Each is exported from zero, since `rate` misses the first rise of a series that is new.
const REASONS: [Reason; 6] = {
    use Reason::*;
    [Error, Panic, Failed, Dropped, Timeout, Killed]
};

pub async fn metrics(
    State(watchlist): State<Arc<Watchlist>>,
) -> Result<impl IntoResponse, ApiError> {
    let mut families = Families::default();
    watchlist.latest().iter().for_each(|each| topology(&mut families, each));
    let text = (TextEncoder::new().encode_to_string(&families.finish()))
        .map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(([("content-type", "text/plain; version=0.0.4; charset=utf-8")], text))
}

fn topology(out: &mut Families, topology: &Watched) {
    let now = &topology.snapshot();
    let metrics = &now.metrics;
    let labels = Labels::default().and("topology", topology.name());
    for status in Status::ALL {
        let is_so = status == now.status();
        out.gauge(STATUS, &labels.and("status", status.to_string().to_lowercase()), is_so.into());
    }
    out.gauge(STARTED, &labels, metrics.started.millis() as f64 / 1e3);
    warnings(out, &labels, now);
    state::checkpoints(out, &labels, now);
    for worker in 0..topology.running.config().settings().workers {
        let labels = labels.and("worker", worker);
        out.gauge(WORKER_UP, &labels, (!metrics.unreachable_workers.contains(&worker)).into());
        out.gauge(RESTARTED, &labels, metrics.restarted_workers.contains(&worker).into());
    }
    for (each, &standstill) in metrics.components.iter().zip(&now.standstills) {
        let labels = labels.and("component", &each.name).and("kind", each.kind);
        let idle = Stats::default();
        let recent = if now.is_live() { &each.recent } else { &idle };
        component(out, &labels, each, recent);
        user_metrics(out, &labels, &each.total, recent);
        state::standstill(out, &labels, each, standstill);
        for one in &each.tasks {
            let labels = labels.and("task", one.id).and("worker", one.worker);
            task(out, &labels, each.kind, one);
            state::task(out, &labels, now, one);
        }
    }
}

fn warnings(out: &mut Families, labels: &Labels, now: &Snapshot) {
    let mut counts = BTreeMap::<_, f64>::new();
    for finding in
        findings::of(now).into_iter().filter(|it| now.is_live() && it.severity >= Severity::Warning)
    {
        *counts.entry((finding.kind, finding.component.unwrap_or_default())).or_default() += 1.0;
    }
    for ((kind, component), count) in counts {
        out.gauge(FINDINGS, &labels.and("finding", kind).and("component", component), count);
    }
}

fn component(out: &mut Families, labels: &Labels, component: &ComponentMetrics, recent: &Stats) {
    let spread = |of: fn(&Stats) -> Latency| {
        let Latency { p50, p99, .. } = of(recent);
        let quantiles = (!p99.is_zero()).then_some([p50.as_secs_f64(), p99.as_secs_f64()]);
        let Latency { count, sum, .. } = of(&component.total);
        Spread { count, sum: sum.as_secs_f64(), quantiles }
    };
    out.gauge(EXECUTORS, labels, component.executors as f64);
    out.gauge(TASKS, labels, component.tasks.len() as f64);
    if component.kind == ComponentKind::Spout {
        out.summary(COMPLETE, labels, spread(|stats| stats.complete_latency));
    } else {
        out.gauge(CAPACITY, labels, recent.capacity);
        out.summary(EXECUTE, labels, spread(|stats| stats.execute_latency));
        out.summary(PROCESS, labels, spread(|stats| stats.process_latency));
    }
}

fn user_metrics(out: &mut Families, labels: &Labels, total: &Stats, recent: &Stats) {
    for (name, &count) in &total.counters {
        out.counter(USER_COUNTER, &labels.and("name", name), count as f64);
    }
    for (name, values) in &total.histograms {
        let lately = recent.histograms.get(name).filter(|lately| lately.count > 0);
        let quantiles = lately.map(|lately| [lately.p50 as f64, lately.p99 as f64]);
        let spread = Spread { count: values.count, sum: values.sum as f64, quantiles };
        out.summary(USER_HISTOGRAM, &labels.and("name", name), spread);
    }
}

fn task(out: &mut Families, labels: &Labels, kind: ComponentKind, task: &TaskMetrics) {
    let total = &task.total;
    for (name, &level) in &total.gauges {
        out.gauge(USER_GAUGE, &labels.and("name", name), level);
    }
    for (name, count) in [(LATE, late_events(total)), (DEAD, dead_letters(total))] {
        count.into_iter().for_each(|count| out.counter(name, labels, count as f64));
    }
    for output in &total.outputs {
        let labels = &labels.and("stream", output.stream);
        out.counter(EMITTED, labels, output.emitted as f64);
        out.counter(TRANSFERRED, labels, output.transferred as f64);
    }
    for reason in REASONS {
        let labels = &labels.and("reason", reason_name(reason));
        out.counter(FAILED, labels, total.failed_by(reason) as f64);
    }
    out.counter(ACKED, labels, total.acked as f64);
    out.counter(ERRORS, labels, total.errors as f64);
    out.counter(PANICS, labels, total.panics as f64);
    out.counter(WAITED, labels, total.backpressured.as_secs_f64());
    if kind == ComponentKind::Spout {
        out.gauge(PENDING, labels, task.pending as f64);
    } else {
        out.counter(EXECUTED, labels, total.executed as f64);
        out.gauge(QUEUED, labels, task.queued as f64);
    }
}
