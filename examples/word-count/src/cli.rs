//! The command line.

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use clap::builder::{OsStringValueParser, TypedValueParser};
use storm_core::Config;
use storm_files::Input;
use storm_local::Checkpoints;

use crate::input;

/// Every split task has a lane to every count task, so costs grow with the square of this.
const MAX_PARALLELISM: usize = 64;
/// For each bolt. One reader cannot keep more busy, and each costs a few megabytes.
const MAX_THREADS: usize = 8;

/// Counts words with a Storm topology, and prints `word : count` lines in byte order.
///
/// Words are split at Unicode whitespace and otherwise kept as they are. Ctrl-C stops reading and
/// prints the counts so far.
#[derive(Parser)]
#[command(version)]
pub struct Args {
    /// UTF-8 text, or UTF-16 with a byte order mark; `-` is standard input
    #[arg(value_name = "FILE", value_parser = OsStringValueParser::new().map(input::parse))]
    pub inputs: Vec<Input>,

    /// How many tasks split sentences, and how many count words
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    #[arg(default_value_t = half_the_cores(), value_parser = parse_parallelism)]
    pub parallelism: usize,

    /// Do not track each sentence until its words are counted
    #[arg(long)]
    no_acking: bool,

    /// Keep checkpoints in this folder, and resume from the last one that it has
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,

    /// The time between checkpoints
    #[arg(long, value_name = "MILLISECONDS", requires = "state", default_value_t = 1_000)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    checkpoint_every: u64,
}

impl Args {
    /// How many executors share each bolt's tasks. Any beyond the cores would only take turns.
    pub fn threads(&self) -> usize {
        self.parallelism.min(cores()).min(MAX_THREADS)
    }

    pub fn config(&self) -> Result<Config> {
        let Some(folder) = &self.state else {
            return Ok(Config::default().acking(!self.no_acking));
        };
        let checkpoints = Checkpoints::folder(folder).owner(input::identify(&self.inputs)?);
        let period = Duration::from_millis(self.checkpoint_every);
        Ok(Config::default().checkpoints(checkpoints.every(period)))
    }
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Half, because each of the two bolts gets this many threads.
fn half_the_cores() -> usize {
    (cores() / 2).clamp(1, MAX_THREADS)
}

fn parse_parallelism(text: &str) -> Result<usize, String> {
    let tasks = text.parse().ok().filter(|tasks| (1..=MAX_PARALLELISM).contains(tasks));
    tasks.ok_or_else(|| format!("give a whole number from 1 to {MAX_PARALLELISM}"))
}
