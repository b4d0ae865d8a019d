use std::time::Duration;

/// Keeps a due time within what `Instant` can hold.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(365 * 24 * 3_600);

/// How often a failed tuple is tried, and how soon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy {
    pub(super) max_tries: u32,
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

    /// The pause after so many failures in a row. It suits attempts to reconnect too.
    pub fn pause_after(&self, failures: u32) -> Duration {
        let factor = 2_u32.saturating_pow(failures.saturating_sub(1));
        self.first_pause.saturating_mul(factor).min(self.longest_pause).min(LONGEST_PAUSE)
    }
}
