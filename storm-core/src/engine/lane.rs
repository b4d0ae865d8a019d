use super::batch::Batch;
use super::pile::Pile;
use super::{Capacity, Host};
use crate::{Context, Fault, TaskId, Tuple};

/// The most that a batch waits for. Each batch may cost a thread switch of a few microseconds, which
/// at this size is small beside even the cheapest bolt.
const BATCH_BYTES: usize = 128 * 1_024;
/// A full queue holds several batches, so that its sender and receiver overlap.
const BATCHES_PER_WINDOW: usize = 8;

/// The tuples that are gathering for one target task.
pub struct Lane<T> {
    pub pile: Pile<T>,
    pub end: LaneEnd,
}

/// The part of a lane that does not depend on the tuple type.
pub struct LaneEnd {
    pub task: TaskId,
    edge: usize,
    crosses_workers: bool,
    is_bounded: bool,
    /// Whether it has sent a batch since its queue was last seen to have room.
    may_be_full: bool,
    pub batch_size: usize,
    /// The tuples and runs of the last batch.
    pub last_size: (usize, usize),
    /// How many of the waiting tuples have been counted as transferred.
    pub counted: usize,
}

impl LaneEnd {
    pub fn new(ctx: &Context, edge: usize, task: TaskId) -> Self {
        Self {
            task,
            edge,
            crosses_workers: ctx.worker_of(task) != ctx.worker_of(ctx.task_id()),
            is_bounded: !ctx.graph().edges[edge].feedback,
            may_be_full: false,
            batch_size: 1,
            last_size: (0, 0),
            counted: 0,
        }
    }

    /// Looks at the target's queue, and sizes batches to suit it.
    pub fn survey(&mut self, host: &dyn Host, tuple_bytes: usize) -> Capacity {
        let capacity = host.capacity(self.task);
        let size =
            (capacity.window / BATCHES_PER_WINDOW).min(BATCH_BYTES / tuple_bytes.max(8)).max(1);
        // A little under a power of two, so that the pile which completes a batch still fits.
        let buffer = 1_usize << size.ilog2();
        self.batch_size = buffer - buffer / 8;
        capacity
    }

    /// Whether this lane has filled its queue. If so, the sender is woken when there is room.
    pub fn awaits_room(&mut self, host: &dyn Host) -> bool {
        self.may_be_full = self.may_be_full && host.await_room(self.task);
        self.may_be_full
    }

    fn unserialisable(&self, ctx: &Context, error: &postcard::Error) -> Fault {
        let tuple = ctx.graph().stream_of(&ctx.graph().edges[self.edge]).tuple_type;
        Fault::new(format_args!(
            "a `{tuple}` could not be sent to `{}` in another worker: {error}; avoid serde \
             attributes that need a self-describing format, such as `untagged` and `flatten`",
            ctx.component_of(self.task)
        ))
    }
}

impl<T: Tuple> Lane<T> {
    pub fn send(&mut self, ctx: &Context) -> Result<(), Fault> {
        if self.pile.tuples.is_empty() {
            return Ok(());
        }
        self.end.last_size = self.pile.size();
        let Pile { mut tuples, runs, .. } = std::mem::take(&mut self.pile);
        if self.end.crosses_workers {
            let copy = postcard::to_stdvec(&tuples).and_then(|bytes| postcard::from_bytes(&bytes));
            tuples = copy.map_err(|error| self.end.unserialisable(ctx, &error))?;
        }
        (self.end.counted, self.end.may_be_full) = (0, self.end.is_bounded);
        ctx.host().send(self.end.task, Batch::new(self.end.edge, ctx.task_id(), tuples, runs));
        Ok(())
    }
}
