//! Managed state with a checkpoint each second, beside the same bolt on a `HashMap` that saves nothing.

use std::process::{self, Command, Stdio};
use std::{env, io};

use anyhow::{Result, ensure};
use clap::Parser;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use storm_bench_state::sums::{Kind, Sums};
use storm_bench_state::{pause, timed};
use storm_bench_summary::{Summary, interleave, peak_resident_bytes};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    job: Option<String>,
}

/// Each runs in a process of its own, so that its peak memory is its own.
#[derive(Serialize, Deserialize)]
enum Job {
    Sums(Sums),
    Pause { keys: u64 },
}

impl Job {
    fn run_in_child<R: DeserializeOwned>(&self) -> Result<R> {
        let mut child = Command::new(env::current_exe()?);
        child.args(["--job", &serde_json::to_string(self)?]).env("MIMALLOC_ALLOW_THP", "0");
        let output = child.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "a case's process ended with {}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    fn run_here(self) -> Result<()> {
        let figures = match self {
            Self::Sums(sums) => vec![sums.run()?, peak_resident_bytes(process::id())? as f64],
            Self::Pause { keys } => pause::run(keys)?.to_vec(),
        };
        Ok(serde_json::to_writer(io::stdout(), &figures)?)
    }
}

fn main() -> Result<()> {
    use Kind::*;
    let flags = Flags::parse();
    if let Some(job) = &flags.job {
        return serde_json::from_str::<Job>(job)?.run_here();
    }
    let numbers = [Plain, Managed, Fallible, Unstored];
    compare(&flags, "100,000 keys", (100_000, 300_000_000), &numbers)?;
    compare(&flags, "10 million keys", (10_000_000, 80_000_000), &numbers[..3])?;
    compare(&flags, "100 keys", (100, 300_000_000), &numbers[..2])?;
    compare(&flags, "1 million text keys", (1_000_000, 40_000_000), &[PlainText, ManagedText])?;
    compare(&flags, "Expiry, 100,000 keys", (100_000, 100_000_000), &[Managed, Expiring])?;
    let timed = Vec::from_iter([Managed].into_iter().chain(timed::ALL.map(Timed)));
    compare(&flags, "Event time, many keys", (100_000, 30_000_000), &timed)?;
    compare(&flags, "Event time, few keys", (1_000, 30_000_000), &timed[..7])?;
    pauses(&flags, "Pauses, with 1% of 10 million changing", 10_000_000)
}

/// The first of the `kinds` is the baseline.
fn compare(flags: &Flags, title: &str, (keys, events): (u64, u64), kinds: &[Kind]) -> Result<()> {
    if !title.contains(&flags.only) {
        return Ok(());
    }
    let samples = interleave(flags.rounds, &mut kinds.to_vec(), |&mut kind| {
        let [seconds, bytes]: [f64; 2] = Job::Sums(Sums { kind, keys, events }).run_in_child()?;
        Ok([events as f64 / seconds / 1e6, bytes / 1e6])
    })?;
    println!("| {title} | Million events/s | Share | Peak MB | Share |\n|---|---|---|---|---|");
    for (kind, own) in kinds.iter().zip(&samples) {
        let cells = (0..2).map(|figure| {
            let shares = own.iter().zip(&samples[0]).map(|(own, base)| own[figure] / base[figure]);
            format!("{} | {}", summary(own.iter().map(|it| it[figure])), summary(shares))
        });
        println!("| {} | {} |", kind.name(), cells.collect::<Vec<_>>().join(" | "));
    }
    println!();
    Ok(())
}

fn pauses(flags: &Flags, title: &str, keys: u64) -> Result<()> {
    if !title.contains(&flags.only) {
        return Ok(());
    }
    let samples = (0..flags.rounds).map(|_| Job::Pause { keys }.run_in_child::<[f64; 3]>());
    let samples = samples.collect::<Result<Vec<_>>>()?;
    println!("| {title} | |\n|---|---|");
    for (figure, name) in pause::FIGURES.iter().enumerate() {
        println!("| {name} | {} |", summary(samples.iter().map(|it| it[figure])));
    }
    Ok(())
}

fn summary(values: impl Iterator<Item = f64>) -> Summary {
    Summary::of(values.collect()).expect("there is a round")
}
