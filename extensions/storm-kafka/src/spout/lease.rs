use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64};

use storm_local::reader::Partition;

use super::partitions::TopicPartition;
use super::place::Place;
use super::start::Starting;

/// One assignment of one partition to this task.
///
/// Each record is settled on the lease that it was read under. So an ack from an earlier assignment
/// of the same partition moves nothing.
pub struct Lease {
    pub partition: TopicPartition,
    pub progress: Partition<Place>,
    pub start: i64,
    /// When the group began on the partition, in seconds since 1970.
    pub since: u64,
    /// What the group is known to have, or -1.
    pub committed: AtomicI64,
    /// Everything below this is in a whole chunk.
    pub next: AtomicI64,
    /// The end of the partition when it was last asked for.
    pub end: AtomicI64,
    /// Whether the brokers have yet to give that end, or have failed since.
    is_end_in_doubt: AtomicBool,
    /// Whether it has been given since `has_more` last went by it.
    is_end_new: AtomicBool,
    is_over: AtomicBool,
}

impl Lease {
    pub fn new(partition: TopicPartition, starting: &Starting) -> Self {
        Self {
            progress: Partition::new(partition.name()),
            partition,
            start: starting.offset,
            since: starting.since,
            committed: AtomicI64::new(if starting.is_committed { starting.offset } else { -1 }),
            next: AtomicI64::new(starting.offset),
            end: AtomicI64::new(starting.offset),
            is_end_in_doubt: AtomicBool::new(true),
            is_end_new: AtomicBool::new(false),
            is_over: AtomicBool::new(false),
        }
    }

    pub fn is_current(&self) -> bool {
        !self.is_over.load(Relaxed)
    }

    /// Nothing more is read under it. What has been read is still emitted.
    pub fn expire(&self) {
        self.is_over.store(true, Relaxed);
    }

    /// Nothing more is read or emitted under it.
    pub fn revoke(&self) {
        self.expire();
        self.progress.revoke();
    }

    pub fn next(&self) -> i64 {
        self.next.load(Relaxed)
    }

    /// The brokers have just said where it ends.
    pub fn set_end(&self, end: i64) {
        self.end.store(end, Relaxed);
        self.is_end_in_doubt.store(false, Release);
        self.is_end_new.store(true, Release);
    }

    pub fn doubt_end(&self) {
        self.is_end_in_doubt.store(true, Relaxed);
    }

    /// An empty poll proves nothing, as records may be on their way or the broker away. So this says
    /// no only once for each answer of the brokers.
    pub fn has_more(&self) -> Option<bool> {
        let is_new = self.is_end_new.swap(false, Acquire);
        let has_more = self.is_end_in_doubt.load(Acquire) || self.next() < self.end.load(Relaxed);
        (has_more || is_new).then_some(has_more)
    }

    /// The offset of the first record that has not been processed.
    pub fn position(&self) -> i64 {
        self.progress.position().map_or(self.start, |place| place.offset)
    }

    pub fn lag(&self) -> u64 {
        u64::try_from(self.end.load(Relaxed) - self.position()).unwrap_or(0)
    }
}
