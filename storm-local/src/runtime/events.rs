//! How news reaches the supervisor, and the threads that wait on a handle.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use storm_core::engine::Nanos;
use tokio::sync::mpsc;

use super::marker::Marker;
use crate::RunError;

pub enum Event {
    /// A task has been through `open` or `prepare`.
    Started,
    /// A spout task will emit nothing new.
    InputEnded,
    /// The last tree of such a spout task has settled.
    SpoutQuiet,
    /// A bolt task has had work since it last flushed.
    FlushWanted,
    /// A task has acted on a marker. It is quiet if it had nothing left to do.
    Passed {
        marker: Marker,
        is_quiet: bool,
    },
    /// Only wakes the supervisor, which looks for itself at what has changed.
    Changed,
    Kill {
        deadline: Nanos,
    },
    Abort(RunError),
}

pub type EventReceiver = mpsc::UnboundedReceiver<Event>;

pub struct Events {
    supervisor: mpsc::UnboundedSender<Event>,
    has_peers: bool,
    lock: Mutex<()>,
    changed: Condvar,
}

impl Events {
    pub fn new(has_peers: bool) -> (Self, EventReceiver) {
        let (supervisor, receiver) = mpsc::unbounded_channel();
        (Self { supervisor, has_peers, lock: Mutex::new(()), changed: Condvar::new() }, receiver)
    }

    pub fn send(&self, event: Event) {
        // This fails only once the supervisor has gone, when there is nothing left to decide.
        drop(self.supervisor.send(event));
    }

    /// Has the threads in [`block_until`](Self::block_until) look again. If there are other workers,
    /// the supervisor looks too, since it may have something new to tell them.
    pub fn announce_change(&self) {
        drop(self.lock.lock());
        self.changed.notify_all();
        if self.has_peers {
            self.send(Event::Changed);
        }
    }

    pub fn block_until(&self, timeout: Duration, mut is_done: impl FnMut() -> bool) {
        self.changed.wait_while_for(&mut self.lock.lock(), |()| !is_done(), timeout);
    }
}
