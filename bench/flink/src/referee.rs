//! Has engines run plans, checks each outcome against an answer from plain loops, and keeps the samples.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::plan::{Job, Latency, Outcome, Plan, Reply};
use crate::process::{Engine, Process};
use crate::{nexmark, ours};

#[derive(Clone, Serialize)]
pub struct Sample {
    pub engine: Engine,
    pub plan: Plan,
    pub seconds: f64,
    pub checkpoints: Option<u32>,
    pub peak_bytes: u64,
    pub p99_nanos: Option<u64>,
}

impl Sample {
    /// In millions of events a second.
    pub fn rate(&self) -> f64 {
        self.plan.events as f64 / self.seconds / 1e6
    }

    /// The first checkpoint comes at the start, and so shows nothing.
    pub fn has_kept_saving(&self) -> bool {
        self.seconds < 3.0 || self.checkpoints.is_none_or(|count| count > 1)
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { engine, seconds, plan: Plan { job, events, parallelism, .. }, .. } = self;
        write!(f, "{job:?} on {engine:?} x{parallelism}: {events} events in {seconds:.2} s")
    }
}

#[derive(Default)]
pub struct Referee {
    answers: HashMap<(Job, [u64; 3]), u64>,
    /// Of every run in order, warm-ups too.
    pub samples: Vec<Sample>,
}

impl Referee {
    /// Runs the plan with an empty folder for its checkpoints.
    pub fn run(&mut self, process: &mut Process, plan: &Plan) -> Result<Sample> {
        let folder = tempfile::tempdir()?;
        let file = matches!(plan.job, Job::Query(_)).then(|| nexmark::file(plan.events));
        let plan = Plan { folder: folder.path().into(), file: file.transpose()?, ..plan.clone() };
        process.send(&plan)?;
        self.await_end(process, plan)
    }

    pub fn await_end(&mut self, process: &mut Process, plan: Plan) -> Result<Sample> {
        let engine = process.engine;
        let Outcome { seconds, digest, checkpoints, latencies } = loop {
            if let Reply::Done(outcome) = process.receive().with_context(|| format!("{plan:?}"))? {
                break outcome;
            }
        };
        self.check(&plan, digest.cast_unsigned())
            .with_context(|| format!("{engine:?}, {plan:?}"))?;
        let (peak_bytes, p99_nanos) = (process.peak_bytes()?, p99(latencies));
        let sample = Sample { engine, plan, seconds, checkpoints, peak_bytes, p99_nanos };
        eprintln!("{sample}");
        self.samples.push(sample.clone());
        Ok(sample)
    }

    fn check(&mut self, plan: &Plan, digest: u64) -> Result<()> {
        let answer =
            match self.answers.entry((plan.job.clone(), [plan.keys, plan.events, plan.sample])) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => *unknown.insert(ours::answer(plan)?),
            };
        ensure!(digest == answer, "the results are wrong: their digest is {digest}, not {answer}");
        Ok(())
    }
}

/// Leaves out what was due in the first fifth of the run, while the job was settling.
fn p99(latencies: Vec<Latency>) -> Option<u64> {
    let settled = latencies.iter().map(|it| it.due).max()? / 5;
    let mut delays =
        Vec::from_iter(latencies.iter().filter(|it| it.due >= settled).map(|it| it.delay));
    let rank = (delays.len() * 99).div_ceil(100);
    Some(*delays.select_nth_unstable(rank - 1).1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_digest_is_an_error() {
        let plan = Plan::new(Job::Sessions, 10, 1_000);
        let (mut referee, answer) = (Referee::default(), ours::answer(&plan).unwrap());
        referee.check(&plan, answer).unwrap();
        assert!(referee.check(&plan, answer ^ 1).is_err());
        assert!(referee.check(&Plan { events: 500, ..plan }, answer).is_err());
    }

    #[test]
    fn the_percentile_leaves_out_the_start() {
        let settling = (0..100).map(|due| Latency { due, delay: 9_999 });
        let settled = (1..=200).map(|delay| Latency { due: 300 + delay, delay });
        assert_eq!(p99(settling.chain(settled).collect()), Some(198));
        assert_eq!(p99(Vec::new()), None);
    }
}
