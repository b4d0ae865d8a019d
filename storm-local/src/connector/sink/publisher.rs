use std::fmt;

use storm_core::{Context, Fault};

use super::batch::Batch;
use super::writer::{WriteError, Writer};

/// A [`Writer`] that can store a batch and a few bytes together, or neither. In a stateful topology
/// that is all that [`Sink::publishing`](crate::Sink::publishing) needs to write each tuple exactly
/// once.
///
/// The sink keeps its input in the checkpoint, and publishes it once that is complete. The bytes are
/// a *marker*, in which the sink says how far it has come. The destination keeps the latest marker
/// of each [`Shard`], and need not understand it.
///
/// A task works on one shard at a time: at its start on any that former tasks have left, and from
/// then on its own.
pub trait Publisher: Writer {
    /// Whether [`write`](Writer::write) can repeat a record only after a crash. If so, it serves a
    /// topology with no store, which is never started again, and no markers are kept.
    const WRITES_ONCE: bool = false;

    /// Runs before [`open`](Writer::open) if the task is going to publish, and never to `write`.
    fn will_publish(&mut self) {}

    /// The most records for one `publish`, given the most for one `write`.
    fn batch_size(&self, of_a_write: usize) -> usize {
        of_a_write
    }

    /// Reads a shard's marker, if it has one. It is called before the shard's first `publish`, and
    /// after each whose outcome is unknown.
    ///
    /// # Errors
    /// [`Fatal`](WriteError::Fatal) ends the run. Any other is an outage.
    fn marker(
        &mut self,
        shard: &Shard,
    ) -> impl Future<Output = Result<Option<Vec<u8>>, WriteError>> + Send;

    /// Writes the records in order and replaces the marker, atomically and durably, unless the
    /// marker is no longer `advance.from`. The batch is empty if its tuples were all refused.
    ///
    /// The comparison is what keeps a repeated request, or a process that froze and wakes, from
    /// writing anything twice. It is enough to have fenced all others when the marker was read.
    ///
    /// # Errors
    /// [`Outage`](WriteError::Outage) if the marker has changed or the outcome is unknown.
    /// [`Refused`](WriteError::Refused) and [`Partial`](WriteError::Partial) both say that nothing
    /// was written.
    fn publish(
        &mut self,
        batch: Batch<'_, Self::Record>,
        advance: Advance<'_>,
    ) -> impl Future<Output = Result<(), WriteError>> + Send;

    /// Removes a shard's marker, at the end of a run that has no store.
    ///
    /// # Errors
    /// Any error is reported, and no more.
    #[allow(unused_variables)]
    fn forget(&mut self, shard: &Shard) -> impl Future<Output = Result<(), Fault>> + Send {
        async { Ok(()) }
    }
}

/// The step that one [`publish`](Publisher::publish) takes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Advance<'a> {
    /// Whose marker it replaces.
    pub shard: &'a Shard,
    /// The marker as it was last read or published.
    pub from: Option<&'a [u8]>,
    /// The new marker. It has some 10 bytes, and more while it records refused tuples.
    pub to: &'a [u8],
}

/// The output of one task of one sink, over all the runs on one checkpoint store.
///
/// It displays as a name that no other has, such as `5f3a9c01d2e47b68-totals-0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shard {
    store_id: u64,
    component: String,
    index: usize,
}

impl Shard {
    pub(super) fn new(store_id: u64, index: usize, ctx: &Context) -> Self {
        Self { store_id, component: ctx.component().to_owned(), index }
    }

    /// The [index](Context::task_index) of the task that took its tuples.
    pub fn index(&self) -> usize {
        self.index
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{}-{}", self.store_id, self.component, self.index)
    }
}
