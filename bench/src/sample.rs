//! What one run of one case produced.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::answer::Answer;

/// An engine's unchecked account of a run.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub seconds: f64,
    pub answer: Answer,
    pub acked: u64,
    pub latency: Option<Latency>,
    /// The peak resident memory of the process, without the corpus.
    pub peak_bytes: u64,
}

impl Outcome {
    /// The account of a run from those of its workers.
    pub fn merge(workers: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let workers = workers.collect::<Result<Vec<_>>>()?;
        Ok(Self {
            seconds: workers.iter().map(|it| it.seconds).fold(0.0, f64::max),
            answer: workers.iter().flat_map(|it| it.answer.totals()).collect(),
            acked: workers.iter().map(|it| it.acked).sum(),
            latency: workers.iter().find_map(|it| it.latency),
            peak_bytes: workers.iter().map(|it| it.peak_bytes).sum(),
        })
    }
}

/// The figures of a run whose answer was right.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    pub tuples_per_second: f64,
    pub latency: Option<Latency>,
    pub peak_bytes: u64,
    /// How long a cache line took between cores, just after the run.
    pub distance_nanos: Option<f64>,
}

/// Times from a line's scheduled emit to its ack.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Latency {
    pub p50_nanos: u64,
    pub p99_nanos: u64,
}

impl Latency {
    /// Summarises latencies given in input order. The first tenth is warm-up.
    pub fn of(mut nanos: Vec<u64>) -> Option<Self> {
        let warm_up = nanos.len() / 10;
        let steady = &mut nanos[warm_up..];
        steady.sort_unstable();
        let percentile = |percent| steady.get(steady.len() * percent / 100).copied();
        Some(Self { p50_nanos: percentile(50)?, p99_nanos: percentile(99)? })
    }
}
