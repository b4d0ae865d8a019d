//! Sources that never block, and so are polled on the spout's task: channels and streams.

use std::fmt::Display;
use std::sync::mpsc;
use std::task::{self, Poll, Waker};
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use storm_core::{Context, Fault, Tuple, catch_panic};

use super::items::{Items, MOST_ITEMS, Pace};
use super::source::{Pulled, Source};
use crate::connector::reader::Records;

/// A batch holds what the spout emits in this time.
const BATCH_TIME: Duration = Duration::from_millis(1);

/// A tuple, or a `Result` of one.
#[diagnostic::on_unimplemented(
    message = "a reliable spout cannot emit `{Self}`",
    note = "its source must yield tuples, or `Result`s of them: put `#[tuple]` on the type, or wrap it in `storm_core::Serde`"
)]
pub trait SourceItem<T>: 'static {
    #[doc(hidden)]
    fn into_result(self) -> Result<T, Fault>;
}

impl<T: Tuple> SourceItem<T> for T {
    fn into_result(self) -> Result<T, Fault> {
        Ok(self)
    }
}

impl<T: Tuple, E: Display + 'static> SourceItem<T> for Result<T, E> {
    fn into_result(self) -> Result<T, Fault> {
        self.map_err(Fault::new)
    }
}

/// The receiving end of a `std` or tokio `mpsc` channel.
pub trait Channel: Send + 'static {
    /// What it receives.
    type Item;

    /// Gives `take` from one to `most` items, or says why there are none.
    #[doc(hidden)]
    fn pull(
        &mut self,
        waker: &Waker,
        most: usize,
        take: impl FnMut(Self::Item) -> Result<(), Fault>,
    ) -> Result<Pulled<()>, Fault>;
}

impl<I: Send + 'static> Channel for mpsc::Receiver<I> {
    type Item = I;

    #[inline]
    fn pull(
        &mut self,
        _: &Waker,
        _: usize,
        mut take: impl FnMut(I) -> Result<(), Fault>,
    ) -> Result<Pulled<()>, Fault> {
        match self.try_recv() {
            Ok(item) => take(item).map(Pulled::Some),
            Err(mpsc::TryRecvError::Empty) => Ok(Pulled::Empty),
            Err(mpsc::TryRecvError::Disconnected) => Ok(Pulled::End),
        }
    }
}

/// Tokio's receivers have the same method, and no trait for it. Taking many items at once takes
/// the lock on the senders' permits once.
macro_rules! tokio_channel {
    ($receiver:ident) => {
        impl<I: Send + 'static> Channel for tokio::sync::mpsc::$receiver<I> {
            type Item = I;

            fn pull(
                &mut self,
                waker: &Waker,
                most: usize,
                take: impl FnMut(I) -> Result<(), Fault>,
            ) -> Result<Pulled<()>, Fault> {
                let mut items = Vec::new();
                match self.poll_recv_many(&mut task::Context::from_waker(waker), &mut items, most) {
                    Poll::Ready(0) => Ok(Pulled::End),
                    Poll::Ready(_) => items.into_iter().try_for_each(take).map(Pulled::Some),
                    Poll::Pending => Ok(Pulled::Pending),
                }
            }
        }
    };
}

tokio_channel!(Receiver);
tokio_channel!(UnboundedReceiver);

pub fn channel<T: Tuple>(mut receiver: impl Channel<Item: SourceItem<T>>) -> impl Source<T> {
    // Tokio's receivers are pending too when their task has had its turn.
    let has_backlog = || (!tokio::task::coop::has_budget_remaining()).then_some(true);
    Batcher::new(has_backlog, move |waker: &Waker, most, items: &mut Items<T>| {
        receiver.pull(waker, most, |item| add(item, items))
    })
}

pub fn stream<T: Tuple>(stream: impl Stream<Item: SourceItem<T>> + Send) -> impl Source<T> {
    let mut stream = Box::pin(stream);
    let has_backlog = || Some(true);
    Batcher::new(has_backlog, move |waker: &Waker, _, items: &mut Items<T>| {
        match stream.poll_next_unpin(&mut task::Context::from_waker(waker)) {
            Poll::Ready(Some(item)) => add(item, items).map(Pulled::Some),
            Poll::Ready(None) => Ok(Pulled::End),
            Poll::Pending => Ok(Pulled::Pending),
        }
    })
}

#[inline]
fn add<T: Tuple>(item: impl SourceItem<T>, items: &mut Items<T>) -> Result<(), Fault> {
    items.push(item.into_result()?);
    Ok(())
}

/// Gathers the items that a source has ready.
struct Batcher<F> {
    /// Adds from one to so many items to a batch, or says why there are none.
    fill: F,
    has_backlog: fn() -> Option<bool>,
    pace: Pace,
    /// The end or the error that follows the last batch.
    end: Option<Result<(), Fault>>,
}

impl<F> Batcher<F> {
    fn new(has_backlog: fn() -> Option<bool>, fill: F) -> Self {
        Self { fill, has_backlog, pace: Pace::new(BATCH_TIME, 1, MOST_ITEMS), end: None }
    }
}

impl<T: Tuple, F> Source<T> for Batcher<F>
where
    F: FnMut(&Waker, usize, &mut Items<T>) -> Result<Pulled<()>, Fault> + Send,
{
    fn pull(&mut self, waker: &Waker, ctx: &Context) -> Result<Pulled<Items<T>>, Fault> {
        if let Some(end) = &self.end {
            return end.clone().map(|()| Pulled::End);
        }
        let (wanted, mut items) = (self.pace.items, Items::expecting(self.pace.items));
        let stop = catch_panic(|| {
            while items.count() < wanted && !items.is_full() {
                let most = items.room().min(wanted - items.count());
                match (self.fill)(waker, most, &mut items)? {
                    Pulled::Some(()) => {}
                    Pulled::Pending => return Ok(Pulled::Pending),
                    Pulled::Empty => break,
                    Pulled::End => return Ok(Pulled::End),
                }
            }
            Ok(Pulled::Empty)
        });
        match &stop {
            Ok(Pulled::End) => self.end = Some(Ok(())),
            Err(fault) => self.end = Some(Err(fault.clone())),
            Ok(_) => {}
        }
        if items.count() == 0 {
            return stop;
        }
        // The real clock would make a simulation's runs differ, so there a batch stays one item.
        if !ctx.is_simulated() {
            self.pace.record(items.count());
        }
        Ok(Pulled::Some(items))
    }

    fn has_backlog(&self) -> Option<bool> {
        (self.has_backlog)()
    }

    fn drain(&mut self, _: &Waker) -> Result<Pulled<Items<T>>, Fault> {
        self.end.clone().unwrap_or(Ok(())).map(|()| Pulled::End)
    }
}
