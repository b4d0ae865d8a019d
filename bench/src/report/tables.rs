//! The results as Markdown. A table with nothing to show is left out.

use super::targets::TARGETS;
use super::{Results, entrant_label};
use crate::case::name;
use crate::statistics::{Metric, three_digits};

pub fn render(results: &Results) -> String {
    let throughput = [("M tuples/s", Metric::Rate), ("Peak MB", Metric::Memory)];
    let latency = [("p50, µs", Metric::P50), ("p99, µs", Metric::P99)];
    [
        "Each figure is the median of the rounds, with the least and the most in brackets.\n"
            .to_owned(),
        figures("Throughput", results, false, throughput),
        figures("Latency from scheduled emit to ack", results, true, latency),
        targets(results),
    ]
    .concat()
}

fn figures(title: &str, results: &Results, paced: bool, columns: [(&str, Metric); 2]) -> String {
    let [(first, first_metric), (second, second_metric)] = columns;
    let cases = results.cases().filter(|case| case.workload.pace().is_some() == paced);
    let rows = cases.filter_map(|case| {
        Some([
            name(&case.workload),
            entrant_label(case),
            results.summary(case, first_metric)?.to_string(),
            results.summary(case, second_metric)?.to_string(),
            results.summary(case, Metric::Distance).map(|it| it.to_string()).unwrap_or_default(),
        ])
    });
    table(title, ["Workload", "Engine", first, second, "Cores apart, ns"], rows)
}

fn targets(results: &Results) -> String {
    let rows = TARGETS.iter().filter_map(|target| {
        let ratio = target.ratio(results)?;
        let [must, aim] = [target.must, target.aim].map(|goal| match goal {
            Some(goal) if target.is_met(ratio, goal) => format!("{goal}x: met"),
            Some(goal) => format!("{goal}x: **missed**"),
            None => String::new(),
        });
        Some([target.label.to_owned(), format!("{}x", three_digits(ratio)), must, aim])
    });
    table("Targets", ["Ours, against", "Ratio of medians", "Must reach", "Aim"], rows)
}

/// Pads the columns, so that the table also reads well in a terminal.
fn table<const N: usize>(
    title: &str,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let mut lines = vec![header.map(str::to_owned)];
    lines.extend(rows);
    if lines.len() == 1 {
        return String::new();
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
    });
    lines.insert(1, widths.map(|width| "-".repeat(width)));

    let mut markdown = format!("\n### {title}\n\n");
    for line in lines {
        markdown.extend(line.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} ")));
        markdown += "|\n";
    }
    markdown
}
