//! The answers about whole topologies.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use storm_api::{
    Cluster, Configuration, ExecutedRate, FindingKind, ListedTopology, Summary, TimeWindow,
    Topology, TopologyList, TotalRates, Totals, WindowTotals, WorkerRow,
};
use storm_core::Settings;
use storm_core::topology::ComponentKind;
use storm_local::metrics::{Metrics, Stats};

use super::figures::{decimal, uptime, window_name};
use super::request::{Answer, Named, Parameters};
use super::{checkpoints, component, edges};
use crate::findings;
use crate::snapshot::Snapshot;
use crate::topologies::Watchlist;
use crate::watched::Watched;
use crate::words::{millis, per_second};

pub async fn cluster(State(watchlist): State<Arc<Watchlist>>) -> Json<Cluster> {
    let live = watchlist.all().into_iter().filter(|topology| !topology.has_ended());
    let live: Vec<_> = live.map(|topology| topology.running.metrics()).collect();
    Json(Cluster {
        storm_version: env!("CARGO_PKG_VERSION").to_owned(),
        topologies: live.len(),
        executors_total: live.iter().map(executors).sum(),
        tasks_total: live.iter().map(tasks).sum(),
    })
}

/// An earlier run of a name is left out, so that a script can look a topology up by its name.
pub async fn list(State(watchlist): State<Arc<Watchlist>>) -> Json<TopologyList> {
    let topologies = watchlist.latest().into_iter().map(|topology| {
        let now = topology.snapshot();
        let recent = now.is_live().then(|| totals(&now.metrics));
        ListedTopology { summary: summary(&topology, &now), recent }
    });
    Json(TopologyList { topologies: topologies.collect() })
}

pub async fn page(Named(topology): Named, query: Parameters) -> Answer<Topology> {
    let (window, now) = (query.window()?, topology.snapshot());
    let (metrics, settings) = (topology.over(window, &now), now.settings());
    let rows = |kind| {
        let components = metrics.components.iter().filter(|component| component.kind == kind);
        components.map(|each| component::row(&now, &metrics, each)).collect()
    };
    let windows = TimeWindow::ALL.map(|window| WindowTotals {
        name: window_name(window),
        totals: totals(&topology.over(window, &now)),
    });
    Ok(Json(Topology {
        summary: summary(&topology, &now),
        window,
        window_hint: window_name(window).window_pretty,
        window_seconds: metrics.window.as_secs_f64(),
        msg_timeout: settings.message_timeout.as_secs(),
        topology_stats: windows.into(),
        spouts: rows(ComponentKind::Spout),
        bolts: rows(ComponentKind::Bolt),
        edges: edges::rows(&now, &metrics),
        workers: (0..settings.workers).map(|worker| worker_row(&metrics, worker)).collect(),
        stateful: metrics.checkpoints.is_some(),
        checkpoints: checkpoints::summary(&now),
        configuration: configuration(settings),
    }))
}

fn summary(topology: &Watched, now: &Snapshot) -> Summary {
    let (metrics, outcome) = (&now.metrics, now.outcome.as_ref());
    let findings = findings::of(now);
    let bottleneck = findings.iter().find(|it| it.kind == FindingKind::Bottleneck);
    Summary {
        id: topology.id.clone(),
        name: topology.name().to_owned(),
        status: now.status(),
        ending: outcome.map(|outcome| outcome.ending),
        end_time: outcome.map(|_| now.moment(metrics.uptime).as_secs()),
        failure: outcome.and_then(|outcome| outcome.failure.clone()),
        bottleneck: bottleneck.and_then(|finding| finding.component.clone()),
        findings,
        workers_total: now.settings().workers,
        workers_unreachable: metrics.unreachable_workers.len(),
        executors_total: executors(metrics),
        tasks_total: tasks(metrics),
        uptime: uptime(metrics.uptime),
    }
}

fn executors(metrics: &Metrics) -> usize {
    metrics.components.iter().map(|component| component.executors).sum()
}

fn tasks(metrics: &Metrics) -> usize {
    metrics.components.iter().map(|component| component.tasks.len()).sum()
}

fn totals(metrics: &Metrics) -> Totals {
    let all = || metrics.components.iter();
    let spouts = || all().filter(|it| it.kind == ComponentKind::Spout).map(|it| &it.recent);
    let of_spouts = |count: fn(&Stats) -> u64| spouts().map(count).sum::<u64>();
    let (acked, failed) = (of_spouts(|stats| stats.acked), of_spouts(|stats| stats.failed));
    let emitted = all().map(|component| component.recent.emitted).sum();
    let waited: f64 = spouts().map(|it| millis(it.complete_latency.mean) * it.acked as f64).sum();
    let rate = |count| per_second(count, metrics.window);
    Totals {
        emitted,
        transferred: all().map(|component| component.recent.transferred).sum(),
        acked,
        failed,
        complete_latency: decimal(waited / acked.max(1) as f64),
        per_second: TotalRates { emitted: rate(emitted), acked: rate(acked), failed: rate(failed) },
    }
}

fn worker_row(metrics: &Metrics, worker: usize) -> WorkerRow {
    let (mut components, mut executors, mut executed) = (BTreeMap::new(), 0, 0);
    for component in &metrics.components {
        let tasks: Vec<_> = component.tasks.iter().filter(|task| task.worker == worker).collect();
        if !tasks.is_empty() {
            components.insert(component.name.clone(), tasks.len());
        }
        executors += tasks.chunk_by(|a, b| a.executor == b.executor).count();
        executed += tasks.iter().map(|task| task.recent.executed).sum::<u64>();
    }
    WorkerRow {
        worker,
        reachable: !metrics.unreachable_workers.contains(&worker),
        restarted: metrics.restarted_workers.contains(&worker),
        executors_total: executors,
        component_num_tasks: components,
        per_second: ExecutedRate { executed: per_second(executed, metrics.window) },
    }
}

fn configuration(settings: &Settings) -> Configuration {
    Configuration {
        workers: settings.workers,
        message_timeout: settings.message_timeout.as_secs_f64(),
        max_pending: settings.max_pending,
        ackers: (!settings.acking).then_some(0),
        queue_capacity: settings.queue_capacity,
        debug: settings.debug,
    }
}
