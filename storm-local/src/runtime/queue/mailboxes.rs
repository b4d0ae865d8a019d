//! The acks that wait for this process's spout tasks.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{AckBatch, Layout, Signal};

/// By task. Bolts and the tasks of other processes have none.
pub struct Mailboxes(Vec<Option<Mailbox>>);

pub struct Mailbox {
    by_stream: Vec<Mutex<Vec<AckBatch>>>,
    spout: Arc<Signal>,
    is_closed: AtomicBool,
}

impl Mailboxes {
    pub fn new(layout: &Layout, spouts: impl Iterator<Item = (TaskId, Arc<Signal>)>) -> Self {
        let mut mailboxes: Vec<_> = layout.all_tasks().map(|_| None).collect();
        for (task, spout) in spouts {
            let by_stream = layout.spec(task).streams.iter().map(|_| Mutex::default()).collect();
            mailboxes[Layout::index(task)] =
                Some(Mailbox { by_stream, spout, is_closed: false.into() });
        }
        Self(mailboxes)
    }

    pub fn of(&self, spout: TaskId) -> &Mailbox {
        self.0[Layout::index(spout)].as_ref().expect("a spout task of this process")
    }
}

impl Mailbox {
    pub fn push(&self, stream: usize, acks: AckBatch) {
        if self.is_closed.load(Relaxed) {
            return;
        }
        self.by_stream[stream].lock().push(acks);
        self.spout.notify();
    }

    pub fn take(&self, stream: usize) -> Vec<AckBatch> {
        std::mem::take(&mut self.by_stream[stream].lock())
    }

    /// The spout has ended, so further acks are dropped.
    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }
}
