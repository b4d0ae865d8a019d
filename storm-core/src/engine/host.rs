//! What a runtime provides to one task.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use storm_acker::Root;

use super::exchange::batch::Batch;
use super::lineage::acks::AckBatch;
use super::signal::Signal;
use crate::checkpoint::snapshot::Restore;
use crate::time::Nanos;
use crate::{Fault, TaskId, Timestamp};

/// One task's services.
pub struct Host {
    pub signal: Arc<Signal>,
    pub clock: Arc<dyn Clock>,
    pub queues: Arc<dyn Queues>,
    pub mailboxes: Arc<dyn Mailboxes>,
    pub timeouts: Arc<dyn Timeouts>,
    pub checkpoints: Arc<dyn Checkpoints>,
    pub errors: Arc<dyn Errors>,
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Nanos;
    /// Quicker to read than the time, but good only for timing a call.
    fn stopwatch(&self) -> Nanos;
    fn timestamp(&self) -> Timestamp;
    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()>;
    fn is_simulated(&self) -> bool;
}

/// The queues of the tasks that this one sends to.
pub trait Queues: Send + Sync {
    /// Queues a batch, even if the queue is full, and returns the queue's state after that.
    fn send(&self, to: TaskId, batch: Batch) -> QueueState;
    fn state(&self, of: TaskId) -> QueueState;
    /// Asks to be woken when a full queue has room. Returns `false` if it has room already.
    fn wake_on_room(&self, of: TaskId) -> bool;
    /// Blocks until the queue has room, if this task's thread may block.
    fn wait_for_room(&self, of: TaskId);
    fn locality(&self, of: TaskId) -> Locality;
}

/// Where a target runs, as far as that matters to a sender that has a choice of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Locality {
    /// On the sender's thread.
    Near,
    /// On the shared thread of another core.
    Far,
    /// It shares no thread here, or its bolt has too little traffic for its place to matter.
    Moot,
}

#[derive(Clone, Copy, Debug)]
pub struct QueueState {
    /// How many more tuples it wants. At zero it is full.
    pub room: usize,
    /// How many tuples make it full.
    pub limit: usize,
    /// It is so far past full that its senders must not finish their calls first.
    pub is_flooded: bool,
    /// The task's time per tuple; zero until that is known.
    pub cost: Nanos,
}

/// The ledgers' incoming acks.
pub trait Mailboxes: Send + Sync {
    fn post(&self, ledger: usize, acks: AckBatch);
    fn collect(&self, ledger: usize) -> Vec<AckBatch>;
}

/// The clock of message timeouts, and what is known of their causes.
pub trait Timeouts: Send + Sync {
    /// How many periods of `Layout::timeout_tick` have passed while the process was running.
    fn ticks(&self) -> u64;
    /// The current call is long, but not stuck.
    fn still_working(&self);
    /// For each of this spout's trees, the bolt that is holding it up, where that is known.
    fn holders(&self, roots: &[Root]) -> Vec<Option<Arc<str>>>;
    /// Whether a tuple of one of this spout's trees is waiting for a bolt.
    fn has_queued_tuples(&self) -> bool;
    /// What may have kept this spout's tuples from another worker, within the last timeout.
    fn outage(&self) -> Option<Fault>;
}

pub trait Checkpoints: Send + Sync {
    /// What the task starts from. It is given once, so that its memory can be freed.
    fn take_restore(&self) -> Restore;
    /// Whether this bolt has had to [roll back](Self::roll_back) before.
    fn has_rolled_back(&self) -> bool;
    /// Asks for the next to begin as soon as it can.
    fn request(&self);
    /// This spout task has emitted all that its source had at the start.
    fn end_backlog(&self);
    /// Takes every task back to the last checkpoint, after which this bolt keeps copies.
    fn roll_back(&self);
}

pub trait Errors: Send + Sync {
    /// Logs and counts an error that the run survives.
    fn report(&self, method: &'static str, fault: &Fault);
    /// Logs something that is not this task's own error.
    fn warn(&self, message: String);
    /// Ends the run.
    fn abort(&self, method: &'static str, fault: Fault);
}
