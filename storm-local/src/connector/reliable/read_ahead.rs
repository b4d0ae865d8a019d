//! Reads an iterator on a thread of its own, since a blocked `next_tuple` could neither send the
//! tuples before it nor hear of their fate.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::{Condvar, Mutex};
use storm_core::Fault;
use storm_core::catch_panic;

use super::feed::{Feed, Pulled};

/// The thread fills one buffer while the spout empties another.
const BUFFER: usize = 1_024;

struct Pipe<T> {
    state: Mutex<State<T>>,
    has_room: Condvar,
}

struct State<T> {
    items: VecDeque<Result<T, Fault>>,
    spout: Option<Waker>,
    /// Either end has gone.
    is_closed: bool,
}

struct Reader<T> {
    pipe: Arc<Pipe<T>>,
    taken: VecDeque<Result<T, Fault>>,
}

pub fn feed<T: Send + 'static>(
    items: impl Iterator<Item = Result<T, Fault>> + Send + 'static,
) -> Feed<T> {
    let state = Mutex::new(State { items: VecDeque::new(), spout: None, is_closed: false });
    let mut reader =
        Reader { pipe: Arc::new(Pipe { state, has_room: Condvar::new() }), taken: VecDeque::new() };
    let mut unread = Some(items);
    Box::new(move |waker, ctx| {
        if let Some(items) = unread.as_mut().filter(|_| ctx.is_simulated()) {
            return items.next().map_or(Pulled::End, Pulled::Item);
        }
        if let Some(items) = unread.take() {
            let pipe = reader.pipe.clone();
            let thread = std::thread::Builder::new().name("storm-reader".into());
            if let Err(error) = thread.spawn(move || pipe.fill(items)) {
                return Pulled::Item(Err(error.into()));
            }
        }
        reader.pull(waker)
    })
}

impl<T> Pipe<T> {
    fn fill(&self, mut items: impl Iterator<Item = Result<T, Fault>>) {
        loop {
            let item = catch_panic(|| items.next().transpose()).transpose();
            let mut state = self.state.lock();
            state.is_closed |= !matches!(item, Some(Ok(_)));
            state.items.extend(item);
            if let Some(spout) = state.spout.take() {
                spout.wake();
            }
            self.has_room
                .wait_while(&mut state, |state| state.items.len() >= BUFFER && !state.is_closed);
            if state.is_closed {
                return;
            }
        }
    }
}

impl<T> Reader<T> {
    fn pull(&mut self, waker: &Waker) -> Pulled<Result<T, Fault>> {
        if self.taken.is_empty() {
            let mut state = self.pipe.state.lock();
            if state.items.is_empty() && !state.is_closed {
                state.spout = Some(waker.clone());
                return Pulled::Pending;
            }
            std::mem::swap(&mut state.items, &mut self.taken);
            self.pipe.has_room.notify_one();
        }
        self.taken.pop_front().map_or(Pulled::End, Pulled::Item)
    }
}

impl<T> Drop for Reader<T> {
    fn drop(&mut self) {
        self.pipe.state.lock().is_closed = true;
        self.pipe.has_room.notify_one();
    }
}
