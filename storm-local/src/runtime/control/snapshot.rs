//! Turns the tasks' totals into [`Metrics`].

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use storm_core::engine::{Activity, Counts, Distribution, Layout, Nanos, Watermark};
use storm_core::topology::{ComponentKind, Options};

use super::history::Sample;
use super::holdup;
use super::job::Job;
use crate::metrics::{
    ComponentMetrics, EventTime, Latency, Metrics, Stats, Status, StreamStats, Summary, TaskMetrics,
};
use crate::runtime::stats::{TaskStats, Totals, combine_counts};
use crate::runtime::task::tasks::TaskEntry;

/// They cover this process's uptime.
pub fn metrics(job: &Job) -> Metrics {
    measure(job, |task| task.as_remote()?.earlier())
}

/// With all that other workers did before this process came.
pub fn of_whole_run(job: &Job) -> Metrics {
    measure(job, |_| None)
}

fn measure(job: &Job, left_out: fn(&TaskEntry) -> Option<Totals>) -> Metrics {
    let (attempt, ended_at) = (&job.attempt(), job.history.ended_at());
    let now = ended_at.unwrap_or_else(|| attempt.now());
    // What is subtracted is read first, so that it cannot be newer than the totals.
    let baseline = job.history.baseline(now);
    let earlier: Vec<_> = attempt.tasks.all().map(left_out).collect();
    let current: Vec<_> = attempt.tasks.all().map(|task| task.stats(now)).collect();
    let since = |sample: Option<&Sample>| {
        let of_task = |(index, task): (usize, &TaskStats)| {
            let then = sample.map(|sample| &sample.tasks[index]);
            // A sample from before the task's first report has nothing of it.
            let then = then.filter(|it| it.has_worked()).or(earlier[index].as_ref()).or(then);
            then.map_or_else(|| task.totals.clone(), |then| task.totals.since(then))
        };
        let length = now - sample.map_or(0, |sample| sample.at);
        Span { totals: current.iter().enumerate().map(of_task).collect(), length }
    };
    let (total, recent) = (since(None), since(baseline.as_deref()));
    let record = &attempt.barriers.record;
    let last_checkpoint = *record.last_checkpoint.lock();
    let restores = record.restores.lock().iter().cloned().collect();
    let components = 0..job.layout.graph.components.len();
    let mut unreachable_workers = attempt.statuses.unended_peers();
    unreachable_workers.retain(|&worker| !attempt.network.link(worker).is_up());
    Metrics {
        status: status(job),
        started: job.started,
        uptime: Duration::from_nanos(now),
        window: Duration::from_nanos(recent.length),
        checkpoints: attempt.is_stateful().then(|| record.checkpoints.load(Relaxed)),
        last_checkpoint,
        pending_checkpoint: holdup::pending(attempt, &current, now).filter(|_| ended_at.is_none()),
        rollbacks: record.rollbacks.load(Relaxed),
        restores,
        restarted_workers: attempt.statuses.lost().into_iter().collect(),
        unreachable_workers,
        components: components.map(|at| component(job, at, &current, &total, &recent)).collect(),
    }
}

fn status(job: &Job) -> Status {
    if job.history.ended_at().is_some() {
        Status::Ended
    } else if job.orders.is_killed() {
        Status::Killed
    } else if job.orders.spouts_should_be_active() {
        Status::Active
    } else {
        Status::Inactive
    }
}

/// Every task's totals over one span of time.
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

fn component(
    job: &Job,
    position: usize,
    current: &[TaskStats],
    total: &Span,
    recent: &Span,
) -> ComponentMetrics {
    let (layout, spec) = (&*job.layout, &job.layout.graph.components[position]);
    let attempt = job.attempt();
    let executors = attempt.processes.executors(position, job.orders.executors(position).value);
    let (mut tasks, mut errors) = (Vec::new(), Vec::new());
    for (executor, ids) in executors.enumerate() {
        for &id in ids {
            let index = Layout::index(id);
            let stats = |span: &Span| stats(layout, position, &span.totals[index], span.length);
            errors.extend_from_slice(&current[index].errors);
            tasks.push(TaskMetrics {
                id,
                executor,
                worker: layout.placement(id).worker,
                total: stats(total),
                recent: stats(recent),
                queued: current[index].queued,
                pending: current[index].pending,
                event_time: layout.watermarked[position].then(|| event_time(&current[index])),
                state_size: current[index].state_size,
                call: current[index].call.clone(),
            });
        }
    }
    // Time on the former executors says nothing of how full the present ones are.
    let rebalance = job.history.last_rebalance(position);
    let busiest = |span: &Span| {
        let within = rebalance.as_ref().filter(|it| it.at + span.length > total.length);
        let busy = |task: &TaskMetrics| {
            let index = Layout::index(task.id);
            within.map_or(span.totals[index].busy, |then| {
                current[index].totals.busy.saturating_sub(then.busy[&task.id])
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

fn event_time(TaskStats { progress, is_paused, .. }: &TaskStats) -> EventTime {
    let watermark = progress.as_ref().map_or(Watermark::START, |it| it.watermark);
    EventTime {
        watermark: watermark.reach(),
        partition: progress.as_ref().and_then(|it| it.partition.as_deref()).map(str::to_owned),
        is_idle: watermark.activity == Activity::Idle,
        is_paused: *is_paused,
    }
}

fn stats(layout: &Layout, component: usize, totals: &Totals, length: Nanos) -> Stats {
    let (graph, built_in) = (&layout.graph, &totals.built_in);
    let spec = &graph.components[component];
    let mut all = Counts::default();
    for counts in built_in.outputs.iter().chain(&built_in.inputs) {
        combine_counts(&mut all, counts, |sum, part| *sum += part);
    }
    let outputs = spec
        .streams
        .iter()
        .zip(&built_in.outputs)
        .map(|(stream, counts)| stream_stats(&spec.name, stream.name, counts));
    let inputs = graph.inputs(component).zip(&built_in.inputs).map(|(edge, counts)| {
        stream_stats(&graph.components[edge.from].name, graph.stream_of(edge).name, counts)
    });
    let to_ack =
        |kind| if spec.kind == kind { latency(&built_in.ack_latency) } else { Latency::default() };
    Stats {
        emitted: all.emitted,
        transferred: all.transferred,
        executed: all.executed,
        acked: all.acked,
        failed: all.failed.values().sum(),
        failures: all.failed,
        errors: built_in.errors,
        panics: built_in.panics,
        complete_latency: to_ack(ComponentKind::Spout),
        execute_latency: latency(&built_in.execute_latency),
        process_latency: to_ack(ComponentKind::Bolt),
        capacity: capacity(&spec.options, totals.busy, length),
        backpressured: Duration::from_nanos(built_in.backpressured),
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
        sum: values.sum(),
        mean: values.mean(),
        p50: values.percentile(50),
        p99: values.percentile(99),
    }
}

fn latency(times: &Distribution) -> Latency {
    // Without acking, trees are counted and not timed.
    if times.sum() == 0 {
        return Latency::default();
    }
    let Summary { count, sum, mean, p50, p99 } = summary(times);
    let [mean, p50, p99] = [mean as Nanos, p50, p99].map(Duration::from_nanos);
    Latency { count, sum: Duration::from_nanos_u128(sum), mean, p50, p99 }
}
