//! The live table. It shows the UI's recent window, so its figures agree with the web page's.

use std::thread::sleep;

use anyhow::{Result, bail, ensure};
use console::{Term, style, truncate_str};
use serde_json::Value;

use crate::arguments::{Monitor, Watch};
use crate::output::{Table, print, print_json, span, visible};
use crate::remote::{Steering, UiClient, choices};

const RECENT: &str = "?window=recent";
const BOTTLENECK: &str = "bottleneck";
/// The share of its time that a component must spend waiting for room to be marked.
const HELD_BACK: f64 = 0.1;

pub fn watch(ui: &UiClient, options: &Monitor, as_json: bool) -> Result<()> {
    let topology = ui.find(&options.name)?;
    let mut path = vec![&*topology.id];
    path.extend(options.component.iter().flat_map(|name| ["component", name]));
    let mut screen = Screen { terminal: Term::stdout(), drawn: 0 };
    for shown in 1.. {
        let mut page: Value = ui.get(&path, RECENT)?;
        if let Some(stream) = &options.stream {
            keep_stream(&mut page, stream)?;
        }
        let status = text(page.get("topologyStatus").unwrap_or(&page["status"]));
        if as_json {
            print_json(&page)?;
        } else {
            let window = page["windowSeconds"].as_f64().unwrap_or_default();
            let title =
                format!("{} is {status}. Figures are of the last {window:.0}s.", topology.name);
            let body = match options.component {
                None => components(&page, options.watch),
                Some(_) => tasks_and_streams(&page, options.watch),
            };
            screen.draw([vec![visible(&title), String::new()], body].concat())?;
        }
        match &*status {
            "FAILED" => bail!("topology `{}` failed; see `stormctl errors`", topology.name),
            "ENDED" => break,
            _ if options.count == Some(shown) => break,
            _ => sleep(options.interval),
        }
    }
    Ok(())
}

fn keep_stream(page: &mut Value, name: &str) -> Result<()> {
    let streams = items(&page["outputStats"]);
    let kept: Vec<_> = streams.iter().filter(|it| it["stream"] == name).cloned().collect();
    let known = choices(streams.iter().filter_map(|it| it["stream"].as_str()));
    ensure!(!kept.is_empty(), "`{}` has no stream `{name}`; {known}", text(&page["id"]));
    page["outputStats"] = kept.into();
    Ok(())
}

fn components(page: &Value, watch: Watch) -> Vec<String> {
    let mut table = table(&["COMPONENT", ">EXECUTORS"], watch, &[""]);
    for (rows, id) in [("spouts", "spoutId"), ("bolts", "boltId")] {
        for row in items(&page[rows]) {
            let note = if page["bottleneck"] == row[id] {
                BOTTLENECK
            } else if row["backpressure"].as_f64().is_some_and(|share| share >= HELD_BACK) {
                "held back"
            } else {
                ""
            };
            let size = format!("{}/{}", row["executors"], row["tasks"]);
            table
                .push([&[text(&row[id]), size][..], &figures(row, watch), &[note.into()]].concat());
        }
    }
    let uptime = span(page["uptimeSeconds"].as_u64().unwrap_or_default());
    let away = items(&page["workers"]).iter().filter(|worker| worker["reachable"] == false);
    let away: String = away.map(|it| format!(" Worker {} is unreachable.", it["worker"])).collect();
    // A narrow window cuts off the table's notes.
    let limit = page["bottleneck"].as_str().map(|name| format!(" The bottleneck is `{name}`."));
    let summary = visible(&format!("Up for {uptime}.{}{away}", limit.unwrap_or_default()));
    [table.lines(), vec![String::new(), summary]].concat()
}

fn tasks_and_streams(page: &Value, watch: Watch) -> Vec<String> {
    let mut tasks = table(&[">TASK", ">WORKER", ">EXECUTOR"], watch, &[]);
    for row in items(&page["executorStats"]) {
        let place = ["task", "worker", "executor"].map(|field| text(&row[field]));
        tasks.push(place.into_iter().chain(figures(row, watch)));
    }
    let (field, heading) = watched(watch);
    let mut streams = Table::new(&["STREAM", heading]);
    let window = page["windowSeconds"].as_f64().filter(|&secs| secs > 0.0);
    for stream in items(&page["outputStats"]) {
        let rate = stream[field].as_f64().zip(window).map(|(count, secs)| count / secs);
        streams.push([text(&stream["stream"]), amount(rate)]);
    }
    match items(&page["outputStats"]) {
        [] => tasks.lines(),
        _ => [tasks.lines(), vec![String::new()], streams.lines()].concat(),
    }
}

fn watched(watch: Watch) -> (&'static str, &'static str) {
    match watch {
        Watch::Emitted => ("emitted", ">EMIT/s"),
        Watch::Transferred => ("transferred", ">TRANSFER/s"),
    }
}

/// A table with columns for [`figures`] between these.
fn table(before: &[&str], watch: Watch, after: &[&str]) -> Table {
    let figures =
        [watched(watch).1, ">ACK/s", ">FAIL/s", ">WAITING", ">CAPACITY", ">LATENCY", ">P99"];
    Table::new(&[before, &figures, after].concat())
}

/// A spout has pending trees and a complete latency, and a bolt a queue and an execute latency.
fn figures(row: &Value, watch: Watch) -> [String; 7] {
    let (waiting, latency) = match row.get("capacity") {
        None => (&row["pending"], &row["latencyMs"]["complete"]),
        Some(_) => (&row["queued"], &row["latencyMs"]["execute"]),
    };
    let rate = |field| amount(row["perSecond"][field].as_f64());
    let capacity = row["capacity"].as_str().and_then(|it| it.parse::<f64>().ok());
    [
        rate(watched(watch).0),
        rate("acked"),
        rate("failed"),
        text(waiting),
        capacity.map_or("-".into(), |capacity| format!("{capacity:.2}")),
        time(latency["mean"].as_f64()),
        time(latency["p99"].as_f64()),
    ]
}

fn amount(number: Option<f64>) -> String {
    match number {
        None => "-".into(),
        Some(0.0) => "0".into(),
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

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "-".into(),
        other => other.to_string(),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Redraws in place on a terminal, and appends anywhere else. It sets no mode, so Ctrl-C leaves
/// nothing to restore.
struct Screen {
    terminal: Term,
    drawn: usize,
}

impl Screen {
    fn draw(&mut self, mut lines: Vec<String>) -> std::io::Result<()> {
        if !self.terminal.is_term() {
            lines.push(String::new());
            return print(&lines);
        }
        // A line that wrapped or scrolled away could not be drawn over.
        let (rows, columns) = self.terminal.size();
        let room = usize::from(rows).saturating_sub(2);
        if lines.len() > room + 1 {
            let hidden = lines.drain(room..).count();
            lines.push(format!("{hidden} more lines need a taller window."));
        }
        let fitted = lines.iter().map(|line| {
            let fitted = truncate_str(line, columns.into(), "");
            if line.ends_with(BOTTLENECK) { style(fitted).red().to_string() } else { fitted.into() }
        });
        self.terminal.clear_last_lines(std::mem::replace(&mut self.drawn, lines.len()))?;
        print(&fitted.collect::<Vec<_>>())
    }
}
