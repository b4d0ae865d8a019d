//! Keeps one tuple with a wild time from closing every window of a job for good.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::host::Clock;
use crate::Timestamp;
use crate::topology::ComponentSpec;

const DAY: Duration = Duration::from_secs(24 * 3_600);
/// More than any time zone, so only a wrong date or unit passes it.
const DEFAULT_LEAP: Duration = DAY;
/// Made-up data may be years ahead of the clock, but a wrong unit or the year 9999 is far beyond this.
pub const CENTURY: Duration = DAY.saturating_mul(36_525);

/// How far one spout task's event time may leap into the future.
pub struct LeapLimit {
    most: Duration,
    /// The greatest time that it has allowed, in milliseconds.
    greatest: AtomicI64,
}

impl LeapLimit {
    pub fn new(spec: &ComponentSpec) -> Self {
        Self { most: spec.options.max_leap.unwrap_or(DEFAULT_LEAP), greatest: i64::MIN.into() }
    }

    pub fn allows(&self, time: Timestamp, clock: &dyn Clock, spout: &str) -> bool {
        let greatest = Timestamp::from_millis(self.greatest.load(Relaxed));
        if time <= greatest {
            return true;
        }
        let is_first = greatest == Timestamp::MIN;
        if is_first || time > greatest + self.most {
            let now = clock.timestamp();
            let limit = now + self.most;
            // With nothing before it, or only the future, it may well be made up.
            let may_be_made_up = (is_first || greatest > limit) && time <= now + CENTURY;
            if time > limit && !may_be_made_up {
                return false;
            } else if time > limit && is_first && !clock.is_simulated() {
                tracing::warn!(
                    spout,
                    "its event time begins in the future, at {time}, so tuples of today would be \
                     late. Unless that is meant, mend the record and start with an empty store"
                );
            }
        }
        // A reader's thread may overwrite this with a lesser time, which the next tuple puts right.
        self.greatest.store(time.millis(), Relaxed);
        true
    }
}
