//! The sources that a reliable spout can pull from.

use std::fmt::Display;
use std::sync::mpsc;
use std::task::{self, Poll, Waker};

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use storm_core::catch_panic;
use storm_core::{Context, Fault, Tuple};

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

pub enum Pulled<I> {
    Item(I),
    /// The waker will be woken when there is more.
    Pending,
    /// There is nothing now, and no way to be told of more.
    Empty,
    End,
}

impl<I> Pulled<I> {
    fn map<J>(self, map: impl FnOnce(I) -> J) -> Pulled<J> {
        match self {
            Self::Item(item) => Pulled::Item(map(item)),
            Self::Pending => Pulled::Pending,
            Self::Empty => Pulled::Empty,
            Self::End => Pulled::End,
        }
    }
}

impl<I> From<Poll<Option<I>>> for Pulled<I> {
    fn from(poll: Poll<Option<I>>) -> Self {
        match poll {
            Poll::Ready(item) => item.map_or(Self::End, Self::Item),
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
            Ok(item) => Pulled::Item(item),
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

pub trait Feed<T>: Send {
    fn pull(&mut self, waker: &Waker, ctx: &Context) -> Pulled<Result<T, Fault>>;

    /// Stops or resumes reading ahead.
    fn set_paused(&mut self, _is_paused: bool) {}

    fn taken(&self) -> Taken {
        Taken::default()
    }

    /// Nothing more will be pulled.
    fn close(&mut self) {}
}

/// What a feed has taken from its source, and no task has pulled yet.
#[derive(Default)]
pub struct Taken {
    pub items: usize,
    /// It is waiting for one more.
    pub is_reading: bool,
}

/// A feed that reads nothing ahead.
impl<T, F: FnMut(&Waker) -> Pulled<Result<T, Fault>> + Send> Feed<T> for F {
    fn pull(&mut self, waker: &Waker, _: &Context) -> Pulled<Result<T, Fault>> {
        self(waker)
    }
}

pub fn channel<T: Tuple>(mut receiver: impl Channel<Item: SourceItem<T>>) -> impl Feed<T> {
    move |waker: &Waker| receiver.pull(waker).map(SourceItem::into_result)
}

pub fn stream<T: Tuple>(items: impl Stream<Item: SourceItem<T>> + Send) -> impl Feed<T> {
    let mut items = Box::pin(items.map(SourceItem::into_result));
    move |waker: &Waker| items.poll_next_unpin(&mut task::Context::from_waker(waker)).into()
}

/// One feed for all the tasks of a spout.
pub struct SharedFeed<T>(Mutex<Sharing<T>>);

struct Sharing<T> {
    /// `None` once it has ended.
    feed: Option<Box<dyn Feed<T>>>,
    /// A feed wakes only the task that asked last, which then wakes these.
    sleepers: Vec<Waker>,
}

impl<T> SharedFeed<T> {
    pub fn new(feed: impl Feed<T> + 'static) -> Self {
        Self(Mutex::new(Sharing { feed: Some(Box::new(feed)), sleepers: Vec::new() }))
    }

    pub fn pull(&self, waker: &Waker, ctx: &Context) -> Pulled<Result<T, Fault>> {
        let Sharing { feed, sleepers } = &mut *self.0.lock();
        let pulled =
            catch_panic(|| Ok(feed.as_mut().map_or(Pulled::End, |feed| feed.pull(waker, ctx))));
        let pulled = pulled.unwrap_or_else(|panic| Pulled::Item(Err(panic)));
        sleepers.retain(|sleeper| !sleeper.will_wake(waker));
        match pulled {
            Pulled::Pending => sleepers.push(waker.clone()),
            Pulled::Empty => {}
            Pulled::Item(_) | Pulled::End => sleepers.drain(..).for_each(Waker::wake),
        }
        if let Pulled::End = pulled {
            *feed = None;
        }
        pulled
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.0.lock().feed.iter_mut().for_each(|feed| feed.set_paused(is_paused));
    }

    pub fn taken(&self) -> Taken {
        self.0.lock().feed.as_ref().map(|feed| feed.taken()).unwrap_or_default()
    }

    /// Returns how many items were taken from the source and never pulled.
    pub fn close(&self) -> usize {
        self.0.lock().feed.iter_mut().for_each(|feed| feed.close());
        self.taken().items
    }
}
