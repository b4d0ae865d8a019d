//! The acks that wait for this process's spout tasks.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{AckBatch, Layout, Signal};

/// By task. Bolts and the tasks of other processes have none.
pub struct Mailboxes(Vec<Option<Mailbox>>);

pub struct Mailbox {
    by_stream: Vec<Mutex<Vec<AckBatch>>>,
    spout: Arc<Signal>,
    is_polled: AtomicBool,
    is_closed: AtomicBool,
}

impl Mailboxes {
    pub fn new(layout: &Layout, spouts: impl Iterator<Item = (TaskId, Arc<Signal>)>) -> Self {
        let mut mailboxes: Vec<_> = layout.all_tasks().map(|_| None).collect();
        for (task, spout) in spouts {
            let by_stream = layout.spec(task).streams.iter().map(|_| Mutex::default()).collect();
            let (is_polled, is_closed) = Default::default();
            mailboxes[Layout::index(task)] =
                Some(Mailbox { by_stream, spout, is_polled, is_closed });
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
        if !self.is_polled.load(SeqCst) {
            self.spout.notify();
        }
    }

    pub fn take(&self, stream: usize) -> Vec<AckBatch> {
        std::mem::take(&mut self.by_stream[stream].lock())
    }

    /// While the spout is sure to look soon anyway, an ack need not wake it.
    pub fn set_polled(&self, is_polled: bool) {
        self.is_polled.store(is_polled, SeqCst);
    }

    /// The spout has ended, so further acks are dropped.
    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }
}
