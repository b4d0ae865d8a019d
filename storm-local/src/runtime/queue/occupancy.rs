//! How full a task's queue is, as this process's senders see it.
//!
//! A push always succeeds, since an emit cannot await. The bound comes from the senders: one that
//! finds the queue full takes no more input until it has room. So a queue exceeds its limit by at
//! most a few batches per sender.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Layout, Nanos, QueueState, Signal};

use super::cost::first_limit;
use super::volume::Volume;

/// A bolt's tasks divide this many bytes among their queues, within the bounds for one task.
const BYTES_PER_BOLT: usize = 32 << 20;
const BYTES_PER_TASK: (usize, usize) = (1 << 20, 16 << 20);
/// However large they are, one tuple may wait while another is executed.
const LEAST_TUPLES: usize = 2;
/// A queue is flooded once it is overfilled by its capacity, and by at least this.
const LEAST_OVERSHOOT: usize = 4_096;

pub struct Occupancy {
    /// What this process has sent, and the task has not finished with.
    tuples: AtomicUsize,
    bytes: AtomicUsize,
    limit: AtomicUsize,
    byte_limit: usize,
    overshoot: usize,
    cost: AtomicU64,
    blocked_senders: Mutex<Vec<Arc<Signal>>>,
    /// Saves taking that lock for every batch.
    has_blocked_senders: AtomicBool,
}

impl Occupancy {
    pub fn new(layout: &Layout, task: TaskId) -> Self {
        let share = BYTES_PER_BOLT / layout.spec(task).options.task_count();
        Self {
            tuples: 0.into(),
            bytes: 0.into(),
            limit: first_limit(layout, task).into(),
            byte_limit: share.clamp(BYTES_PER_TASK.0, BYTES_PER_TASK.1),
            overshoot: layout.queue_capacity(task).max(LEAST_OVERSHOOT),
            cost: 0.into(),
            blocked_senders: Mutex::default(),
            has_blocked_senders: false.into(),
        }
    }

    pub fn state(&self) -> QueueState {
        let (queued, limit) = (self.queued(), self.limit());
        let bytes = self.bytes_beside(queued);
        QueueState {
            room: if bytes < self.byte_limit { limit.saturating_sub(queued) } else { 0 },
            limit,
            is_flooded: queued.saturating_sub(limit) >= self.overshoot
                || bytes >= 2 * self.byte_limit,
            cost: self.cost.load(Relaxed),
        }
    }

    /// In tuples.
    pub fn queued(&self) -> usize {
        self.tuples.load(SeqCst)
    }

    /// How many tuples make it full, unless they are large.
    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    /// `cost` is the task's time per tuple. Senders learn of both at the next `remove`.
    pub fn set_limit(&self, limit: usize, cost: Nanos) {
        self.limit.store(limit, Relaxed);
        self.cost.store(cost, Relaxed);
    }

    /// Returns how many tuples were queued before.
    pub fn add(&self, volume: Volume) -> usize {
        self.bytes.fetch_add(volume.bytes, Relaxed);
        self.tuples.fetch_add(volume.tuples, Relaxed)
    }

    pub fn remove(&self, volume: Volume) {
        self.bytes.fetch_sub(volume.bytes, SeqCst);
        let queued = self.tuples.fetch_sub(volume.tuples, SeqCst) - volume.tuples;
        // Senders wake at half empty, so that each wake lets them send several batches.
        if self.has_blocked_senders.load(SeqCst)
            && queued <= self.limit() / 2
            && self.bytes_beside(queued) <= self.byte_limit / 2
        {
            let mut blocked = self.blocked_senders.lock();
            self.has_blocked_senders.store(false, SeqCst);
            let senders = std::mem::take(&mut *blocked);
            drop(blocked);
            senders.iter().for_each(|sender| sender.notify());
        }
    }

    /// If the queue is full, returns `true` and wakes the sender once it has room.
    pub fn wake_on_room(&self, sender: &Arc<Signal>) -> bool {
        if self.state().room > 0 {
            return false;
        }
        let mut blocked = self.blocked_senders.lock();
        if !blocked.iter().any(|known| Arc::ptr_eq(known, sender)) {
            blocked.push(sender.clone());
        }
        // Either `remove` sees this flag, or the second look sees what it has removed.
        self.has_blocked_senders.store(true, SeqCst);
        self.state().room == 0
    }

    /// The bytes that count against the limit, when so many tuples are queued.
    fn bytes_beside(&self, queued: usize) -> usize {
        if queued < LEAST_TUPLES { 0 } else { self.bytes.load(SeqCst) }
    }
}
