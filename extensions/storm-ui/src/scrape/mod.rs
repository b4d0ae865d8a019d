//! `/metrics`, in Prometheus's text format. The user's names are only ever label values.

mod families;

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use families::{Families, Labels, Name, Spread};
use prometheus::TextEncoder;
use storm_core::Reason;
use storm_core::topology::ComponentKind;
use storm_local::metrics::{ComponentMetrics, Latency, Stats, TaskMetrics};

use crate::api::ApiError;
use crate::topologies::Watchlist;
use crate::watched::Watched;
use crate::words::reason_name;

const STATUS: Name = ("storm_topology_status", "1 for the status that the topology has.");
const STARTED: Name = ("storm_topology_start_time_seconds", "When it started, in Unix time.");
const WORKER_UP: Name = ("storm_worker_up", "1 if this process can reach the worker.");
const RESTARTED: Name = ("storm_worker_restarted", "1 if the worker has died and been replaced.");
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
const WAITED: Name = ("storm_backpressured_seconds_total", "Time waited for room downstream.");
const QUEUED: Name = ("storm_queued_tuples", "Tuples in a bolt task's queue.");
const PENDING: Name = ("storm_pending_trees", "A spout task's trees that have not settled.");
const USER_COUNTER: Name = ("storm_user_events_total", "The component's own counters.");
const USER_GAUGE: Name = ("storm_user_level", "The component's own gauges.");
const USER_HISTOGRAM: Name = ("storm_user_values", "The component's own histograms.");

const STATUSES: [&str; 5] = ["ACTIVE", "INACTIVE", "KILLED", "ENDED", "FAILED"];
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
    let metrics = topology.running.metrics();
    let labels = Labels::default().and("topology", topology.name());
    for status in STATUSES {
        let is_so = status == topology.status(&metrics);
        out.gauge(STATUS, &labels.and("status", status.to_lowercase()), is_so.into());
    }
    out.gauge(STARTED, &labels, topology.started.as_secs_f64());
    for worker in 0..topology.running.config().settings().workers {
        let labels = labels.and("worker", worker);
        out.gauge(WORKER_UP, &labels, (!metrics.unreachable_workers.contains(&worker)).into());
        out.gauge(RESTARTED, &labels, metrics.restarted_workers.contains(&worker).into());
    }
    for each in &metrics.components {
        let labels = labels.and("component", &each.name).and("kind", each.kind);
        component(out, &labels, each);
        user_metrics(out, &labels, each);
        each.tasks.iter().for_each(|one| task(out, &labels, each.kind, one));
    }
}

fn component(out: &mut Families, labels: &Labels, component: &ComponentMetrics) {
    let ComponentMetrics { total, recent, .. } = component;
    let spread = |count, of: fn(&Stats) -> Latency| {
        let Latency { p50, p99, .. } = of(recent);
        let quantiles = (!p99.is_zero()).then_some([p50.as_secs_f64(), p99.as_secs_f64()]);
        Spread { count, mean: of(total).mean.as_secs_f64(), quantiles }
    };
    out.gauge(EXECUTORS, labels, component.executors as f64);
    out.gauge(TASKS, labels, component.tasks.len() as f64);
    if component.kind == ComponentKind::Spout {
        out.summary(COMPLETE, labels, spread(total.acked, |stats| stats.complete_latency));
    } else {
        out.gauge(CAPACITY, labels, recent.capacity);
        out.summary(EXECUTE, labels, spread(total.executed, |stats| stats.execute_latency));
        out.summary(PROCESS, labels, spread(total.acked, |stats| stats.process_latency));
    }
}

fn user_metrics(out: &mut Families, labels: &Labels, component: &ComponentMetrics) {
    let ComponentMetrics { total, recent, .. } = component;
    for (name, &count) in &total.counters {
        out.counter(USER_COUNTER, &labels.and("name", name), count as f64);
    }
    for (name, &level) in &total.gauges {
        out.gauge(USER_GAUGE, &labels.and("name", name), level);
    }
    for (name, values) in &total.histograms {
        let lately = recent.histograms.get(name).filter(|lately| lately.count > 0);
        let quantiles = lately.map(|lately| [lately.p50 as f64, lately.p99 as f64]);
        let spread = Spread { count: values.count, mean: values.mean, quantiles };
        out.summary(USER_HISTOGRAM, &labels.and("name", name), spread);
    }
}

fn task(out: &mut Families, labels: &Labels, kind: ComponentKind, task: &TaskMetrics) {
    let (labels, total) = (&labels.and("task", task.id).and("worker", task.worker), &task.total);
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
