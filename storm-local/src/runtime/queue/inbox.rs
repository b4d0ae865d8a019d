//! A task's queue.
//!
//! A push always succeeds, since an emit cannot await. The bound comes from the senders: one that
//! finds the queue full takes no more input until it has room. So a queue exceeds its window by at
//! most a few batches per sender.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use storm_core::End;
use storm_core::engine::{Backlog, Batch, Capacity, Nanos, Signal};

use crate::runtime::net::Origin;

/// Follows the data down every forward edge. A task acts on it once it has come from every sender.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub enum Marker {
    /// With the number of its round.
    Flush(u64),
    Finish(End),
}

pub struct Envelope {
    pub batch: Batch,
    pub is_feedback: bool,
    /// Whether it was emitted after a kill's deadline, by `flush` or `finish` or what they caused.
    pub is_late: bool,
    /// The other process that it came from, which is owed credit for it.
    pub origin: Option<Origin>,
}

pub enum Item {
    Envelope(Envelope),
    Marker(Marker),
}

pub enum Taken {
    Item(Item),
    /// Tuples are next, but the task cannot take them now.
    Withheld,
    Nothing,
}

#[derive(Default)]
pub struct Inbox {
    queues: Mutex<Queues>,
    /// Tuples from this process, those being executed too.
    queued: AtomicUsize,
    /// Those from others, which have a window each, so that none can crowd out the rest.
    foreign: AtomicUsize,
    received: AtomicU64,
    window: AtomicUsize,
    cost: AtomicU64,
}

#[derive(Default)]
struct Queues {
    forward: VecDeque<Item>,
    feedback: VecDeque<Item>,
    executing: Option<Backlog>,
    blocked_senders: Vec<Arc<Signal>>,
}

impl Queues {
    fn lane(&mut self, is_feedback: bool) -> &mut VecDeque<Item> {
        if is_feedback { &mut self.feedback } else { &mut self.forward }
    }
}

impl Inbox {
    pub fn capacity(&self) -> Capacity {
        Capacity {
            queued: self.queued.load(Relaxed),
            window: self.window.load(Relaxed),
            cost: self.cost.load(Relaxed),
        }
    }

    /// From every sender.
    pub fn queued(&self) -> usize {
        self.queued.load(Relaxed) + self.foreign.load(Relaxed)
    }

    /// In all its life.
    pub fn received(&self) -> u64 {
        self.received.load(Relaxed)
    }

    /// For a remote task: counts tuples that are on their way, and returns how many were already.
    pub fn lend(&self, tuples: usize) -> usize {
        self.queued.fetch_add(tuples, Relaxed)
    }

    /// For a remote task: no credit will come for those.
    pub fn forgive(&self) {
        self.queued.store(0, Relaxed);
    }

    fn count_of(&self, origin: Option<Origin>) -> &AtomicUsize {
        if origin.is_some() { &self.foreign } else { &self.queued }
    }

    pub fn set_pace(&self, window: usize, cost: Nanos) {
        self.window.store(window, Relaxed);
        self.cost.store(cost, Relaxed);
    }

    pub fn push(&self, item: Item) {
        let mut queues = self.queues.lock();
        let mut is_feedback = false;
        if let Item::Envelope(parcel) = &item {
            self.count_of(parcel.origin).fetch_add(parcel.batch.remaining(), Relaxed);
            self.received.fetch_add(parcel.batch.remaining() as u64, Relaxed);
            is_feedback = parcel.is_feedback;
        }
        queues.lane(is_feedback).push_back(item);
    }

    /// Takes the next item, feedback first. A parcel must be given to [`done`](Self::done).
    pub fn take(&self, takes_tuples: bool) -> Taken {
        let mut queues = self.queues.lock();
        let has_feedback = !queues.feedback.is_empty();
        let lane = queues.lane(has_feedback);
        if !takes_tuples && matches!(lane.front(), Some(Item::Envelope(_))) {
            return Taken::Withheld;
        }
        let Some(item) = lane.pop_front() else { return Taken::Nothing };
        if let Item::Envelope(parcel) = &item {
            queues.executing = Some(parcel.batch.backlog());
        }
        Taken::Item(item)
    }

    /// Accounts for tuples that are dealt with, and puts back the rest of their parcel.
    pub fn done(&self, origin: Option<Origin>, tuples: usize, rest: Option<Envelope>) {
        let mut queues = self.queues.lock();
        let executed = queues.executing.take();
        if let Some(rest) = rest {
            queues.lane(rest.is_feedback).push_front(Item::Envelope(rest));
        }
        self.count_of(origin).fetch_sub(tuples, Relaxed);
        // Senders wake at half empty, so that each wake lets them send several batches.
        let has_room = self.queued.load(Relaxed) <= self.window.load(Relaxed) / 2;
        let senders =
            if has_room { std::mem::take(&mut queues.blocked_senders) } else { Vec::new() };
        drop((queues, executed));
        senders.iter().for_each(|sender| sender.notify());
    }

    /// If the queue is full, returns `true` and wakes the sender once it has room.
    pub fn await_room(&self, sender: &Arc<Signal>) -> bool {
        let is_full = || self.queued.load(Relaxed) >= self.window.load(Relaxed);
        if !is_full() {
            return false;
        }
        let mut queues = self.queues.lock();
        if !queues.blocked_senders.iter().any(|known| Arc::ptr_eq(known, sender)) {
            queues.blocked_senders.push(sender.clone());
        }
        is_full()
    }

    /// The trees of all the tuples that are waiting here.
    pub fn backlogs(&self) -> Vec<Backlog> {
        let queues = self.queues.lock();
        let backlogs =
            queues.forward.iter().chain(&queues.feedback).filter_map(|item| match item {
                Item::Envelope(parcel) => Some(parcel.batch.backlog()),
                Item::Marker(_) => None,
            });
        backlogs.chain(queues.executing.clone()).collect()
    }
}
