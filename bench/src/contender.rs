//! A case that is ready to be measured, whatever its engine, and the interleaving of several.

use std::cell::OnceCell;

use anyhow::{Context, Result, ensure};

use crate::answer::Answer;
use crate::case::Engine;
use crate::corpus::Corpus;
use crate::distance;
use crate::job::Job;
use crate::sample::Sample;
use crate::storm::{Cluster, Worker};

/// What contenders share. Storm's daemons start only if one needs them.
pub struct Arena {
    corpus: Corpus,
    cluster: OnceCell<Cluster>,
}

pub struct Contender<'arena> {
    pub job: Job,
    expected: Answer,
    storm_worker: Option<Worker<'arena>>,
}

impl Arena {
    pub fn new() -> Result<Self> {
        Ok(Self { corpus: Corpus::load()?, cluster: OnceCell::new() })
    }

    pub fn enter(&self, job: Job) -> Result<Contender<'_>> {
        let storm_worker = if job.case.engine == Engine::Storm {
            eprintln!("warming up {} with {:?}", job.case, job.tuning);
            Some(Worker::start(self.cluster()?, job.clone())?)
        } else {
            None
        };
        let expected = Answer::expected(job.case.workload, job.input, self.corpus);
        Ok(Contender { job, expected, storm_worker })
    }

    fn cluster(&self) -> Result<&Cluster> {
        if let Some(cluster) = self.cluster.get() {
            return Ok(cluster);
        }
        let cluster = Cluster::start()?;
        Ok(self.cluster.get_or_init(|| cluster))
    }
}

impl Contender<'_> {
    fn measure(&mut self) -> Result<Sample> {
        let outcome = match &mut self.storm_worker {
            Some(worker) => worker.measure()?,
            None => self.job.run_in_child()?,
        };
        let Job { case, input, .. } = self.job;
        outcome.answer.check(&self.expected)?;
        let tracked = if case.is_acked() { input } else { 0 };
        ensure!(outcome.acked == tracked, "{} tuples were acked, not {tracked}", outcome.acked);
        Ok(Sample {
            tuples_per_second: case.workload.deliveries(input) as f64 / outcome.seconds,
            latency: outcome.latency,
            peak_bytes: outcome.peak_bytes,
            distance_nanos: distance::between_cores(),
        })
    }
}

/// Measures every contender once per round, so that a slow spell of the machine hits all alike.
/// Returns each contender's samples.
pub fn interleave(contenders: &mut [Contender], rounds: u32) -> Result<Vec<Vec<Sample>>> {
    let mut samples = vec![Vec::new(); contenders.len()];
    for round in 1..=rounds {
        eprintln!("round {round} of {rounds}");
        let mut order: Vec<_> = contenders.iter_mut().zip(&mut samples).collect();
        // Nobody always runs in the wake of the same neighbour.
        if round % 2 == 0 {
            order.reverse();
        }
        for (contender, samples) in order {
            let case = contender.job.case;
            samples.push(contender.measure().with_context(|| format!("{case} failed"))?);
        }
    }
    Ok(samples)
}
