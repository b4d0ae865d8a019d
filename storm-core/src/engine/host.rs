use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{AckBatch, Batch, Nanos, Root, Signal};
use crate::{Fault, TaskId, catch_panic};

/// What a runtime provides to one task.
pub trait Host: Send + Sync + 'static {
    fn now(&self) -> Nanos;
    /// The clock of message timeouts, in units of [`Layout::beat`](super::Layout::beat). It stands
    /// still while the process is suspended.
    fn beat(&self) -> u64;
    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()>;
    fn is_simulated(&self) -> bool;
    fn signal(&self) -> &Arc<Signal>;

    /// Queues a batch. A full queue accepts it too, and interrupts this task.
    fn send(&self, to: TaskId, batch: Batch);
    fn capacity(&self, of: TaskId) -> Capacity;
    /// Asks to be woken when a full queue has room. Returns `false` if it has room already.
    fn await_room(&self, of: TaskId) -> bool;
    /// Whether the task shares this one's thread.
    fn is_near(&self, task: TaskId) -> bool;
    /// Asks to send `near` some tuples that were dealt to `far`.
    fn divert(&self, far: TaskId, near: TaskId, tuples: usize) -> bool;

    fn post(&self, ledger: usize, mail: AckBatch);
    /// Takes what has been posted to the ledger of one of this spout's streams.
    fn collect_mail(&self, stream: usize) -> Vec<AckBatch>;
    /// For each of this spout's trees, the bolt that is holding it up, where that is known.
    fn holders(&self, roots: &[Root]) -> Vec<Option<Arc<str>>>;
    /// Whether a tuple of one of this spout's trees is waiting for a bolt.
    fn has_queued_tuples(&self) -> bool;
    /// What may have kept this spout's tuples from another worker, within the last timeout.
    fn outage(&self) -> Option<Fault>;
    /// The current call is long, but not stuck.
    fn still_working(&self);

    /// Logs and counts an error that the run survives.
    fn report(&self, method: &'static str, fault: &Fault);
    /// Logs something that is not this task's own error.
    fn warn(&self, message: String);
    /// Ends the run.
    fn abort(&self, method: &'static str, fault: Fault);
}

/// The state of a task's queue.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub queued: usize,
    /// How many tuples make it full.
    pub window: usize,
    /// The task's time per tuple; zero until that is known.
    pub cost: Nanos,
}

/// The sending side of a spout or bolt task.
pub trait Sender: Send {
    /// Sends every tuple and ack that is waiting for its batch to fill.
    fn send_all(&mut self);
    /// The next call may be long, so its emits should not wait for it to return.
    fn hurry(&mut self);
    /// Whether a full queue stands in its way. If so, the task is woken when that changes.
    fn is_blocked(&mut self) -> bool;
}

impl crate::Context {
    /// Calls user code whose failure ends the run.
    pub(crate) fn must<R>(
        &self,
        method: &'static str,
        call: impl FnOnce() -> Result<R, Fault>,
    ) -> Option<R> {
        catch_panic(call).map_err(|fault| self.host().abort(method, fault)).ok()
    }
}
