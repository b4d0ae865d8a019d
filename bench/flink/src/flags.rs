use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};

use crate::paths;

/// Compares stateful jobs with Apache Flink. bench/flink/README.md has the method.
#[derive(Parser)]
pub struct Flags {
    /// How often each case is measured.
    #[arg(short, long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Only the rows whose "table: row;" has this text, such as "Nexmark" or "jobs: Sliding;". May be repeated.
    #[arg(long)]
    only: Vec<String>,
    /// Leave Flink out.
    #[arg(long)]
    pub no_flink: bool,
    /// Search for Flink's best settings first, and record them in tuning.json.
    #[arg(long, conflicts_with_all = ["no_flink", "shrink"])]
    pub sweep: bool,
    /// Divide every input by this, to check the results quickly.
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u64).range(1..=100_000))]
    pub shrink: u64,
    /// The folder for the report.
    #[arg(short, long, default_value_os_t = paths::generated("report/flink"))]
    pub output: PathBuf,
    /// Be an engine's process: run each plan on the standard input.
    #[arg(long, hide = true)]
    pub serve: Option<RustEngine>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum RustEngine {
    Ours,
    Timely,
}

impl Flags {
    pub fn wants(&self, table: &str, row: &str) -> bool {
        let name = format!("{table}: {row};");
        self.only.is_empty() || self.only.iter().any(|text| name.contains(text))
    }
}
