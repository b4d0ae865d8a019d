//! Slows the replays of a spout that has no backoff of its own, while they keep failing.
//!
//! The engine cannot tell a replay from a new tuple. So it delays the calls of `fail`, which are
//! what cause replays.

use storm_core::engine::Nanos;

/// Failures may outnumber acks by this many before they are delayed.
const FREE_FAILURES: usize = 64;
/// The delay doubles between these.
const PAUSE: (Nanos, Nanos) = (1_000_000, 100_000_000);
/// A spout with this many failures waiting is not asked for more tuples.
pub const MOST_UNTOLD: usize = 4_096;

#[derive(Default)]
pub struct ReplayPacer {
    /// Recent failures, less the acks since.
    excess: usize,
    pause: Nanos,
    resumes_at: Nanos,
}

impl ReplayPacer {
    /// From when the spout may be told of more failures.
    pub fn resumes_at(&self) -> Nanos {
        self.resumes_at
    }

    /// The spout has just been told of these.
    pub fn record(&mut self, acked: usize, failed: usize, now: Nanos) {
        self.excess = (self.excess + failed).saturating_sub(acked).min(2 * FREE_FAILURES);
        if self.excess <= FREE_FAILURES {
            (self.pause, self.resumes_at) = (0, 0);
        } else if failed > 0 {
            self.pause = (self.pause * 2).clamp(PAUSE.0, PAUSE.1);
            self.resumes_at = now + self.pause;
        }
    }
}
