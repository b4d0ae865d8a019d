//! A spout that replays what fails, made from any source of tuples.

mod items;
mod iterated;
mod polled;
mod source;

use std::sync::Arc;
use std::time::Duration;

use futures_util::Stream;
use iterated::Iterated;
use parking_lot::Mutex;
pub use polled::{Channel, SourceItem};
use source::{Settings, Source, SourceReader};
use storm_core::Tuple;

use super::reader::ReaderSpout;

/// Makes an iterator, a channel or an async stream into a spout that replays failed tuples.
///
/// A failed tuple is emitted again after a growing pause. When its tries are used up, or its error
/// is [permanent](storm_core::Fault::permanent), it goes to the stream `dead_letters` as a [`DeadLetter`](crate::DeadLetter). If
/// that stream is not wired, the run ends with the cause. [Transient](storm_core::Fault::transient) errors use
/// no tries.
///
/// The source may yield tuples or `Result`s of tuples; an error ends the run. Several tasks share
/// the one source. A kill processes all that was taken from the source, replays included, and is
/// an error if any of that remains at its deadline.
///
/// In a stateful topology it keeps no copies, since bolts try again by themselves. It cannot go back
/// to a checkpoint, so with a store it needs the option
/// [`at_least_once`](storm_core::topology::Options::at_least_once()).
///
/// ```
/// # use std::time::Duration;
/// # use storm_local::Reliable;
/// let spout = Reliable::iter(0..1_000_u64).max_tries(3);
/// ```
#[derive(Clone)]
pub struct Reliable<T: Tuple> {
    spout: ReaderSpout<SourceReader<T>>,
}

crate::forward_to_spout!(Reliable<T>, T);

impl<T: Tuple> Reliable<T> {
    /// Emits an iterator's items. It may block: a thread reads it, up to 16,384 items or 8 MB ahead.
    ///
    /// A kill waits half a second for a `next` that is blocked. An item that comes after the run
    /// has ended is lost and logged, so read a queue with [`channel`](Self::channel).
    pub fn iter<I>(items: I) -> Self
    where
        I: IntoIterator<Item: SourceItem<T>, IntoIter: Send + 'static>,
    {
        Self::new(Iterated::new(items.into_iter().map(SourceItem::into_result)), false)
    }

    /// Emits what a `std` or tokio channel receives, until its senders are gone. It takes only
    /// what it will emit in about a millisecond, and a kill leaves the rest in the channel.
    pub fn channel(receiver: impl Channel<Item: SourceItem<T>>) -> Self {
        Self::new(polled::channel(receiver), false)
    }

    /// Emits an async stream's items. The spout runs on the tokio pool.
    pub fn stream(items: impl Stream<Item: SourceItem<T>> + Send + 'static) -> Self {
        Self::new(polled::stream(items), true)
    }

    /// How many times a tuple is tried before it is a dead letter (10).
    #[must_use]
    pub fn max_tries(self, tries: u32) -> Self {
        Self { spout: self.spout.max_tries(tries) }
    }

    /// The pause after a tuple's first failure (10 ms), which doubles up to `longest` (10 s).
    #[must_use]
    pub fn back_off(self, first: Duration, longest: Duration) -> Self {
        Self { spout: self.spout.back_off(first, longest) }
    }

    /// Calls `acked` once for each tuple, when it or its dead letter has been processed. In a
    /// stateful topology, that is when a completed checkpoint covers it.
    #[must_use]
    pub fn on_ack(mut self, acked: impl FnMut(T) + Send + 'static) -> Self {
        self.spout.settings_mut().on_ack = Some(Arc::new(Mutex::new(acked)));
        self
    }

    fn new(source: impl Source<T> + 'static, needs_pool: bool) -> Self {
        Self { spout: ReaderSpout::new(Settings::new(source, needs_pool)) }
    }
}
