use std::time::Duration;

use storm_core::topology::ComponentKind;
use storm_core::{End, Reason};

use crate::RunError;
use crate::metrics::{Metrics, Stats};

/// How a successful run went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Whether the input ended, or the topology was killed.
    pub end: End,
    /// `false` if a kill's deadline passed first. The pending trees were failed, or with a checkpoint
    /// store, the next start goes back to the last checkpoint.
    pub drained: bool,
    /// Whether this worker [left](crate::Running::begin_leave), and the run goes on without it.
    pub has_left: bool,
    /// From submission to the last `cleanup`.
    pub elapsed: Duration,
    /// Tuples that spouts emitted, replays included.
    pub emitted: u64,
    /// Trees that completed.
    pub acked: u64,
    /// Trees that failed.
    pub failed: u64,
    /// Failed trees that were handed back to their spout in time for it to emit them again.
    pub replays: u64,
    /// Errors that components returned, and `Tracked` tuples that they dropped.
    pub errors: u64,
    /// Panics that were caught.
    pub panics: u64,
    /// The final metrics of every component and task.
    pub metrics: Metrics,
}

impl Report {
    pub(crate) fn new(end: End, drained: bool, metrics: Metrics) -> Self {
        let all = |count: fn(&Stats) -> u64| {
            metrics.components.iter().map(|each| count(&each.total)).sum()
        };
        let spouts = |count: fn(&Stats) -> u64| {
            let spouts = metrics.components.iter().filter(|each| each.kind == ComponentKind::Spout);
            spouts.map(|spout| count(&spout.total)).sum()
        };
        Self {
            end,
            drained,
            has_left: false,
            elapsed: metrics.uptime,
            emitted: spouts(|stats| stats.emitted),
            acked: spouts(|stats| stats.acked),
            failed: spouts(|stats| stats.failed),
            replays: spouts(|stats| stats.failed - stats.failed_by(Reason::Killed)),
            errors: all(|stats| stats.errors),
            panics: all(|stats| stats.panics),
            metrics,
        }
    }
}

/// What a start would come to. See [`LocalCluster::rehearse`](crate::LocalCluster::rehearse).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "it may have refusals"]
pub struct Rehearsal {
    /// What would be converted or discarded, and whatever else is worth knowing first.
    pub changes: Vec<String>,
    /// Why it would not start, with the first reason of each component. It is empty if it would.
    pub refusals: Vec<RunError>,
}
