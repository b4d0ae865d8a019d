use std::time::Duration;

use rdkafka::Offset;

use crate::Kafka;

/// What to read, and how.
#[derive(Clone)]
pub struct Plan {
    pub kafka: Kafka,
    pub topic: String,
    pub group: String,
    /// For a partition with no committed offset.
    pub start: Offset,
    pub is_bounded: bool,
    pub reads_headers: bool,
    pub commit_period: Duration,
}
