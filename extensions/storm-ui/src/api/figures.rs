//! The groups of fields that several answers share.

use std::collections::BTreeMap;
use std::time::Duration;

use storm_api::{
    ComponentError, Latencies, Occasion, Rates, Spread, TimeWindow, Uptime, WindowName, Work,
};
use storm_core::topology::ComponentKind;
use storm_local::metrics::{Latency, RecentError, Stats};

use crate::snapshot::Snapshot;
use crate::words::{dead_letters, late_events, measured, millis, per_second, reason_name};

/// Storm sends latencies and capacities as text.
pub fn decimal(number: f64) -> String {
    format!("{number:.3}")
}

pub fn uptime(time: Duration) -> Uptime {
    let all = time.as_secs();
    let parts = [(all / 86_400, 'd'), (all / 3_600 % 24, 'h'), (all / 60 % 60, 'm')];
    let larger = parts.into_iter().skip_while(|&(count, _)| count == 0);
    let larger: String = larger.map(|(count, unit)| format!("{count}{unit} ")).collect();
    Uptime { uptime: format!("{larger}{}s", all % 60), uptime_seconds: all }
}

pub fn window_name(window: TimeWindow) -> WindowName {
    let pretty = match window {
        TimeWindow::Recent => "Recent",
        TimeWindow::TenMinutes => "10m 0s",
        TimeWindow::ThreeHours => "3h 0m 0s",
        TimeWindow::Day => "1d 0h 0m 0s",
        TimeWindow::AllTime => "All time",
    };
    WindowName { window, window_pretty: pretty.to_owned() }
}

/// What a component or a task did in the time `window`.
pub fn work(kind: ComponentKind, stats: &Stats, window: Duration) -> Work {
    let (rate, is_bolt) = (|count| per_second(count, window), kind == ComponentKind::Bolt);
    let complete = (!is_bolt).then_some(stats.complete_latency);
    let [execute, process] =
        [stats.execute_latency, stats.process_latency].map(|it| is_bolt.then_some(it));
    let mean = |latency: Latency| decimal(millis(latency.mean));
    Work {
        emitted: stats.emitted,
        transferred: stats.transferred,
        executed: is_bolt.then_some(stats.executed),
        acked: stats.acked,
        failed: stats.failed,
        failures: failures(stats),
        errors: stats.errors,
        panics: stats.panics,
        late: late_events(stats),
        dead_letters: dead_letters(stats),
        backpressured_seconds: stats.backpressured.as_secs_f64(),
        per_second: Rates {
            emitted: rate(stats.emitted),
            transferred: rate(stats.transferred),
            executed: rate(stats.executed),
            acked: rate(stats.acked),
            failed: rate(stats.failed),
        },
        capacity: is_bolt.then(|| decimal(stats.capacity)),
        complete_latency: complete.map(mean),
        execute_latency: execute.map(mean),
        process_latency: process.map(mean),
        latency_ms: Latencies {
            complete: complete.map(spread),
            execute: execute.map(spread),
            process: process.map(spread),
        },
    }
}

pub fn failures(stats: &Stats) -> BTreeMap<String, u64> {
    stats.failures.iter().map(|(&why, &count)| (reason_name(why), count)).collect()
}

fn spread(latency: Latency) -> Spread {
    let [mean, p50, p99] = [latency.mean, latency.p50, latency.p99].map(measured);
    Spread { mean, p50, p99 }
}

pub fn error(now: &Snapshot, error: &RecentError) -> ComponentError {
    let occasion = Occasion {
        error_time: now.moment(error.at).as_secs(),
        error_lapsed_secs: now.age(error.at).as_secs(),
        error_task: error.task.number(),
        error_worker: now.task(error.task).map(|(_, task)| task.worker),
    };
    ComponentError { error: error.message.clone(), occasion }
}
