//! The monitor's tables, each as its lines. One with nothing to show has none.

use std::time::UNIX_EPOCH;

use storm_api::{Checkpoints, ComponentPage, EventTime, Standing, Topology, Work};

use crate::arguments::Watch;
use crate::output::{Table, span, visible};

pub const BOTTLENECK: &str = "bottleneck";
/// The share of its time that a component must spend waiting for room to be marked.
const HELD_BACK: f64 = 0.1;

pub fn of_topology(topology: &Topology, watch: Watch) -> Vec<Vec<String>> {
    let mut table = table(&["COMPONENT", ">EXECUTORS"], watch, &[""]);
    for row in topology.components() {
        let note = if topology.summary.bottleneck.as_deref() == Some(row.name()) {
            BOTTLENECK
        } else if row.backpressure >= HELD_BACK {
            "held back"
        } else {
            ""
        };
        let place = [row.name().to_owned(), format!("{}/{}", row.executors, row.tasks)];
        let figures = figures(&row.work, row.queued + row.pending, watch);
        table.push(place.into_iter().chain(figures).chain([note.to_owned()]));
    }
    let rows = topology
        .components()
        .map(|it| (it.name().to_owned(), it.state_bytes, &it.event_time, &it.work));
    vec![
        table.lines(),
        state("COMPONENT", rows),
        topology.checkpoints.iter().flat_map(checkpoints).collect(),
    ]
}

pub fn of_component(page: &ComponentPage, watch: Watch) -> Vec<Vec<String>> {
    let mut tasks = table(&[">TASK", ">WORKER", ">EXECUTOR"], watch, &[]);
    for row in &page.executor_stats {
        let place = [row.task as usize, row.worker, row.executor].map(|it| it.to_string());
        tasks.push(place.into_iter().chain(figures(&row.work, row.queued + row.pending, watch)));
    }
    let rows = page
        .executor_stats
        .iter()
        .map(|it| (it.task.to_string(), it.state_bytes, &it.event_time, &it.work));
    let mut streams = Table::new(&["STREAM", heading(watch)]);
    for stream in &page.output_stats {
        let rate = watched(watch, stream.per_second.emitted, stream.per_second.transferred);
        streams.push([stream.stream.clone(), rate]);
    }
    vec![tasks.lines(), state(">TASK", rows), streams.lines()]
}

/// Only the rows that have something to show.
fn state<'a>(
    heading: &str,
    rows: impl Iterator<Item = (String, Option<u64>, &'a Option<EventTime>, &'a Work)>,
) -> Vec<String> {
    let mut table = Table::new(&[heading, ">STATE", ">LATE", ">DEAD", ">LAG", "PARTITION"]);
    for (name, stored, event_time, work) in rows {
        if stored.is_some() || event_time.is_some() || work.dead_letters > Some(0) {
            let [late, dead] = [work.late, work.dead_letters].map(|it| it.map(|it| it.to_string()));
            let partition = event_time.as_ref().and_then(|it| it.partition.clone());
            let cells = [
                Some(name),
                stored.map(bytes),
                late,
                dead,
                event_time.as_ref().and_then(lag),
                partition,
            ];
            table.push(cells.map(|cell| cell.unwrap_or_else(|| "-".into())));
        }
    }
    table.lines()
}

fn lag(event_time: &EventTime) -> Option<String> {
    match (event_time.standing, event_time.lag_seconds) {
        (Standing::Idle, _) => Some("idle".into()),
        (Standing::Ended, _) => Some("ended".into()),
        (_, lag) => {
            lag.map(|it| format!("{}{}", if it <= -1.0 { "-" } else { "" }, span(it.abs() as u64)))
        }
    }
}

fn checkpoints(all: &Checkpoints) -> Vec<String> {
    let mut text = format!("Checkpoints: {}.", all.completed);
    if let Some(last) = &all.last {
        let (age, took) = (span(last.age_seconds as u64), time(Some(last.duration_ms)));
        text += &format!(" The last was {age} ago, and took {took}.");
    }
    if let Some((stored, written)) = all.stored_bytes.zip(all.written_bytes) {
        text += &format!(" It has {}, of which {} is new.", bytes(stored), bytes(written));
    }
    let pending = all.pending.iter().filter_map(|it| {
        Some(format!(
            "The next waits for {}, after {}.",
            it.waits_for.as_ref()?,
            span(it.age_seconds as u64)
        ))
    });
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let restores = all.restores.iter().take(3);
    let restores = restores
        .map(|it| format!("Restored {} ago: {}.", span(now.saturating_sub(it.time)), it.cause));
    [text].into_iter().chain(pending).chain(restores).map(|line| visible(&line)).collect()
}

fn heading(watch: Watch) -> &'static str {
    match watch {
        Watch::Emitted => ">EMIT/s",
        Watch::Transferred => ">TRANSFER/s",
    }
}

fn watched(watch: Watch, emitted: f64, transferred: f64) -> String {
    amount(Some(match watch {
        Watch::Emitted => emitted,
        Watch::Transferred => transferred,
    }))
}

/// A table with columns for [`figures`] between these.
fn table(before: &[&str], watch: Watch, after: &[&str]) -> Table {
    let figures =
        [heading(watch), ">ACK/s", ">FAIL/s", ">WAITING", ">CAPACITY", ">LATENCY", ">P99"];
    Table::new(&[before, &figures, after].concat())
}

/// A spout has pending trees and a complete latency, and a bolt a queue and an execute latency.
fn figures(work: &Work, waiting: usize, watch: Watch) -> [String; 7] {
    let (rates, latency) = (
        &work.per_second,
        work.latency_ms.complete.or(work.latency_ms.execute).unwrap_or_default(),
    );
    let capacity = work.capacity.as_ref().and_then(|it| it.parse::<f64>().ok());
    [
        watched(watch, rates.emitted, rates.transferred),
        amount(Some(rates.acked)),
        amount(Some(rates.failed)),
        waiting.to_string(),
        capacity.map_or("-".into(), |capacity| format!("{capacity:.2}")),
        time(latency.mean),
        time(latency.p99),
    ]
}

fn bytes(count: u64) -> String {
    match count as f64 {
        ..1e4 => format!("{count}B"),
        count @ ..1e9 => format!("{}B", amount(Some(count))),
        count => format!("{:.2}GB", count / 1e9),
    }
}

fn amount(number: Option<f64>) -> String {
    match number {
        None => "-".into(),
        Some(0.0) => "0".into(),
        Some(..0.05) => "<0.1".into(),
        Some(it @ ..10.0) => format!("{it:.1}"),
        Some(it @ ..1e4) => format!("{it:.0}"),
        Some(it @ ..1e6) => format!("{:.1}k", it / 1e3),
        Some(it) => format!("{:.2}M", it / 1e6),
    }
}

fn time(millis: Option<f64>) -> String {
    match millis {
        None => "-".into(),
        Some(it @ ..1.0) => format!("{}µs", amount(Some(it * 1e3))),
        Some(it @ ..1e3) => format!("{}ms", amount(Some(it))),
        Some(it) => format!("{}s", amount(Some(it / 1e3))),
    }
}
