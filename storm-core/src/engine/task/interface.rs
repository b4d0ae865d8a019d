//! How a runtime drives a task of any type. Errors go to the task's host, unless they are returned.

use std::any::Any;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use crate::checkpoint::lookup::Found;
use crate::checkpoint::snapshot::Snapshot;
use crate::engine::exchange::batch::Batch;
use crate::engine::exchange::group::Unsent;
use crate::engine::lineage::claims::Claims;
use crate::time::Nanos;
use crate::watermark::{Activity, Watermark};
use crate::{End, Failure, Fault, Next};

/// A task that has yet to be started.
pub enum Task {
    Spout(Box<dyn SpoutTask>),
    Bolt(Box<dyn BoltTask>),
}

/// The sending side of a spout or bolt task.
pub trait Sender: Send {
    /// Shares channels with the tasks of its component that join this group, or with none.
    fn join(&mut self, group: Option<usize>);
    /// Moves its emits and acks into its channels, and says whether any of them wait there.
    fn route(&mut self) -> Option<Unsent>;
    /// Sends every tuple and ack that is waiting for its batch to fill.
    fn flush(&mut self);
    /// The calls of this turn may be long, so its emits should not wait for it to return.
    fn hurry(&mut self);
    /// Whether a full queue stands in its way. If so, the task is woken when that changes.
    fn is_blocked(&mut self) -> bool;
    /// If watermarks pass through it: what holds for all that it has yet to emit.
    fn watermark(&mut self) -> Watermark;
    /// For a harness: a bolt's state of this name, or a spout's position unless a call has it.
    fn parameter(&mut self, name: &str) -> Option<&mut dyn Any>;
}

/// A task's part in the checkpoints of a stateful topology.
pub trait Saves: Sender {
    /// In place of `start`: builds the instance and restores its state, but does not open or prepare
    /// it. Returns what a start would change.
    fn rehearse(&mut self) -> Result<Vec<String>, Fault>;
    /// Begins to save, unless the task is not ready to. What it has emitted so far is before the barrier.
    fn begin_saving(&mut self) -> bool;
    /// Does a slice of the work, and with the last returns the snapshots. No other call may come
    /// between the slices.
    fn go_on_saving(&mut self) -> Option<Vec<Snapshot>>;
    /// That checkpoint is complete. Returns `false` if the task cannot be told yet.
    fn commit(&mut self) -> bool;
}

/// Nothing but `join`, `claims` and `cleanup` may be called unless `start` has succeeded.
pub trait BoltTask: Saves {
    fn claims(&self) -> &Arc<Claims>;
    /// Builds and prepares the instance, and ends with whether that worked. While it is pending, it
    /// is called again on each wake.
    fn start(&mut self) -> Poll<bool>;
    fn tick_period(&self) -> Option<Duration>;
    /// This holds for the input that follows, from all its senders together.
    fn advance(&mut self, watermark: Watermark);
    /// In a stateful topology: does some of the retries, expiries and timers that are due.
    fn catch_up(&mut self, fires_clock_timers: bool) -> CaughtUp;
    /// What the state at this position has for an encoded key. `None` if a call has failed that cannot be
    /// undone.
    fn look_up(&mut self, state: usize, key: &[u8]) -> Option<Result<Found, Fault>>;
    /// Executes up to `budget` of the batch's tuples, and at least one.
    fn execute(&mut self, batch: &mut Batch, budget: usize) -> Executed;
    /// Fails the batch's next tuple without executing it or, given no fault, loses it.
    fn sabotage(&mut self, batch: &mut Batch, fault: Option<Fault>);
    /// Drops the rest of a batch because the run is ending.
    fn discard(&mut self, batch: Batch);
    /// Advances the async calls, and collects the verdicts on hand-settled tuples.
    fn poll(&mut self) -> Calls;
    /// Whether a queue that it sends to is so far past full that even its ticks must wait.
    fn has_flooded(&self) -> bool;
    fn cancel_calls(&mut self);
    fn tick(&mut self);
    /// Calls the bolt's `flush`. It needs no async call to be in flight, as does `finish`.
    fn flush_held(&mut self) -> Result<(), Fault>;
    /// State *is used up* by a `finish` that changes it, as by draining. Then what that emits will not
    /// come again, so the bolt's state and all downstream must be saved. Takes whether that has happened
    /// upstream, and returns whether it has there or here.
    fn finish(&mut self, end: End, is_used_up: bool) -> bool;
    /// Cleans up and drops the instance.
    fn cleanup(&mut self);
}

/// What one turn of `execute` did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Executed {
    pub tuples: usize,
    /// How many of them were acked automatically.
    pub acked: usize,
}

/// What one turn of `catch_up` came to.
pub struct CaughtUp {
    /// When it next has something to do.
    pub next: Nanos,
    pub has_called: bool,
}

/// The state of a bolt's async calls, and of all else that its input or its markers must wait for.
#[derive(Clone, Copy, Debug)]
pub struct Calls {
    /// How many more may start.
    pub room: usize,
    pub in_flight: usize,
    /// How many have just ended, and the time that they took in all.
    pub ended: usize,
    pub took: Nanos,
    /// Whether a tick that had waited for them has just run.
    pub has_ticked: bool,
}

impl Calls {
    pub const NONE: Self =
        Self { room: usize::MAX, in_flight: 0, ended: 0, took: 0, has_ticked: false };
}

/// Nothing but `join` and `close` may be called unless `start` has succeeded. While an async call
/// has the spout, `set_active` must wait, and `notify` can tell it nothing.
pub trait SpoutTask: Saves {
    /// Builds and opens the instance, and ends with whether that worked. While it is pending, it is
    /// called again on each wake.
    fn start(&mut self) -> Poll<bool>;
    fn limits_retries(&self) -> bool;
    fn is_retrying(&self) -> bool;
    fn set_active(&mut self, active: bool);
    /// Says whether it holds time back. A spout that makes its own watermarks decides when it is idle.
    fn set_activity(&mut self, activity: Activity);
    /// Makes up to `budget` calls of `next_tuple`, besides advancing an async one.
    fn ask(&mut self, budget: usize) -> Asked;
    /// Whether an async call has the spout.
    fn is_lent(&self) -> bool;
    /// Drops the async call, if there is one.
    fn recall(&mut self);
    /// Applies the acks, expires trees, and calls `ack`. It calls `fail` too, if told to.
    fn notify(&mut self, tells_failures: bool) -> Notified;
    /// Whether it has acks that the spout has yet to be told, and that nothing will announce.
    fn has_untold_acks(&mut self) -> bool;
    fn untold_failures(&self) -> usize;
    /// How many ids the spout has yet to get back.
    fn pending(&mut self) -> usize;
    /// Whether it is below `max_pending`.
    fn has_room(&mut self) -> bool;
    /// Fails every pending tree, and discards all further emits.
    fn abandon(&mut self);
    /// Closes and drops the instance.
    fn close(&mut self);
}

/// What one turn of `next_tuple` did.
pub struct Asked {
    pub calls: usize,
    /// The last call's answer, or `None` if an async call is waiting.
    pub answer: Option<Result<Next, Fault>>,
}

/// What a spout has just been told.
#[derive(Default)]
pub struct Notified {
    pub acked: usize,
    pub failed: usize,
    /// How many failures were not transient, and the last of them.
    pub lasting: Option<(usize, Failure)>,
}
