//! What a connector implements.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use storm_core::topology::Recovery;
use storm_core::{Fault, Tuple};

use super::context::ReaderContext;
use super::partition::Partition;

/// The type of a [`Reader`]'s positions.
pub type PositionOf<R> = <<R as Reader>::Records as Records>::Position;

/// One task's connection to a source. [`ReaderSpout`](super::ReaderSpout) makes a spout of it.
///
/// The calls never overlap, and come in this order:
///
/// 1. `open`; `seek` for each position of the checkpoint, if there is one; `committed`; and `seek`
///    for each other position that this gave.
/// 2. `read`, or `idle` while no records are wanted. Each commit period, `commit` and `lag`.
/// 3. A last `commit`, and `close`.
///
/// In step 2, a [transient](Fault::transient) error is an outage: it is reported, and the call is
/// made again after a growing pause, for as long as it takes. Any other error or panic ends the run.
#[allow(unused_variables)]
pub trait Reader: Send + Sized + 'static {
    /// What it is opened from, such as an address. Each task has a clone.
    type Settings: Clone + Send + 'static;
    /// What one read gives.
    type Records: Records;

    /// Whether `read` and `commit` may wait. If so they have a thread of their own, except in a
    /// simulation. If not they run on the task, and nothing is read ahead.
    const BLOCKS: bool = true;

    /// Whether its task must run on the tokio pool, so that a reader that does not block can poll
    /// sockets and timers.
    fn needs_pool(settings: &Self::Settings) -> bool {
        false
    }

    /// What it does in a stateful topology. By default it does not rewind.
    ///
    /// Set `rewinds` if `seek` to any position that its records gave leads to the same records
    /// again, whatever the number of tasks. Each partition must then stay with one task for the
    /// whole run. Set `remembers_place` if it restarts [`FromCommit`](Restart::FromCommit).
    fn recovery(settings: &Self::Settings) -> Recovery {
        Recovery::default()
    }

    /// Connects. A task takes its share of the source by `ctx.task_index()` and `ctx.task_count()`.
    ///
    /// # Errors
    /// Any error ends the run.
    fn open(settings: &Self::Settings, ctx: &ReaderContext) -> Result<Self, Fault>;

    /// Where the next run would start. That decides what a kill must finish.
    fn restart(&self) -> Restart;

    /// What earlier runs committed, by the name of the partition.
    ///
    /// A checkpoint's position overrides any of these, and the first checkpoint keeps the others.
    /// So a reader that starts at a moving place, such as the latest record, should give that too.
    fn committed(&mut self) -> Result<Vec<(String, PositionOf<Self>)>, Fault> {
        Ok(Vec::new())
    }

    /// Has the partition of this name start at `position`. It comes before the first `read`, and
    /// may name a partition that has yet to appear, that has gone, or that is another task's.
    fn seek(&mut self, partition: &str, position: PositionOf<Self>) -> Result<(), Fault> {
        Err(Fault::new(format_args!("its reader has no `seek`, to resume `{partition}` with")))
    }

    /// The next records of any one partition. Commits wait for it, so a reader that commits should
    /// return within about 100 ms.
    fn read(&mut self, ctx: &ReaderContext) -> Result<Polled<Self::Records>, Fault>;

    /// The partitions that the task has gained since this was last asked, which is after each read.
    /// Each holds event time back from then on, even if it gives nothing, until it
    /// [ends](Partition::end).
    ///
    /// `None` says that it does not know. A partition then counts from its first record, and the
    /// task holds time back until there is one.
    fn assigned(&mut self) -> Option<Vec<Partition<PositionOf<Self>>>> {
        None
    }

    /// Whether the source may have records of this partition that `read` has yet to give. If so it is
    /// not idle, and those far ahead of it are [paused](Partition::is_paused). It is asked often, so
    /// it must not wait. `None` is no news. If it never has any, a [`Polled::Wait`] stands for `false`.
    fn has_more(&mut self, partition: &Partition<PositionOf<Self>>) -> Option<bool> {
        None
    }

    /// Whether `read` has yet to give some of what the source had at the start, for a spout that is
    /// [read first](storm_core::topology::Options::read_first()). It is asked after each read, until
    /// the answer is no. With `None`, the backlog ends at the first [`Polled::Wait`].
    fn has_backlog(&mut self) -> Option<bool> {
        None
    }

    /// Keeps the connection alive while the topology is slow or deactivated, or after the end. It
    /// is called every 100 ms in place of `read`; without a thread, only once, at deactivation.
    fn idle(&mut self, ctx: &ReaderContext) -> Result<(), Fault> {
        Ok(())
    }

    /// For a reader that does not block, reads ahead by itself, and restarts
    /// [`FromUnread`](Restart::FromUnread). A kill calls this in place of `read`, for the records
    /// that it has already taken from its source.
    fn drain(&mut self, ctx: &ReaderContext) -> Result<Polled<Self::Records>, Fault> {
        Ok(Polled::End)
    }

    /// Stores the positions that have moved since the last commit. Every record before them has
    /// been settled. Only a reader that restarts [`FromCommit`](Restart::FromCommit) is called.
    fn commit(
        &mut self,
        positions: &[(Partition<PositionOf<Self>>, PositionOf<Self>)],
        ctx: &ReaderContext,
    ) -> Result<(), Fault> {
        Ok(())
    }

    /// How far the task is behind its source, in the source's own unit, for the gauge `lag`.
    fn lag(&mut self, ctx: &ReaderContext) -> Option<u64> {
        None
    }

    /// Runs last, however the run ends, unless step 1 failed.
    fn close(self, ctx: &ReaderContext) -> Result<(), Fault> {
        Ok(())
    }
}

