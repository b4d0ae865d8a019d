use std::time::Duration;

use super::back_off::{BackOff, doubled};
use crate::{Context, Failure};

/// How often a failed tuple is tried, and how soon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy {
    max_tries: u32,
    first_pause: Duration,
    longest_pause: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        let (first_pause, longest_pause) = (Duration::from_millis(10), Duration::from_secs(10));
        Self { max_tries: 10, first_pause, longest_pause }
    }
}

impl RetryPolicy {
    /// How many times a tuple is tried before it is a dead letter (10).
    #[must_use]
    pub fn max_tries(self, max_tries: u32) -> Self {
        Self { max_tries, ..self }
    }

    /// The pause after a tuple's first failure (10 ms), which doubles up to `longest` (10 s).
    #[must_use]
    pub fn back_off(self, first: Duration, longest: Duration) -> Self {
        Self { first_pause: first, longest_pause: longest, ..self }
    }

    /// The pause before a tuple's next try, unless it is to have none.
    #[doc(hidden)]
    pub fn pause_after_try(&self, tries: u32, why: &Failure) -> Option<Duration> {
        self.pause_after_tries(tries).filter(|_| !why.is_permanent())
    }

    /// The same, for a failure that is not permanent.
    #[doc(hidden)]
    pub fn pause_after_tries(&self, tries: u32) -> Option<Duration> {
        (tries < self.max_tries).then(|| doubled(self.first_pause, self.longest_pause, tries))
    }

    /// The pauses after failures that were no tuple's fault. Their jitter differs between tasks,
    /// and not between one task's tuples, which so keep their order.
    #[doc(hidden)]
    pub fn in_outage(&self, ctx: &Context) -> BackOff {
        self.back_off_from(ctx.seed())
    }

    pub(crate) fn back_off_from(&self, seed: u64) -> BackOff {
        BackOff::seeded(self.first_pause, self.longest_pause, seed)
    }
}
