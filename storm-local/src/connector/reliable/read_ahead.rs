//! Reads an iterator on a thread of its own, since a blocked `next_tuple` could neither send the
//! tuples before it nor hear of their fate.
//!
//! The thread fills one buffer while the spout empties another. What it has read cannot be put
//! back, so it stops when the spout is deactivated, and a kill must process the rest.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use storm_core::{Context, Fault, Tuple, catch_panic};

use super::feed::{Feed, Pulled, Taken};

/// The bounds of each buffer.
const MOST_ITEMS: usize = 1_024;
const MOST_BYTES: usize = 8 << 20;
/// Within those, a buffer holds what the spout takes in this time, so that a kill soon drains it.
const BUFFER_TIME: Duration = Duration::from_millis(100);
const LEAST_ITEMS: usize = 8;

struct Pipe<T> {
    state: Mutex<State<T>>,
    may_read: Condvar,
}

struct State<T> {
    items: VecDeque<Result<T, Fault>>,
    bytes: usize,
    capacity: usize,
    spout: Option<Waker>,
    is_paused: bool,
    /// The thread is in the iterator's `next`.
    is_reading: bool,
    /// Either end has gone.
    is_closed: bool,
}

pub struct ReadAhead<T, I> {
    /// Until the thread has it.
    unread: Option<I>,
    pipe: Arc<Pipe<T>>,
    items: VecDeque<Result<T, Fault>>,
    swapped_at: Instant,
}

impl<T: Tuple, I> ReadAhead<T, I> {
    pub fn new(items: I) -> Self {
        let state = Mutex::new(State {
            items: VecDeque::new(),
            bytes: 0,
            capacity: LEAST_ITEMS,
            spout: None,
            is_paused: false,
            is_reading: false,
            is_closed: false,
        });
        let pipe = Arc::new(Pipe { state, may_read: Condvar::new() });
        Self { unread: Some(items), pipe, items: VecDeque::new(), swapped_at: Instant::now() }
    }

    fn pull_buffered(&mut self, waker: &Waker) -> Pulled<Result<T, Fault>> {
        if self.items.is_empty() {
            let mut state = self.pipe.state.lock();
            if state.items.is_empty() && !state.is_closed {
                state.spout = Some(waker.clone());
                return Pulled::Pending;
            }
            let lasted = std::mem::replace(&mut self.swapped_at, Instant::now()).elapsed();
            let fitting = state.capacity as f64 * BUFFER_TIME.div_duration_f64(lasted);
            state.capacity =
                (fitting as usize).clamp(LEAST_ITEMS, MOST_ITEMS.min(2 * state.capacity));
            std::mem::swap(&mut state.items, &mut self.items);
            state.bytes = 0;
            self.pipe.may_read.notify_one();
        }
        self.items.pop_front().map_or(Pulled::End, Pulled::Item)
    }
}

impl<T: Tuple, I: Iterator<Item = Result<T, Fault>> + Send + 'static> Feed<T> for ReadAhead<T, I> {
    fn pull(&mut self, waker: &Waker, ctx: &Context) -> Pulled<Result<T, Fault>> {
        if let Some(items) = self.unread.as_mut().filter(|_| ctx.is_simulated()) {
            return items.next().map_or(Pulled::End, Pulled::Item);
        }
        if let Some(items) = self.unread.take() {
            let (pipe, spout) = (self.pipe.clone(), ctx.component().to_owned());
            let thread = std::thread::Builder::new().name("storm-reader".into());
            if let Err(error) = thread.spawn(move || pipe.fill(items, &spout)) {
                return Pulled::Item(Err(error.into()));
            }
        }
        self.pull_buffered(waker)
    }

    fn set_paused(&mut self, is_paused: bool) {
        self.pipe.state.lock().is_paused = is_paused;
        self.pipe.may_read.notify_one();
    }

    fn taken(&self) -> Taken {
        let state = self.pipe.state.lock();
        Taken { items: self.items.len() + state.items.len(), is_reading: state.is_reading }
    }

    fn close(&mut self) {
        self.pipe.close();
    }
}

impl<T, I> Drop for ReadAhead<T, I> {
    fn drop(&mut self) {
        self.pipe.close();
    }
}

impl<T> Pipe<T> {
    fn close(&self) {
        self.state.lock().is_closed = true;
        self.may_read.notify_one();
    }
}

impl<T: Tuple> Pipe<T> {
    fn fill(&self, mut items: impl Iterator<Item = Result<T, Fault>>, spout: &str) {
        let mut state = self.state.lock();
        loop {
            self.may_read.wait_while(&mut state, |state| state.must_wait() && !state.is_closed);
            if state.is_closed {
                return;
            }
            state.is_reading = true;
            drop(state);
            let item = catch_panic(|| items.next().transpose()).transpose();
            let bytes = item.iter().flatten().map(|it| size_of::<T>() + it.heap_bytes()).sum();
            state = self.state.lock();
            if state.is_closed && item.is_some() {
                tracing::error!(
                    component = spout,
                    "its iterator gave an item after the run had ended, which is lost; read a \
                     source that waits for its items with `Reliable::channel`"
                );
            }
            state.is_reading = false;
            state.is_closed |= !matches!(item, Some(Ok(_)));
            state.bytes = state.bytes.saturating_add(bytes);
            state.items.extend(item);
            state.spout.take().into_iter().for_each(Waker::wake);
        }
    }
}

impl<T> State<T> {
    fn must_wait(&self) -> bool {
        self.is_paused || self.items.len() >= self.capacity || self.bytes >= MOST_BYTES
    }
}
