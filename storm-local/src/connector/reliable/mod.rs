//! A spout that replays what fails, made from any source of tuples.

mod feed;
mod read_ahead;

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

pub use feed::{Channel, SourceItem};
use feed::{Feed, Pulled, SharedFeed};
use futures_util::Stream;
use parking_lot::Mutex;
use read_ahead::ReadAhead;
use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, Spout, Tuple};

use super::retries::{Retries, RetryPolicy, RetryStreams, Ticket, Turn};

/// How long a kill waits for an iterator that is in `next`. It may be blocked for good.
const LAST_ITEM_WAIT: Duration = Duration::from_millis(500);

type OnAck<T> = Arc<Mutex<dyn FnMut(T) + Send>>;

/// Makes an iterator, a channel or an async stream into a spout that replays failed tuples.
///
/// A failed tuple is emitted again after a growing pause. When its tries are used up, or its error
/// is [permanent](Fault::permanent), it goes to the stream `dead_letters` as a [`DeadLetter`](crate::DeadLetter). If
/// that stream is not wired, the run ends with the cause. [Transient](Fault::transient) errors use
/// no tries.
///
/// The source may yield tuples or `Result`s of tuples; an error ends the run. Several tasks share
/// the one source. A kill processes all that was taken from the source, replays included, and is
/// an error if any of that remains at its deadline.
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
    waker: Option<Waker>,
    state: State,
    source_has_ended: bool,
}

enum State {
    Active,
    /// It is deactivated, since this time. In a kill it still emits what was read ahead.
    Draining(Instant),
    /// It takes nothing from its source.
    Stopped,
}

impl<T: Tuple> Reliable<T> {
    /// Emits an iterator's items. It may block: a thread reads it, up to 2,048 items or 16 MB ahead.
    ///
    /// A kill waits half a second for a `next` that is blocked. An item that comes after the run
    /// has ended is lost and logged, so read a queue with [`channel`](Self::channel).
    pub fn iter<I>(items: I) -> Self
    where
        I: IntoIterator<Item: SourceItem<T>, IntoIter: Send + 'static>,
    {
        Self::new(ReadAhead::new(items.into_iter().map(SourceItem::into_result)), false)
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
        self.retries = self.retries.renewed(self.retries.policy().max_tries(tries));
        self
    }

    /// The pause after a tuple's first failure (10 ms), which doubles up to `longest` (10 s).
    #[must_use]
    pub fn back_off(mut self, first: Duration, longest: Duration) -> Self {
        self.retries = self.retries.renewed(self.retries.policy().back_off(first, longest));
        self
    }

    /// Calls `acked` once for each tuple, when it or its dead letter has been processed.
    #[must_use]
    pub fn on_ack(mut self, acked: impl FnMut(T) + Send + 'static) -> Self {
        self.on_ack = Some(Arc::new(Mutex::new(acked)));
        self
    }

    fn new(feed: impl Feed<T> + 'static, needs_pool: bool) -> Self {
        Self {
            feed: Arc::new(SharedFeed::new(feed)),
            needs_pool,
            on_ack: None,
            retries: Retries::new(RetryPolicy::default()).sized_by(T::heap_bytes),
            waker: None,
            state: State::Stopped,
            source_has_ended: false,
        }
    }

    fn pull(
        &mut self,
        out: &mut RetryStreams<T>,
        ctx: &Context,
        rest: Duration,
    ) -> Result<Next, Fault> {
        if self.source_has_ended {
            return Ok(if self.retries.waiting() == 0 { Next::Done } else { Next::Sleep(rest) });
        } else if !matches!(self.state, State::Active) && !self.has_leftovers() {
            return Ok(Next::Sleep(rest));
        }
        let waker = self.waker.get_or_insert_with(|| ctx.waker());
        match self.feed.pull(waker, ctx) {
            Pulled::Item(item) => {
                let tuple = item.map_err(|fault| {
                    Fault::permanent(format_args!("its source failed: {fault}"))
                })?;
                out.out.emit_with_id(tuple.clone(), self.retries.first_try(tuple));
            }
            Pulled::Pending => return Ok(Next::Sleep(rest.min(self.wait_for_item(ctx)))),
            Pulled::Empty => return Ok(Next::Idle),
            Pulled::End => self.source_has_ended = true,
        }
        Ok(Next::Ready)
    }

    /// Whether a kill has yet to emit something that has been, or is being, taken from the source.
    fn has_leftovers(&self) -> bool {
        let taken = self.feed.taken();
        matches!(self.state, State::Draining(_)) && (taken.items > 0 || taken.is_reading)
    }

    fn wait_for_item(&mut self, ctx: &Context) -> Duration {
        let State::Draining(since) = self.state else { return Duration::MAX };
        let rest = (since + LAST_ITEM_WAIT) - ctx.now();
        if rest.is_zero() {
            self.state = State::Stopped;
        }
        rest
    }
}

impl<T> Clone for Reliable<T> {
    fn clone(&self) -> Self {
        Self {
            feed: self.feed.clone(),
            on_ack: self.on_ack.clone(),
            retries: self.retries.renewed(self.retries.policy()),
            waker: None,
            state: State::Stopped,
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
        self.retries.waiting() > 0 || self.has_leftovers()
    }

    fn activate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.state = State::Active;
        self.feed.set_paused(false);
        // It may have gone to sleep while only retrying.
        ctx.waker().wake();
        Ok(())
    }

    fn deactivate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.state = State::Draining(ctx.now());
        self.feed.set_paused(true);
        // It may be asleep with no end, waiting for the iterator.
        ctx.waker().wake();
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
        match self.retries.waiting() + self.feed.close() {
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
