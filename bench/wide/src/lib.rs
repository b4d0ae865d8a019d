//! Every stateful feature, through each interface and on awkward inputs, beside a baseline.

mod bolts;
mod case;
mod forms;
mod keys;
mod tables;

use std::{io, process};

use anyhow::Result;
use clap::Parser;
use storm_bench_summary::{Summary, interleave, peak_resident_bytes};

use case::Case;

#[derive(Parser)]
struct Flags {
    /// How often each case is measured.
    #[arg(short, long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Only the tables whose title has this text.
    #[arg(long, default_value = "")]
    only: String,
    /// Runs one case in this process, as a profiler needs.
    #[arg(long, hide = true)]
    case: Option<String>,
}

pub fn main() -> Result<()> {
    let flags = Flags::parse();
    if let Some(case) = &flags.case {
        let seconds = serde_json::from_str::<Case>(case)?.run()?;
        let figures = [seconds, peak_resident_bytes(process::id())? as f64];
        return Ok(serde_json::to_writer(io::stdout(), &figures)?);
    }
    let mut tables = tables::all().into_iter().filter(|(title, _)| title.contains(&flags.only));
    tables.try_for_each(|(title, cases)| compare(title, cases, flags.rounds))
}

/// The first case is the baseline.
fn compare(title: &str, mut cases: Vec<(&str, Case)>, rounds: u32) -> Result<()> {
    let samples = interleave(rounds, &mut cases, |(_, case)| {
        let [seconds, bytes] = case.run_in_child()?;
        Ok([case.events as f64 / seconds / 1e6, bytes / 1e6])
    })?;
    let summary = |values| Summary::of(values).expect("there is a round");
    println!("| {title} | Million events/s | Share | Peak MB |\n|---|---|---|---|");
    for ((name, _), own) in cases.iter().zip(&samples) {
        let [rate, memory] = [0, 1].map(|at| summary(own.iter().map(|it| it[at]).collect()));
        let share =
            summary(own.iter().zip(&samples[0]).map(|(own, base)| own[0] / base[0]).collect());
        println!("| {name} | {rate} | {share} | {memory} |");
    }
    println!();
    Ok(())
}
