use super::labels::Labels;
use crate::TaskId;
use crate::engine::host::Locality;
use crate::engine::lineage::span::Lineage;

/// The most that a batch waits for. Each batch costs a few microseconds, which at this size is small
/// beside even the cheapest bolt. Larger ones would crowd a core's cache.
pub const BATCH_BYTES: usize = 128 * 1_024;
/// A full queue holds several batches, so that its sender and receiver overlap.
const BATCHES_PER_QUEUE: usize = 4;

/// The batch that is gathering for one target task. Its tuples are in the bolt's buckets.
pub struct Channel {
    pub task: TaskId,
    pub crosses_workers: bool,
    /// As of the last survey, if the channels have a dealer.
    pub locality: Locality,
    pub lineage: Lineage,
    pub labels: Labels,
    /// How many of its tuples have been labelled and counted, and the memory that they take.
    pub counted: usize,
    pub bytes: usize,
    /// How many tuples make a batch.
    pub batch_target: usize,
    /// Who added to it last, and so must wait if the batch fills the queue.
    pub last_sender: TaskId,
}

impl Channel {
    pub fn new(task: TaskId, crosses_workers: bool) -> Self {
        Self {
            task,
            crosses_workers,
            locality: Locality::Moot,
            lineage: Lineage::default(),
            labels: Labels::default(),
            counted: 0,
            bytes: 0,
            batch_target: 1,
            last_sender: task,
        }
    }

    pub fn is_full(&self) -> bool {
        self.counted >= self.batch_target || self.bytes >= BATCH_BYTES
    }

    /// Sizes batches to suit the target's queue.
    pub fn fit(&mut self, queue_limit: usize, tuple_size: usize) {
        let most = (queue_limit / BATCHES_PER_QUEUE).min(BATCH_BYTES / tuple_size.max(8)).max(1);
        // A little under a power of two, so that the tuples which complete a batch still fit.
        let buffer = 1_usize << most.ilog2();
        self.batch_target = buffer - buffer / 8;
    }
}
