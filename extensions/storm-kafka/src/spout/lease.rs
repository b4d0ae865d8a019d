use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use storm_local::reader::Partition;

use super::partitions::TopicPartition;
use super::start::Starting;

/// One assignment of one partition to this task.
///
/// Each record is settled on the lease that it was read under. So an ack from an earlier assignment
/// of the same partition moves nothing.
pub struct Lease {
    pub partition: TopicPartition,
    pub progress: Partition<i64>,
    pub start: i64,
    /// When the group began on the partition, in seconds since 1970.
    pub since: u64,
    /// What the group is known to have, or -1.
    pub committed: AtomicI64,
    /// The end of the partition when it was last asked for.
    pub end: AtomicI64,
}

impl Lease {
    pub fn new(partition: TopicPartition, starting: &Starting) -> Self {
        Self {
            progress: Partition::new(format!("{}-{}", partition.topic, partition.number)),
            partition,
            start: starting.offset,
            since: starting.since,
            committed: AtomicI64::new(if starting.is_committed { starting.offset } else { -1 }),
            end: AtomicI64::new(starting.offset),
        }
    }

    pub fn is_current(&self) -> bool {
        !self.progress.is_revoked()
    }

    /// The offset of the first record that has not been processed.
    pub fn position(&self) -> i64 {
        self.progress.position().unwrap_or(self.start)
    }

    pub fn lag(&self) -> u64 {
        u64::try_from(self.end.load(Relaxed) - self.position()).unwrap_or(0)
    }
}
