//! How far a task or a partition may run ahead, in event time, of one that is catching up.

use std::time::Duration;

use storm_core::Timestamp;
use storm_core::topology::Options;

/// A partition costs more to pause than a task does, as it may have a fetch under way.
const DEFAULT_DRIFT: Duration = Duration::from_secs(60);
/// How many tuples may be ahead by default. Otherwise sparse sources would only ever take turns.
pub const DEFAULT_SLACK: u64 = 1 << 16;
/// A source is catching up for this long after its time has risen.
pub const LEASE: Duration = Duration::from_millis(250);

/// For a partition.
#[derive(Clone, Copy)]
pub struct DriftLimit {
    most: Duration,
    slack: u64,
    /// How many tuples it had emitted when it was last not far ahead.
    emitted_in_step: u64,
}

impl DriftLimit {
    pub fn new(options: &Options) -> Self {
        Self {
            most: options.max_drift.unwrap_or(DEFAULT_DRIFT),
            slack: if options.max_drift.is_some() { 0 } else { DEFAULT_SLACK },
            emitted_in_step: 0,
        }
    }

    /// Whether a source at `time` must pause. `least` is the time of those that are catching up.
    pub fn is_passed(&mut self, time: Timestamp, least: Option<Timestamp>, emitted: u64) -> bool {
        let is_ahead = least.is_some_and(|least| time.since(least) > self.most);
        if !is_ahead {
            self.emitted_in_step = emitted;
        }
        is_ahead && emitted - self.emitted_in_step >= self.slack
    }
}
