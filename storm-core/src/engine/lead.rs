//! Keeps one tuple with a wild time from closing every window of a job for good.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::host::Clock;
use crate::Timestamp;
use crate::topology::Options;

/// Made-up data may be years ahead of the clock, but a wrong unit or the year 9999 is far beyond this.
pub const CENTURY: Duration = Duration::from_secs(36_525 * 24 * 3_600);

/// How far a spout's event time may be ahead of the clock.
pub struct LeadLimit {
    most: Duration,
    /// In milliseconds, as of the last look at the clock.
    latest: AtomicI64,
}

impl LeadLimit {
    pub fn new(options: &Options) -> Self {
        Self { most: options.max_lead.unwrap_or(CENTURY), latest: i64::MIN.into() }
    }

    pub fn allows(&self, time: Timestamp, clock: &dyn Clock) -> bool {
        time.millis() <= self.latest.load(Relaxed) || {
            let latest = clock.timestamp() + self.most;
            self.latest.store(latest.millis(), Relaxed);
            time <= latest
        }
    }
}
