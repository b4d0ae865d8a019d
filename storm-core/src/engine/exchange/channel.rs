use super::batch::Batch;
use super::tuples::Buckets;
use crate::codec;
use crate::engine::lineage::span::Spans;
use crate::engine::{Capacity, Host, Shares};
use crate::{Context, Fault, TaskId};

/// The most that a batch waits for. Each batch costs a few microseconds, which at this size is small
/// beside even the cheapest bolt. Larger ones would crowd a core's cache.
const BATCH_BYTES: usize = 128 * 1_024;
/// A full queue holds several batches, so that its sender and receiver overlap.
const BATCHES_PER_WINDOW: usize = 4;
/// A batch for another worker is cut into pieces of about this size, so that acks can pass it.
const PIECE_BYTES: usize = 64 * 1_024;
/// The most that one tuple may take when it is serialised.
pub const LARGEST_TUPLE: usize = 60 * 1_024 * 1_024;

/// The way to one target task. Its tuples gather in the edge's [`Buckets`].
pub struct Channel {
    pub task: TaskId,
    pub runs: Spans,
    edge: usize,
    crosses_workers: bool,
    is_bounded: bool,
    /// Whether it has sent a batch since its queue was last seen to have room.
    may_be_full: bool,
    pub batch_size: usize,
    /// The tuples and runs of the last batch.
    last_size: (usize, usize),
    /// How many of the waiting tuples have been counted as transferred.
    pub counted: usize,
}

impl Channel {
    pub fn new(ctx: &Context, edge: usize, task: TaskId) -> Self {
        Self {
            task,
            runs: Spans::default(),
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
        // A little under a power of two, so that the tuples which complete a batch still fit.
        let buffer = 1_usize << size.ilog2();
        self.batch_size = buffer - buffer / 8;
        capacity
    }

    /// Makes room for a batch like the last.
    pub fn reserve(&mut self, buckets: &mut dyn Buckets, position: usize) {
        if self.runs.list.capacity() == 0 {
            buckets.reserve(position, self.last_size.0);
            self.runs.list.reserve_exact(self.last_size.1.next_power_of_two());
        }
    }

    /// Whether this lane has filled its queue. If so, the sender is woken when there is room.
    pub fn awaits_room(&mut self, host: &dyn Host) -> bool {
        self.may_be_full = self.may_be_full && host.await_room(self.task);
        self.may_be_full
    }

    pub fn send(
        &mut self,
        ctx: &Context,
        (buckets, position): (&mut dyn Buckets, usize),
        shares: &mut Shares,
    ) -> Result<(), Fault> {
        if self.runs.covered == 0 {
            return Ok(());
        }
        let mut runs = std::mem::take(&mut self.runs);
        self.last_size = (runs.covered, runs.list.len());
        (self.counted, self.may_be_full) = (0, self.is_bounded);
        let send = |tuples, runs| {
            ctx.host().send(self.task, Batch::new(self.edge, ctx.task_id(), tuples, runs));
        };
        if !self.crosses_workers {
            send(buckets.take(position), runs);
            return Ok(());
        }
        let pieces = buckets.encode(position, PIECE_BYTES);
        for piece in pieces.map_err(|error| unserialisable(ctx, self.edge, &error))? {
            if piece.bytes.len() > LARGEST_TUPLE + PIECE_BYTES {
                let why =
                    format_args!("it takes over {} MiB; send a key to it", LARGEST_TUPLE >> 20);
                return Err(cannot_cross(ctx, self.edge, why));
            }
            let rest = runs.split_off(runs.covered - piece.count, shares);
            send(Box::new(piece), std::mem::replace(&mut runs, rest));
        }
        Ok(())
    }
}

#[cold]
pub fn unserialisable(ctx: &Context, edge: usize, error: &codec::Error) -> Fault {
    cannot_cross(ctx, edge, format_args!("{error}"))
}

fn cannot_cross(ctx: &Context, edge: usize, why: std::fmt::Arguments<'_>) -> Fault {
    let (graph, edge) = (ctx.graph(), &ctx.graph().edges[edge]);
    let (tuple, bolt) = (graph.stream_of(edge).tuple_type, &graph.components[edge.to].name);
    Fault::new(format_args!("a `{tuple}` could not be sent to `{bolt}` in another worker: {why}"))
}
