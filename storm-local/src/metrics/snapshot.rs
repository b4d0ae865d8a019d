//! Turns the tasks' totals into [`Metrics`].

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use storm_core::engine::{Counts, Distribution, Layout, Nanos};
use storm_core::topology::{ComponentKind, Options};

use super::history::{Sample, Totals, combine_counts};
use super::{ComponentMetrics, Latency, Metrics, Stats, Status, StreamStats, Summary, TaskMetrics};
use crate::runtime::{Attempt, TaskStats};

impl Metrics {
    pub(crate) fn of(run: &Attempt) -> Self {
        let now = run.history.ended_at().unwrap_or_else(|| run.now());
        // The baseline is chosen first, so that it cannot be newer than the sample.
        let baseline = run.history.baseline(run, now);
        let total = Span { totals: Sample::take(run, now).tasks, length: now };
        let recent = match baseline {
            Some(baseline) => {
                let totals =
                    total.totals.iter().zip(&baseline.tasks).map(|(now, then)| now.since(then));
                Span { totals: totals.collect(), length: now - baseline.at }
            }
            None => total.clone(),
        };
        let components =
            (0..run.layout.graph.components.len()).map(|at| component(run, at, &total, &recent));
        let status = match () {
            () if run.history.ended_at().is_some() => Status::Ended,
            () if run.is_killed.load(SeqCst) => Status::Killed,
            () if run.is_active.load(SeqCst) => Status::Active,
            () => Status::Inactive,
        };
        let (uptime, window) = (Duration::from_nanos(now), Duration::from_nanos(recent.length));
        let restarted_workers = run.peers.lost.lock().iter().copied().collect();
        let unreachable = run
            .peer_progress()
            .filter(|(_, is_up, told)| !is_up && !told.is_some_and(|it| it.has_ended));
        let unreachable_workers = unreachable.map(|(worker, ..)| worker).collect();
        Self {
            status,
            uptime,
            window,
            restarted_workers,
            unreachable_workers,
            components: components.collect(),
        }
    }
}

/// Every task's figures over one span of time.
#[derive(Clone)]
struct Span {
    totals: Vec<Totals>,
    length: Nanos,
}

impl Span {
    fn sum(&self, layout: &Layout, component: usize, capacity: f64) -> Stats {
        let mut tasks =
            layout.tasks(component).iter().map(|&task| &self.totals[Layout::index(task)]);
        let mut sum = tasks.next().expect("a component has a task").clone();
        tasks.for_each(|task| sum.add(task));
        Stats { capacity, ..stats(layout, component, &sum, self.length) }
    }
}

fn component(run: &Attempt, position: usize, total: &Span, recent: &Span) -> ComponentMetrics {
    let (layout, spec) = (&*run.layout, &run.layout.graph.components[position]);
    let stations = layout.tasks(position).iter().map(|&task| run.station(task));
    let mut errors = Vec::new();
    let tasks = stations.map(|station| {
        let figures = TaskStats::of(station, total.length);
        errors.extend(figures.errors);
        let stats = |span: &Span| {
            stats(layout, position, &span.totals[Layout::index(station.id)], span.length)
        };
        TaskMetrics {
            id: station.id,
            executor: station.home().number,
            worker: layout.placement(station.id).worker,
            total: stats(total),
            recent: stats(recent),
            queued: figures.queued,
            pending: figures.pending,
        }
    });
    let tasks: Vec<_> = tasks.collect();
    // Time on the former executors says nothing of how full the present ones are.
    let rebalance = run.history.last_rebalance(position);
    let busiest = |span: &Span| {
        let within = rebalance.as_ref().filter(|it| it.at + span.length > total.length);
        let busy = |task: &TaskMetrics| {
            let index = Layout::index(task.id);
            within.map_or(span.totals[index].busy, |then| {
                total.totals[index].busy.saturating_sub(then.busy[&task.id])
            })
        };
        // The async tasks of one executor do not compete for its time.
        let executors = tasks.chunk_by(|a, b| a.executor == b.executor && !spec.is_async);
        let most = executors.map(|tasks| tasks.iter().map(busy).sum()).max().unwrap_or(0);
        let length = within.map_or(span.length, |then| total.length.saturating_sub(then.at));
        capacity(&spec.options, most, length)
    };
    errors.sort_by_key(|error| error.at);
    ComponentMetrics {
        name: spec.name.to_string(),
        kind: spec.kind,
        executors: tasks.last().map_or(0, |last| last.executor + 1),
        total: total.sum(layout, position, busiest(total)),
        recent: recent.sum(layout, position, busiest(recent)),
        queued: tasks.iter().map(|task| task.queued).sum(),
        pending: tasks.iter().map(|task| task.pending).sum(),
        errors,
        tasks,
    }
}

fn stats(layout: &Layout, component: usize, totals: &Totals, length: Nanos) -> Stats {
    let (graph, tally) = (&layout.graph, &totals.tally);
    let spec = &graph.components[component];
    let mut all = Counts::default();
    for counts in tally.outputs.iter().chain(&tally.inputs) {
        combine_counts(&mut all, counts, |sum, part| *sum += part);
    }
    let outputs = spec
        .streams
        .iter()
        .zip(&tally.outputs)
        .map(|(stream, counts)| stream_stats(&spec.name, stream.name, counts));
    let inputs = graph.inputs(component).zip(&tally.inputs).map(|(edge, counts)| {
        stream_stats(&graph.components[edge.from].name, graph.stream_of(edge).name, counts)
    });
    let to_ack =
        |kind| if spec.kind == kind { latency(&tally.ack_latency) } else { Latency::default() };
    Stats {
        emitted: all.emitted,
        transferred: all.transferred,
        executed: all.executed,
        acked: all.acked,
        failed: all.failed.values().sum(),
        failures: all.failed,
        errors: tally.errors,
        panics: tally.panics,
        complete_latency: to_ack(ComponentKind::Spout),
        execute_latency: latency(&tally.execute_latency),
        process_latency: to_ack(ComponentKind::Bolt),
        capacity: capacity(&spec.options, totals.busy, length),
        backpressured: Duration::from_nanos(tally.backpressured),
        outputs: outputs.collect(),
        inputs: inputs.collect(),
        counters: totals.counters.clone(),
        gauges: totals.gauges.clone(),
        histograms: totals
            .histograms
            .iter()
            .map(|(name, values)| (name.clone(), summary(values)))
            .collect(),
    }
}

fn capacity(options: &Options, busy: u128, length: Nanos) -> f64 {
    let available = length.max(1) as f64 * options.concurrency.unwrap_or(1) as f64;
    (busy as f64 / available).min(1.0)
}

fn stream_stats(component: &str, stream: &'static str, counts: &Counts) -> StreamStats {
    let Counts { emitted, transferred, executed, acked, failed: failures } = counts.clone();
    let (component, failed) = (component.to_owned(), failures.values().sum());
    StreamStats { component, stream, emitted, transferred, executed, acked, failed, failures }
}

fn summary(values: &Distribution) -> Summary {
    Summary {
        count: values.count(),
        mean: values.mean(),
        p50: values.percentile(50),
        p99: values.percentile(99),
    }
}

fn latency(times: &Distribution) -> Latency {
    let Summary { mean, p50, p99, .. } = summary(times);
    let [mean, p50, p99] = [mean as Nanos, p50, p99].map(Duration::from_nanos);
    Latency { mean, p50, p99 }
}
