//! The commit rule: a partition's position is that of its first record that is not settled.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use storm_core::Timestamp;

/// A part of a source whose records are in order, such as a file or a Kafka partition, for as long
/// as this task reads it. Its positions are of type `P`.
///
/// A reader makes one when it begins such a part, and gives a clone with each read. When it has read
/// the part to its end it drops its own, and the rest is still settled and committed. Clones are
/// equal, and may be used on any thread.
pub struct Partition<P>(Arc<Shared<P>>);

struct Shared<P> {
    time: Arc<PartitionTime>,
    promised: AtomicI64,
    is_paused: AtomicBool,
    has_ended: AtomicBool,
    is_revoked: AtomicBool,
    is_tracked: AtomicBool,
    /// How many of its batches have records in flight.
    busy_batches: AtomicUsize,
    progress: Mutex<Progress<P>>,
}

/// The part that the task's watermark needs, which does not keep the partition alive.
pub struct PartitionTime {
    pub name: Arc<str>,
    /// The greatest event time that it has emitted, in earlier runs too.
    emitted: AtomicI64,
}

impl PartitionTime {
    pub fn emitted(&self) -> Timestamp {
        Timestamp::from_millis(self.emitted.load(Relaxed))
    }

    /// Returns whether it rose.
    pub fn raise_emitted(&self, time: Timestamp) -> bool {
        self.emitted.fetch_max(time.millis(), Relaxed) < time.millis()
    }
}

pub struct WeakPartition<P>(Weak<Shared<P>>);

impl<P> WeakPartition<P> {
    pub fn upgrade(&self) -> Option<Partition<P>> {
        self.0.upgrade().map(Partition)
    }

    pub fn is(&self, partition: &Partition<P>) -> bool {
        self.0.as_ptr() == Arc::as_ptr(&partition.0)
    }
}

struct Progress<P> {
    /// The position of the first unsettled record of each batch that has one, by batch number.
    unsettled: BTreeMap<u64, P>,
    /// The end of the latest batch.
    end: Option<P>,
}

impl<P> Partition<P> {
    /// Its `name` must be the same in every run, and is what positions are stored under. Before
    /// making another of the same name, [revoke](Self::revoke) this one.
    pub fn new(name: impl Into<String>) -> Self {
        let (name, start) = (name.into().into(), Timestamp::MIN.millis());
        Self(Arc::new(Shared {
            time: Arc::new(PartitionTime { name, emitted: start.into() }),
            promised: start.into(),
            is_paused: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
            is_revoked: AtomicBool::new(false),
            is_tracked: AtomicBool::new(false),
            busy_batches: AtomicUsize::new(0),
            progress: Mutex::new(Progress { unsettled: BTreeMap::new(), end: None }),
        }))
    }

    /// The name that it was made with.
    pub fn name(&self) -> &str {
        &self.0.time.name
    }

    /// The position of its first record that is not settled, once the spout has begun on it. In a
    /// stateful topology, that is its position in the last completed checkpoint.
    pub fn position(&self) -> Option<P>
    where
        P: Clone,
    {
        let progress = self.0.progress.lock();
        progress.unsettled.values().next().or(progress.end.as_ref()).cloned()
    }

    /// Gives it up to another reader. No more of its records are emitted or replayed, and it is no
    /// longer passed to `commit`.
    ///
    /// In a stateful topology no other task may take it before the next start.
    ///
    /// Tuples in flight still move its position. To spare the next owner repeating them, wait a
    /// while for [`is_quiet`](Self::is_quiet), and then store [`position`](Self::position).
    pub fn revoke(&self) {
        self.0.is_revoked.store(true, SeqCst);
    }

    /// Whether it has been [revoked](Self::revoke).
    #[inline]
    pub fn is_revoked(&self) -> bool {
        self.0.is_revoked.load(Relaxed)
    }

    /// Whether none of its records is in flight, or waiting for a replay.
    pub fn is_quiet(&self) -> bool {
        self.0.busy_batches.load(SeqCst) == 0
    }

    /// Says that no read after the current one gives any of it. It stops holding event time back
    /// once its records have been emitted.
    pub fn end(&self) {
        self.0.has_ended.store(true, Relaxed);
    }

    /// Moves its event time on, as if it had just given a record of this `time`. So none that it
    /// has yet to give may be older than that by more than the spout's `disorder`.
    pub fn advance_time(&self, time: Timestamp) {
        self.0.promised.fetch_max(time.millis(), Relaxed);
    }

    /// The greatest event time that it has emitted, or [been advanced to](Self::advance_time).
    pub fn time(&self) -> Timestamp {
        self.0.time.emitted().max(self.promised())
    }

    /// Whether `read` should leave it for now, as it is far ahead of another in event time.
    pub fn is_paused(&self) -> bool {
        self.0.is_paused.load(Relaxed)
    }

    pub(super) fn set_paused(&self, is_paused: bool) {
        self.0.is_paused.store(is_paused, Relaxed);
    }

    pub(super) fn promised(&self) -> Timestamp {
        Timestamp::from_millis(self.0.promised.load(Relaxed))
    }

    pub(super) fn event_time(&self) -> &Arc<PartitionTime> {
        &self.0.time
    }

    pub(super) fn is_over(&self) -> bool {
        self.0.has_ended.load(Relaxed) || self.is_revoked()
    }

    pub(super) fn downgrade(&self) -> WeakPartition<P> {
        WeakPartition(Arc::downgrade(&self.0))
    }

    /// Notes a batch that spans these positions. An empty one has no `first`.
    pub(super) fn begin(&self, batch: u64, first: Option<P>, end: P) {
        let mut progress = self.0.progress.lock();
        progress.unsettled.extend(first.map(|first| (batch, first)));
        progress.end = Some(end);
    }

    /// Notes the first unsettled record of a batch, or that it has none.
    pub(super) fn advance(&self, batch: u64, first: Option<P>) {
        let unsettled = &mut self.0.progress.lock().unsettled;
        match first {
            Some(first) => unsettled.insert(batch, first),
            None => unsettled.remove(&batch),
        };
    }

    /// In a stateful topology: a completed checkpoint has this position.
    pub(super) fn settle_up_to(&self, position: P) {
        self.0.progress.lock().end = Some(position);
    }

    pub(super) fn add_busy_batch(&self) {
        self.0.busy_batches.fetch_add(1, SeqCst);
    }

    pub(super) fn remove_busy_batch(&self) {
        self.0.busy_batches.fetch_sub(1, SeqCst);
    }

    /// Returns true the first time.
    pub(super) fn start_tracking(&self) -> bool {
        !self.0.is_tracked.swap(true, Relaxed)
    }

    /// Whether the reader and every batch have let it go, so that its position is final.
    pub(super) fn is_last_handle(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl<P> Clone for Partition<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<P> PartialEq for Partition<P> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<P> fmt::Debug for Partition<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Partition").field(&self.name()).finish()
    }
}
