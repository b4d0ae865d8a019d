//! How full a task's queue is, as this process's senders see it.
//!
//! A push always succeeds, since an emit cannot await. The bound comes from the senders: one that
//! finds the queue full takes no more input until it has room. So a queue exceeds its limit by at
//! most a few batches per sender.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use storm_core::engine::{Capacity, Nanos, Signal};

#[derive(Default)]
pub struct Occupancy {
    /// Tuples that this process has sent, and the task has not finished with.
    queued: AtomicUsize,
    limit: AtomicUsize,
    cost: AtomicU64,
    blocked_senders: Mutex<Vec<Arc<Signal>>>,
    /// Saves taking that lock for every batch.
    has_blocked_senders: AtomicBool,
}

impl Occupancy {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.into(), ..Self::default() }
    }

    pub fn capacity(&self) -> Capacity {
        Capacity { queued: self.queued(), window: self.limit(), cost: self.cost.load(Relaxed) }
    }

    pub fn queued(&self) -> usize {
        self.queued.load(SeqCst)
    }

    /// How many tuples make it full.
    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    /// `cost` is the task's time per tuple. Senders learn of both at the next `remove`.
    pub fn set_limit(&self, limit: usize, cost: Nanos) {
        self.limit.store(limit, Relaxed);
        self.cost.store(cost, Relaxed);
    }

    /// Returns how many were queued before.
    pub fn add(&self, tuples: usize) -> usize {
        self.queued.fetch_add(tuples, Relaxed)
    }

    pub fn remove(&self, tuples: usize) {
        let queued = self.queued.fetch_sub(tuples, SeqCst) - tuples;
        // Senders wake at half empty, so that each wake lets them send several batches.
        if queued <= self.limit() / 2 && self.has_blocked_senders.load(SeqCst) {
            let mut blocked = self.blocked_senders.lock();
            self.has_blocked_senders.store(false, SeqCst);
            let senders = std::mem::take(&mut *blocked);
            drop(blocked);
            senders.iter().for_each(|sender| sender.notify());
        }
    }

    /// If the queue is full, returns `true` and wakes the sender once it has room.
    pub fn await_room(&self, sender: &Arc<Signal>) -> bool {
        if !self.is_full() {
            return false;
        }
        let mut blocked = self.blocked_senders.lock();
        if !blocked.iter().any(|known| Arc::ptr_eq(known, sender)) {
            blocked.push(sender.clone());
        }
        // Either `remove` sees this flag, or the second look sees what it has removed.
        self.has_blocked_senders.store(true, SeqCst);
        self.is_full()
    }

    fn is_full(&self) -> bool {
        self.queued() >= self.limit()
    }
}
