//! Pauses that grow while something keeps failing.

use std::time::Duration;

use crate::{Context, KeyHasher};

/// Keeps a due time within what `Instant` can hold.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(365 * 24 * 3_600);
/// The most that jitter adds to a pause, as a share of it.
const JITTER: f64 = 0.25;

/// The pauses between attempts to reach a server that is away.
///
/// They double from `first` to `longest`. Each is up to a quarter longer, at random, so that the
/// tasks that lost a server together do not return together. None is longer than `longest`. In a
/// simulation, the seed decides them.
#[derive(Clone, Debug)]
pub struct BackOff {
    first: Duration,
    longest: Duration,
    seed: u64,
    failures: u32,
}

impl BackOff {
    /// Starts with no failures.
    pub fn new(first: Duration, longest: Duration, ctx: &Context) -> Self {
        Self::seeded(first, longest, ctx.seed())
    }

    pub(super) fn seeded(first: Duration, longest: Duration, seed: u64) -> Self {
        Self { first, longest, seed, failures: 0 }
    }

    /// Counts a failure, and returns how long to wait before the next attempt.
    pub fn next_pause(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        self.pause_after(self.failures)
    }

    /// An attempt has succeeded, so the next pause is the first again.
    pub fn reset(&mut self) {
        self.failures = 0;
    }

    #[doc(hidden)]
    pub fn pause_after(&self, failures: u32) -> Duration {
        let longest = self.longest.min(LONGEST_PAUSE);
        let least = doubled(self.first, longest.div_f64(1.0 + JITTER), failures);
        least.mul_f64(1.0 + JITTER * random_share(self.seed, failures.into())).min(longest)
    }
}

/// The pause after so many failures in a row, without jitter.
pub fn doubled(first: Duration, longest: Duration, failures: u32) -> Duration {
    let factor = 2_u32.saturating_pow(failures.saturating_sub(1));
    first.saturating_mul(factor).min(longest).min(LONGEST_PAUSE)
}

/// A number from 0 to 1, which is the same for the same `seed` and `draw`.
pub fn random_share(seed: u64, draw: u64) -> f64 {
    KeyHasher::hash(&vec![seed, draw]) as f64 / u64::MAX as f64
}
