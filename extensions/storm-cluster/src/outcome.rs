use std::time::Duration;

use serde::{Deserialize, Serialize};
use storm_core::End;
use storm_local::Report;

/// How a successful run on a Storm cluster went.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether the input ended, or the topology was killed.
    pub end: End,
    /// `false` if Storm's wait ended first, as in a [`Report`].
    pub drained: bool,
    /// How long the worker that reported this had run.
    pub elapsed: Duration,
    /// Tuples that spouts emitted, replays included.
    pub emitted: u64,
    /// Trees that completed.
    pub acked: u64,
    /// Trees that failed.
    pub failed: u64,
}

impl Outcome {
    pub(crate) fn of(report: &Report) -> Self {
        let Report { end, drained, elapsed, emitted, acked, failed, .. } = *report;
        Self { end, drained, elapsed, emitted, acked, failed }
    }
}
