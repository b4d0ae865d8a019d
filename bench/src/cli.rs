//! The command line, and the cases that it selects.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand, value_parser};

use crate::case::{Case, Engine, Mode, Workload};
use crate::paths;

/// Benchmarks our engine beside Apache Storm, timely dataflow and a bare loop.
#[derive(Parser)]
#[command(bin_name = "bench/run", args_conflicts_with_subcommands = true)]
pub struct Cli {
    /// Run only these workloads, separated by commas
    #[arg(short, long, value_delimiter = ',')]
    workloads: Vec<Workload>,

    /// Run only these engines
    #[arg(short, long, value_delimiter = ',')]
    engines: Vec<Engine>,

    /// Run only these modes
    #[arg(short, long, value_delimiter = ',')]
    modes: Vec<Mode>,

    /// Leave out Apache Storm, which takes most of the time and needs Java
    #[arg(long)]
    no_storm: bool,

    /// How often to measure each case [default: 9, or 3 in a sweep]
    #[arg(short, long, value_parser = value_parser!(u32).range(1..))]
    rounds: Option<u32>,

    /// Where to write the tables, the chart and the samples [default: bench/target/report]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,

    /// Search for the peers' best settings, and record them in tuning.json
    #[arg(long, conflicts_with = "output")]
    pub sweep: bool,

    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Time the debug and release builds of a generated 50-component topology
    CompileTime,
    /// Count our instructions per tuple with callgrind, and fail if they exceed the baseline
    Instructions {
        /// Make these counts the baseline in instructions.json
        #[arg(long)]
        record: bool,
    },
    /// Time the `word-count` program with `--state`, beside the same without
    WordCountState {
        /// How often to measure each case
        #[arg(short, long, default_value_t = 9, value_parser = value_parser!(u32).range(1..))]
        rounds: u32,
    },
    /// Run one measurement in this process, and print its outcome
    #[command(hide = true)]
    Job { json: String },
}

impl Cli {
    pub fn cases(&self) -> Result<Vec<Case>> {
        let cases: Vec<_> = Case::all()
            .filter(|case| allows(&self.workloads, case.workload))
            .filter(|case| allows(&self.engines, case.engine))
            .filter(|case| allows(&self.modes, case.mode))
            .filter(|case| case.engine != Engine::Storm || !self.no_storm)
            .collect();
        ensure!(
            !cases.is_empty(),
            "these flags select nothing; bench/README.md lists the engines and modes of each workload"
        );
        Ok(cases)
    }

    pub fn rounds(&self) -> u32 {
        self.rounds.unwrap_or(if self.sweep { 3 } else { 9 })
    }

    pub fn output_folder(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| paths::generated("report"))
    }
}

fn allows<T: PartialEq>(chosen: &[T], value: T) -> bool {
    chosen.is_empty() || chosen.contains(&value)
}
