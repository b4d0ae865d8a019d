//! Keeps one tuple with a wild time from closing every window of a job for good.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::host::Clock;
use crate::Timestamp;
use crate::topology::Options;

/// More than any time zone, so only a wrong date or unit passes it.
const DEFAULT_LEAP: Duration = Duration::from_secs(24 * 3_600);

/// How far one spout task's event time may leap into the future.
pub struct LeapLimit {
    most: Duration,
    /// The greatest time that it has allowed, in milliseconds.
    greatest: AtomicI64,
}

impl LeapLimit {
    pub fn new(options: &Options) -> Self {
        Self { most: options.max_leap.unwrap_or(DEFAULT_LEAP), greatest: i64::MIN.into() }
    }

    pub fn allows(&self, time: Timestamp, clock: &dyn Clock) -> bool {
        let greatest = Timestamp::from_millis(self.greatest.load(Relaxed));
        if time <= greatest {
            return true;
        } else if greatest > Timestamp::MIN && time > greatest + self.most {
            // The clock says nothing about a source that is in the future already, as made-up data may be.
            let limit = clock.timestamp() + self.most;
            if time > limit && greatest <= limit {
                return false;
            }
        }
        // A reader's thread may overwrite this with a lesser time, which the next tuple puts right.
        self.greatest.store(time.millis(), Relaxed);
        true
    }
}
