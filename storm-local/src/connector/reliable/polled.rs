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

impl<I> From<Poll<Option<I>>> for Pulled<I> {
    fn from(poll: Poll<Option<I>>) -> Self {
        match poll {
            Poll::Ready(item) => item.map_or(Self::End, Self::Some),
            Poll::Pending => Self::Pending,
        }
    }
}

/// The receiving end of a `std` or tokio `mpsc` channel.
pub trait Channel: Send + 'static {
    /// What it receives.
    type Item;

    #[doc(hidden)]
    fn pull(&mut self, waker: &Waker) -> Pulled<Self::Item>;
}

impl<I: Send + 'static> Channel for mpsc::Receiver<I> {
    type Item = I;

    fn pull(&mut self, _: &Waker) -> Pulled<I> {
        match self.try_recv() {
            Ok(item) => Pulled::Some(item),
            Err(mpsc::TryRecvError::Empty) => Pulled::Empty,
            Err(mpsc::TryRecvError::Disconnected) => Pulled::End,
        }
    }
}

impl<I: Send + 'static> Channel for tokio::sync::mpsc::Receiver<I> {
    type Item = I;

    fn pull(&mut self, waker: &Waker) -> Pulled<I> {
        self.poll_recv(&mut task::Context::from_waker(waker)).into()
    }
}

impl<I: Send + 'static> Channel for tokio::sync::mpsc::UnboundedReceiver<I> {
    type Item = I;

    fn pull(&mut self, waker: &Waker) -> Pulled<I> {
        self.poll_recv(&mut task::Context::from_waker(waker)).into()
    }
}

pub fn channel<T: Tuple>(mut receiver: impl Channel<Item: SourceItem<T>>) -> impl Source<T> {
    Batcher::new(move |waker: &Waker| receiver.pull(waker))
}

pub fn stream<T: Tuple>(items: impl Stream<Item: SourceItem<T>> + Send) -> impl Source<T> {
    let mut items = Box::pin(items);
    Batcher::new(move |waker: &Waker| {
        items.poll_next_unpin(&mut task::Context::from_waker(waker)).into()
    })
}

/// Gathers the items that a source has ready.
pub struct Batcher<F> {
    next: F,
    pace: Pace,
    /// The end or the error that follows the last batch.
    end: Option<Result<(), Fault>>,
}

impl<F> Batcher<F> {
    pub fn new(next: F) -> Self {
        Self { next, pace: Pace::new(BATCH_TIME, 1, MOST_ITEMS), end: None }
    }
}

impl<T: Tuple, I: SourceItem<T>, F: FnMut(&Waker) -> Pulled<I> + Send> Source<T> for Batcher<F> {
    fn pull(&mut self, waker: &Waker, ctx: &Context) -> Result<Pulled<Items<T>>, Fault> {
        if let Some(end) = &self.end {
            return end.clone().map(|()| Pulled::End);
        }
        let (wanted, mut items) = (self.pace.items, Items::expecting(self.pace.items));
        let stop = catch_panic(|| {
            while items.count() < wanted && !items.is_full() {
                match (self.next)(waker) {
                    Pulled::Some(item) => _ = items.push(item.into_result()?),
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
}
