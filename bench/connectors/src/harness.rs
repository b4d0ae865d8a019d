//! Runs the cases of a comparison by turns, and prints their rates as shares of the baseline's.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use storm_bench_summary::{Summary, interleave};
use storm_core::{Config, Topology};
use storm_local::{LocalCluster, Report};

#[derive(clap::Args)]
pub struct Bench {
    /// How often each case is measured.
    #[arg(short, long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Only the comparisons whose title has this text.
    #[arg(long, default_value = "")]
    only: String,
}

/// One way to do a comparison's work.
pub struct Case<'a> {
    name: &'a str,
    target: Option<f64>,
    run: Box<dyn FnMut() -> Result<Duration> + 'a>,
}

impl<'a> Case<'a> {
    /// `run` does the work once, checks its result, and returns the time of the part that counts.
    pub fn new(name: &'a str, run: impl FnMut() -> Result<Duration> + 'a) -> Self {
        Self { name, target: None, run: Box::new(run) }
    }

    /// The share of the baseline's rate that it should reach.
    pub fn target(self, share: f64) -> Self {
        Self { target: Some(share), ..self }
    }
}

impl Bench {
    /// Every case handles `records` records. The first is the baseline.
    pub fn compare(&self, title: &str, records: u64, mut cases: Vec<Case<'_>>) -> Result<()> {
        if !title.contains(&self.only) {
            return Ok(());
        }
        let rates = interleave(self.rounds, &mut cases, |case| {
            let time = (case.run)().with_context(|| format!("{title}: {}", case.name))?;
            Ok(records as f64 / time.as_secs_f64() / 1e6)
        })?;
        println!("| {title} | Million records/s | Share of {} | Target |", cases[0].name);
        println!("|---|---|---|---|");
        for (case, own) in cases.iter().zip(&rates) {
            let shares = own.iter().zip(&rates[0]).map(|(own, baseline)| own / baseline).collect();
            let [rate, share] = [own.clone(), shares].map(|all| Summary::of(all).expect("a round"));
            let target = case.target.map_or(String::new(), |target| {
                format!("{target}, {}", if share.median >= target { "met" } else { "missed" })
            });
            println!("| {} | {rate} | {share} | {target} |", case.name);
        }
        println!();
        Ok(())
    }
}

/// Runs a topology to its end on the default `Config`.
pub fn run_timed(topology: Topology) -> Result<(Report, Duration)> {
    let began = Instant::now();
    let report = LocalCluster::new().submit("bench", Config::default(), topology)?.wait()?;
    Ok((report, began.elapsed()))
}
