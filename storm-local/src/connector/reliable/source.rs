//! The one source that all the tasks of a reliable spout read.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::{Context, Fault, Timestamp, Tuple};

use super::items::{Items, OnAck};
use crate::connector::reader::{
    Partition, Polled, Reader, ReaderContext, Restart, require_none_left,
};
use storm_core::BackOff;

/// A source that cannot wake its task is asked again after pauses between these.
const EMPTY_PAUSES: (Duration, Duration) = (Duration::from_micros(50), Duration::from_millis(40));

pub enum Pulled<I> {
    Some(I),
    /// The waker will be woken when there is more.
    Pending,
    /// There is nothing now, and no way to be told of more.
    Empty,
    End,
}

pub trait Source<T>: Send {
    /// After an error, it gives nothing more.
    fn pull(&mut self, waker: &Waker, ctx: &Context) -> Result<Pulled<Items<T>>, Fault>;

    /// As [`Reader::has_backlog`]. Unless it can be seen to be empty, all that it has is its backlog.
    fn has_backlog(&self) -> Option<bool>;

    /// Stops reading ahead, until the next `pull`.
    fn pause(&mut self) {}

    /// What it had read ahead when it was paused.
    fn drain(&mut self, waker: &Waker) -> Result<Pulled<Items<T>>, Fault>;

    /// Stops for good, and returns how many items it had read ahead.
    fn close(&mut self) -> usize {
        0
    }
}

struct Shared<T> {
    /// `None` once it has ended.
    source: Option<Box<dyn Source<T>>>,
    /// A source wakes only the task that asked last, which then wakes these.
    sleepers: Vec<Waker>,
    /// The greatest event time that any task has taken.
    latest: Timestamp,
}

pub struct Settings<T> {
    shared: Arc<Mutex<Shared<T>>>,
    needs_pool: bool,
    pub on_ack: Option<OnAck<T>>,
}

impl<T> Settings<T> {
    pub fn new(source: impl Source<T> + 'static, needs_pool: bool) -> Self {
        let shared =
            Shared { source: Some(Box::new(source)), sleepers: Vec::new(), latest: Timestamp::MIN };
        Self { shared: Arc::new(Mutex::new(shared)), needs_pool, on_ack: None }
    }
}

impl<T> Clone for Settings<T> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), on_ack: self.on_ack.clone(), ..*self }
    }
}

pub struct SourceReader<T> {
    settings: Settings<T>,
    partition: Partition<()>,
    is_announced: bool,
    waker: Waker,
    while_empty: BackOff,
    ctx: Context,
}

impl<T: Tuple> SourceReader<T> {
    fn ask(
        &mut self,
        ask: impl FnOnce(&mut dyn Source<T>, &Waker) -> Result<Pulled<Items<T>>, Fault>,
    ) -> Result<Polled<Items<T>>, Fault> {
        let (Shared { source, sleepers, latest }, waker) =
            (&mut *self.settings.shared.lock(), &self.waker);
        let Some(source) = source else { return Ok(Polled::End) };
        // Otherwise a task that the others leave nothing would hold time back.
        self.partition.advance_time(*latest);
        let pulled = ask(&mut **source, waker)
            .map_err(|fault| Fault::new(format_args!("its source failed: {fault}")))?;
        sleepers.retain(|sleeper| !sleeper.will_wake(waker));
        let polled = match pulled {
            Pulled::Pending => {
                sleepers.push(waker.clone());
                return Ok(Polled::Wait(Duration::MAX));
            }
            Pulled::Empty => return Ok(Polled::Wait(self.while_empty.next_pause())),
            Pulled::End => Polled::End,
            Pulled::Some(mut items) => {
                self.while_empty.reset();
                items.note_times(latest, &self.ctx);
                items.on_ack.clone_from(&self.settings.on_ack);
                Polled::Records(self.partition.clone(), items)
            }
        };
        sleepers.drain(..).for_each(Waker::wake);
        Ok(polled)
    }
}

impl<T: Tuple> Reader for SourceReader<T> {
    type Settings = Settings<T>;
    type Records = Items<T>;
    const BLOCKS: bool = false;

    fn needs_pool(settings: &Settings<T>) -> bool {
        settings.needs_pool
    }

    fn open(settings: &Settings<T>, ctx: &ReaderContext) -> Result<Self, Fault> {
        Ok(Self {
            settings: settings.clone(),
            partition: Partition::new(ctx.component()),
            is_announced: false,
            waker: ctx.waker(),
            while_empty: BackOff::new(EMPTY_PAUSES.0, EMPTY_PAUSES.1, ctx),
            ctx: Context::clone(ctx),
        })
    }

    fn restart(&self) -> Restart {
        Restart::FromUnread
    }

    fn read(&mut self, ctx: &ReaderContext) -> Result<Polled<Items<T>>, Fault> {
        let polled = self.ask(|source, waker| source.pull(waker, ctx))?;
        if let Polled::End = polled {
            self.settings.shared.lock().source = None;
        }
        Ok(polled)
    }

    fn assigned(&mut self) -> Option<Vec<Partition<()>>> {
        (!std::mem::replace(&mut self.is_announced, true)).then(|| vec![self.partition.clone()])
    }

    fn has_backlog(&mut self) -> Option<bool> {
        self.settings.shared.lock().source.as_ref()?.has_backlog()
    }

    fn idle(&mut self, _: &ReaderContext) -> Result<(), Fault> {
        self.settings.shared.lock().source.iter_mut().for_each(|source| source.pause());
        Ok(())
    }

    fn drain(&mut self, _: &ReaderContext) -> Result<Polled<Items<T>>, Fault> {
        self.ask(|source, waker| source.drain(waker))
    }

    fn close(self, _: &ReaderContext) -> Result<(), Fault> {
        let source = &mut self.settings.shared.lock().source;
        require_none_left(source.as_mut().map_or(0, |source| source.close()))
    }
}
