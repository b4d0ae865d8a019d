//! Benchmarks our engine beside Apache Storm, timely dataflow and a bare loop. See `README.md`.

mod answer;
mod case;
mod cli;
mod compile_time;
mod contender;
mod corpus;
mod distance;
mod engines;
mod instructions;
mod job;
mod paths;
mod report;
mod sample;
mod statistics;
mod storm;
mod sweep;
mod tuning;
mod word_count_state;

use std::path::Path;

use anyhow::Result;
use clap::Parser;

use case::Case;
use cli::{Cli, Command};
use contender::{Arena, interleave};
use job::Job;
use report::Results;
use tuning::Winners;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let cli = Cli::parse();
    match &cli.command {
        Some(Command::CompileTime) => compile_time::run(),
        Some(Command::Instructions { record }) => instructions::run(*record),
        Some(Command::WordCountState { rounds }) => word_count_state::run(*rounds),
        Some(Command::Job { json }) => serde_json::from_str::<Job>(json)?.run_here(),
        None if cli.sweep => sweep::run(&cli.cases()?, cli.rounds()),
        None => compare(&cli.cases()?, cli.rounds(), &cli.output_folder()),
    }
}

fn compare(cases: &[Case], rounds: u32, output_folder: &Path) -> Result<()> {
    let winners = Winners::load()?;
    let arena = Arena::new()?;
    let mut contenders = cases
        .iter()
        .map(|&case| arena.enter(Job::new(case, winners.tuning(case))))
        .collect::<Result<Vec<_>>>()?;
    let samples = interleave(&mut contenders, rounds)?;
    let results: Results = cases.iter().copied().zip(samples).collect();
    results.publish(output_folder)
}
