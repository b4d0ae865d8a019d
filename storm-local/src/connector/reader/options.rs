use std::time::Duration;

use storm_core::RetryPolicy;

/// What the methods of a `ReaderSpout` set.
#[derive(Clone, Copy)]
pub struct Options {
    pub policy: RetryPolicy,
    pub replays: bool,
    pub commit_period: Duration,
    pub close_timeout: Duration,
    pub records_ahead: usize,
    pub bytes_ahead: usize,
    /// Whether the next run will start from a checkpoint, so that a commit is only a copy.
    pub is_checkpointed: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            policy: RetryPolicy::default(),
            replays: true,
            commit_period: Duration::from_secs(1),
            close_timeout: Duration::from_secs(10),
            records_ahead: 16_384,
            bytes_ahead: 1 << 20,
            is_checkpointed: false,
        }
    }
}
