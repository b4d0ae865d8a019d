use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use storm_core::Timestamp;

/// The name of what holds time back until a task knows its partitions.
pub const UNKNOWN: &str = "";

/// What has become of a partition.
pub enum Change {
    /// It is new, or no longer idle.
    Holds,
    /// It counts as having given a record of this time.
    Reached(Timestamp),
    Idle,
    /// It has ended, gone or been revoked.
    Left,
}

pub struct Notice {
    /// It applies once so many batches are wholly emitted.
    pub after: u64,
    pub partition: Arc<str>,
    pub change: Change,
}

#[derive(Clone, Default)]
pub struct Notices(Arc<Mutex<VecDeque<Notice>>>);

impl Notices {
    pub fn post(&self, notices: impl IntoIterator<Item = Notice>) {
        self.0.lock().extend(notices);
    }

    /// Takes all that are due at once, so that the task never sees half of one read's changes.
    pub fn take(&self, batches: u64) -> Vec<Notice> {
        let mut all = self.0.lock();
        let due = all.partition_point(|notice| notice.after <= batches);
        all.drain(..due).collect()
    }
}