/// Consecutive records of one partition, as the source gave them.
///
/// They are kept until the last of them is settled, so about 64 KB is a good size. All these methods
/// run on the spout's task, and must not block.
#[allow(unused_variables)]
pub trait Records: Send + 'static {
    /// What the spout emits.
    type Tuple: Tuple;
    /// What a [`DeadLetter`](crate::DeadLetter) holds of a record: where it was, and its raw bytes.
    type Letter: Tuple;
    /// A place in a partition, from which reading can go on. Checkpoints keep it as JSON.
    type Position: Clone + PartialEq + Serialize + DeserializeOwned + Send + 'static;

    /// How many there are. With none, they only move the partition's position.
    fn count(&self) -> usize;

    /// About how much memory they take.
    fn bytes(&self) -> usize;

    /// The tuple of a record, for its first try and for each replay. `None` skips the record.
    ///
    /// # Errors
    /// An error or a panic makes it a dead letter. The error should name the record and the cause.
    fn decode(&mut self, index: usize) -> Result<Option<Self::Tuple>, Fault>;

    /// The content of a record's dead letter.
    fn letter(&mut self, index: usize) -> Self::Letter;

    /// Where to start so as to read this record next. For `count()`, that is after the last.
    /// It may be asked for each record, so it should be cheap.
    fn position(&self, index: usize) -> Self::Position;

    /// Whether this position says that its partition has gone for good, so that checkpoints can
    /// forget it.
    fn is_gone(position: &Self::Position) -> bool {
        false
    }

    /// Names a record in errors, as in "line 7 of `app.log`".
    fn describe(&self, index: usize) -> Option<String> {
        None
    }

    /// The record was skipped, or its tuple or dead letter has been processed. Nothing more is asked
    /// about it. This is for a source that is told of each record, and not of positions.
    ///
    /// In a stateful topology it is called once a completed checkpoint covers the record, but not
    /// for a reader that rewinds, or restarts [`FromStart`](Restart::FromStart).
    fn settle(&mut self, index: usize) {}

    /// As `decode`, when there can be no replay.
    #[doc(hidden)]
    #[inline(always)]
    fn decode_once(&mut self, index: usize) -> Result<Option<Self::Tuple>, Fault> {
        self.decode(index)
    }

    /// Whether `settle` is worth keeping them for.
    #[doc(hidden)]
    fn needs_settling(&self) -> bool {
        true
    }
}

/// The outcome of a [read](Reader::read).
pub enum Polled<B: Records> {
    /// The next records of this partition.
    Records(Partition<B::Position>, B),
    /// There are none now. It is asked again after this long, which may be zero if it has waited
    /// already. A reader that does not block is also asked after a wake of `ctx.waker()`.
    Wait(Duration),
    /// There will be no more.
    End,
}

/// Where the next run of a [`Reader`] would start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restart {
    /// At the first record that was not settled. A kill may leave any record to that run.
    FromCommit,
    /// At the start. A kill is an error if it leaves a record that was emitted unprocessed.
    FromStart,
    /// After all that this run has read, as in a queue. A kill processes what was read ahead too,
    /// and is an error if it leaves any of that.
    FromUnread,
}
