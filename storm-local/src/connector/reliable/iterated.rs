//! Reads an iterator on a thread of its own, one for all of the spout's tasks.
//!
//! Any call of `next` may block for good, so the thread cannot gather a batch and then hand it over,
//! as a blocking reader does. It adds each item to a batch that a task may take at any moment.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use storm_core::{Context, Fault, Tuple, catch_panic};

use super::items::{Items, Pace};
use super::source::{Pulled, Source};
use crate::connector::reader::Records;

/// The thread reads ahead what the spout takes in this time, within the bounds below.
const TIME_AHEAD: Duration = Duration::from_millis(100);
const LEAST_ITEMS: usize = 8;
const MOST_ITEMS: usize = 16_384;
const MOST_BYTES: usize = 8 << 20;

struct Pipe<T> {
    state: Mutex<State<T>>,
    may_read: Condvar,
}

struct State<T> {
    batches: VecDeque<Items<T>>,
    items: usize,
    bytes: usize,
    pace: Pace,
    /// What follows the batches: the iterator's end, or its error.
    end: Option<Result<(), Fault>>,
    waiting_task: Option<Waker>,
    is_paused: bool,
    /// The thread is in the iterator's `next`.
    is_reading: bool,
    is_closed: bool,
}

pub struct Iterated<T, I> {
    /// Until the thread has it.
    unread: Option<I>,
    pipe: Arc<Pipe<T>>,
}

impl<T, I> Iterated<T, I> {
    pub fn new(items: I) -> Self {
        let state = Mutex::new(State {
            batches: VecDeque::new(),
            items: 0,
            bytes: 0,
            pace: Pace::new(TIME_AHEAD, LEAST_ITEMS, MOST_ITEMS),
            end: None,
            waiting_task: None,
            is_paused: false,
            is_reading: false,
            is_closed: false,
        });
        Self { unread: Some(items), pipe: Arc::new(Pipe { state, may_read: Condvar::new() }) }
    }
}

impl<T: Tuple, I: Iterator<Item = Result<T, Fault>> + Send + 'static> Source<T> for Iterated<T, I> {
    fn pull(&mut self, waker: &Waker, ctx: &Context) -> Result<Pulled<Items<T>>, Fault> {
        if let Some(unread) = self.unread.as_mut().filter(|_| ctx.is_simulated()) {
            let Some(tuple) = catch_panic(|| unread.next().transpose())? else {
                return Ok(Pulled::End);
            };
            let mut items = Items::expecting(1);
            items.push(tuple);
            return Ok(Pulled::Some(items));
        }
        if let Some(items) = self.unread.take() {
            let (pipe, spout) = (self.pipe.clone(), ctx.component().to_owned());
            let thread = std::thread::Builder::new().name("storm-iterator".into());
            thread.spawn(move || pipe.fill(items, &spout))?;
        }
        let mut state = self.pipe.state.lock();
        state.is_paused = false;
        let pulled = state.take(waker);
        // Waking it at half, and not after every batch, saves most of its sleeps.
        if state.items <= state.pace.items / 2 && state.bytes <= MOST_BYTES / 2 {
            self.pipe.may_read.notify_one();
        }
        pulled
    }

    fn has_backlog(&self) -> Option<bool> {
        Some(true)
    }

    fn pause(&mut self) {
        self.pipe.state.lock().is_paused = true;
    }

    fn drain(&mut self, waker: &Waker) -> Result<Pulled<Items<T>>, Fault> {
        let mut state = self.pipe.state.lock();
        Ok(match state.take(waker)? {
            Pulled::Pending if !state.is_reading => Pulled::End,
            pulled => pulled,
        })
    }

    fn close(&mut self) -> usize {
        self.pipe.close()
    }
}

impl<T, I> Drop for Iterated<T, I> {
    fn drop(&mut self) {
        self.pipe.close();
    }
}

impl<T> Pipe<T> {
    fn close(&self) -> usize {
        let mut state = self.state.lock();
        state.is_closed = true;
        self.may_read.notify_one();
        state.items
    }
}

impl<T: Tuple> Pipe<T> {
    fn fill(&self, mut items: impl Iterator<Item = Result<T, Fault>>, spout: &str) {
        let mut state = self.state.lock();
        while state.end.is_none() {
            self.may_read.wait_while(&mut state, |state| state.must_wait() && !state.is_closed);
            if state.is_closed {
                return;
            }
            state.is_reading = true;
            let next = || catch_panic(|| items.next().transpose());
            let item = MutexGuard::unlocked(&mut state, next);
            state.is_reading = false;
            match item {
                Ok(Some(_)) if state.is_closed => tracing::error!(
                    component = spout,
                    "its iterator gave an item after the run had ended, which is lost; read a \
                     source that waits for its items with `Reliable::channel`"
                ),
                Ok(Some(tuple)) => state.push(tuple),
                end => state.end = Some(end.map(drop)),
            }
            if let Some(task) = state.waiting_task.take() {
                task.wake();
            }
        }
    }
}

impl<T: Tuple> State<T> {
    #[inline]
    fn must_wait(&self) -> bool {
        self.is_paused || self.items >= self.pace.items || self.bytes >= MOST_BYTES
    }

    #[inline]
    fn push(&mut self, tuple: T) {
        let batch = match self.batches.back_mut() {
            Some(batch) if !batch.is_full() => batch,
            // Behind a full batch the iterator is fast. Otherwise this one may stay small.
            full => {
                let expected = full.map_or(0, |full| full.count());
                self.batches.push_back_mut(Items::expecting(expected))
            }
        };
        self.bytes += batch.push(tuple);
        self.items += 1;
    }

    fn take(&mut self, waker: &Waker) -> Result<Pulled<Items<T>>, Fault> {
        if let Some(batch) = self.batches.pop_front() {
            self.items -= batch.count();
            self.bytes -= batch.bytes();
            self.pace.record(batch.count());
            return Ok(Pulled::Some(batch));
        } else if let Some(end) = &self.end {
            return end.clone().map(|()| Pulled::End);
        }
        self.waiting_task = Some(waker.clone());
        Ok(Pulled::Pending)
    }
}
