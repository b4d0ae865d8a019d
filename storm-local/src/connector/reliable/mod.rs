//! A spout that replays what fails, made from any source of tuples.

mod feed;
mod read_ahead;

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

pub use feed::{Channel, SourceItem};
use feed::{Feed, Pulled, SharedFeed};
use futures_util::Stream;
use parking_lot::Mutex;
use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, Spout, Tuple};

use super::retries::{Retries, RetryPolicy, RetryStreams, Ticket, Turn};

type OnAck<T> = Arc<Mutex<dyn FnMut(T) + Send>>;

/// Makes an iterator, a channel or an async stream into a spout that replays failed tuples.
///
/// A failed tuple is emitted again after a growing pause. When its tries are used up, or its error
/// is [permanent](Fault::permanent), it goes to the stream `dead_letters` as a [`DeadLetter`](crate::DeadLetter). If
/// that stream is not wired, the run ends with the cause. [Transient](Fault::transient) errors use
/// no tries.
///
/// The source may yield tuples or `Result`s of tuples; an error ends the run. Several tasks share
/// the one source. A kill keeps replaying until its deadline, and is an error if tuples remain.
///
/// ```
/// # use std::time::Duration;
/// # use storm_local::Reliable;
/// let spout = Reliable::iter(0..1_000_u64).max_tries(3);
/// ```
pub struct Reliable<T> {
    feed: Arc<SharedFeed<T>>,
    needs_pool: bool,
    on_ack: Option<OnAck<T>>,
    retries: Retries<T>,
    /// Present while the task is active, and its source has not ended.
    waker: Option<Waker>,
    source_has_ended: bool,
}

impl<T: Tuple> Reliable<T> {
    /// Emits an iterator's items. It may block: a thread reads it, up to 2,048 items ahead.
    pub fn iter<I>(items: I) -> Self
    where
        I: IntoIterator<Item: SourceItem<T>, IntoIter: Send + 'static>,
    {
        Self::new(read_ahead::feed(items.into_iter().map(SourceItem::into_result)), false)
    }

    /// Emits what a `std` or tokio channel receives, until its senders are gone. Nothing is read
    /// ahead, so a kill leaves the rest in the channel.
    pub fn channel(receiver: impl Channel<Item: SourceItem<T>>) -> Self {
        Self::new(feed::channel(receiver), false)
    }

    /// Emits an async stream's items. The spout runs on the tokio pool.
    pub fn stream(items: impl Stream<Item: SourceItem<T>> + Send + 'static) -> Self {
        Self::new(feed::stream(items), true)
    }

    /// How many times a tuple is tried before it is a dead letter (10).
    #[must_use]
    pub fn max_tries(mut self, tries: u32) -> Self {
        self.retries = Retries::new(self.retries.policy().max_tries(tries));
        self
    }

    /// The pause after a tuple's first failure (10 ms), which doubles up to `longest` (10 s).
    #[must_use]
    pub fn back_off(mut self, first: Duration, longest: Duration) -> Self {
        self.retries = Retries::new(self.retries.policy().back_off(first, longest));
        self
    }

    /// Calls `acked` once for each tuple, when it or its dead letter has been processed.
    #[must_use]
    pub fn on_ack(mut self, acked: impl FnMut(T) + Send + 'static) -> Self {
        self.on_ack = Some(Arc::new(Mutex::new(acked)));
        self
    }

    fn new(feed: Feed<T>, needs_pool: bool) -> Self {
        Self {
            feed: Arc::new(SharedFeed::new(feed)),
            needs_pool,
            on_ack: None,
            retries: Retries::new(RetryPolicy::default()),
            waker: None,
            source_has_ended: false,
        }
    }

    fn pull(
        &mut self,
        out: &mut RetryStreams<T>,
        ctx: &Context,
        rest: Duration,
    ) -> Result<Next, Fault> {
        let Some(waker) = self.waker.as_ref().filter(|_| !self.source_has_ended) else {
            let is_done = self.source_has_ended && self.retries.waiting() == 0;
            return Ok(if is_done { Next::Done } else { Next::Sleep(rest) });
        };
        match self.feed.pull(waker, ctx) {
            Pulled::Item(item) => {
                let tuple = item.map_err(|fault| {
                    Fault::permanent(format_args!("its source failed: {fault}"))
                })?;
                out.out.emit_with_id(tuple.clone(), self.retries.first_try(tuple));
            }
            Pulled::Pending => return Ok(Next::Sleep(rest)),
            Pulled::Empty => return Ok(Next::Idle),
            Pulled::End => self.source_has_ended = true,
        }
        Ok(Next::Ready)
    }
}

impl<T> Clone for Reliable<T> {
    fn clone(&self) -> Self {
        Self {
            feed: self.feed.clone(),
            on_ack: self.on_ack.clone(),
            retries: Retries::new(self.retries.policy()),
            waker: None,
            ..*self
        }
    }
}

impl<T: Tuple> Spout<Ticket<T>> for Reliable<T> {
    type Outputs = RetryStreams<T>;
    type Mode = Blocking;
    const LIMITS_RETRIES: bool = true;

    fn needs_pool(&self) -> bool {
        self.needs_pool
    }

    fn is_retrying(&self) -> bool {
        self.retries.waiting() > 0
    }

    fn activate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.waker = Some(ctx.waker());
        // It may have gone to sleep while only retrying.
        ctx.waker().wake();
        Ok(())
    }

    fn deactivate(&mut self, _: &Context) -> Result<(), Fault> {
        self.waker = None;
        Ok(())
    }

    fn ack(&mut self, ticket: Ticket<T>, _: &mut Self::Outputs, _: &Context) -> Result<(), Fault> {
        let tuple = self.retries.acked(ticket);
        if let Some(on_ack) = &self.on_ack {
            on_ack.lock()(tuple);
        }
        Ok(())
    }

    fn fail(
        &mut self,
        ticket: Ticket<T>,
        why: Failure,
        _: &mut Self::Outputs,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.retries.failed(ticket, &why, ctx)
    }

    fn close(&mut self, _: &Context) -> Result<(), Fault> {
        match self.retries.waiting() {
            0 => Ok(()),
            left => Err(Fault::new(format_args!(
                "{left} tuples from its source were never processed; allow a longer drain"
            ))),
        }
    }
}

impl<T: Tuple> NextTuple<Ticket<T>> for Reliable<T> {
    fn next_tuple(&mut self, out: &mut Self::Outputs, ctx: &Context) -> Result<Next, Fault> {
        match self.retries.next(ctx) {
            Turn::Replay(ticket) => match ticket.letter(T::clone) {
                Some(letter) => out.dead_letters.emit_with_id(letter, ticket),
                None => out.out.emit_with_id(ticket.kept().clone(), ticket),
            },
            Turn::Hold(rest) => return Ok(Next::Sleep(rest)),
            Turn::Fresh(rest) => return self.pull(out, ctx, rest),
        }
        Ok(Next::Ready)
    }
}
