//! Decides when a spout task has had only failures for too long.

use storm_core::engine::Nanos;

/// Two failures far apart, on a quiet spout, are not a streak.
const LEAST_FAILURES: usize = 3;

/// Failures with no success among them.
#[derive(Default)]
pub struct Streak {
    began: Nanos,
    failures: usize,
    last: String,
}

impl Streak {
    pub fn end(&mut self) {
        self.failures = 0;
    }

    pub fn add(&mut self, failures: usize, last: String, now: Nanos) {
        if self.failures == 0 {
            self.began = now;
        }
        (self.failures, self.last) = (self.failures + failures, last);
    }

    pub fn began(&self) -> Option<Nanos> {
        (self.failures > 0).then_some(self.began)
    }

    /// When it will have lasted `limit`.
    pub fn reaches(&self, limit: Nanos) -> Nanos {
        self.began().map_or(Nanos::MAX, |began| began.saturating_add(limit))
    }

    pub fn is_hopeless(&self, limit: Nanos, now: Nanos) -> bool {
        self.failures >= LEAST_FAILURES && now >= self.reaches(limit)
    }

    /// Ends it, and returns its last cause.
    pub fn give_up(&mut self) -> String {
        std::mem::take(self).last
    }
}
