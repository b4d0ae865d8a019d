//! What passes between a spout and its threads: chunks or a fault one way, room and the order to
//! stop the other.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use storm_core::Fault;

use super::chunk::Chunk;

/// Bytes. It takes more when it is down to half, so that the reader is seldom woken.
const CAPACITY: usize = 2 << 20;

pub struct Inbox {
    state: Mutex<State>,
    room: Condvar,
    stop: Condvar,
    spout: Waker,
}

#[derive(Default)]
struct State {
    chunks: VecDeque<Chunk>,
    weight: usize,
    is_full: bool,
    is_spout_waiting: bool,
    fault: Option<Fault>,
    has_ended: bool,
    is_stopped: bool,
}

pub enum Taken {
    Chunk(Chunk),
    /// The spout will be woken when there is something.
    Nothing,
    End,
}

impl Inbox {
    pub fn new(spout: Waker) -> Self {
        Self { state: Mutex::default(), room: Condvar::new(), stop: Condvar::new(), spout }
    }

    pub fn take(&self) -> Result<Taken, Fault> {
        let mut state = self.state.lock();
        if let Some(fault) = state.fault.clone() {
            return Err(fault);
        }
        let Some(chunk) = state.chunks.pop_front() else {
            state.is_spout_waiting = true;
            return Ok(if state.has_ended { Taken::End } else { Taken::Nothing });
        };
        state.weight -= chunk.weight;
        if state.is_full && state.weight <= CAPACITY / 2 {
            state.is_full = false;
            self.room.notify_one();
        }
        Ok(Taken::Chunk(chunk))
    }

    /// Always takes the chunk, and returns whether there is room for more.
    pub fn put(&self, chunk: Chunk) -> bool {
        self.update(|state| {
            state.weight += chunk.weight;
            state.chunks.push_back(chunk);
            state.is_full |= state.weight >= CAPACITY;
            !state.is_full
        })
    }

    /// Has the spout return `fault` in place of any further chunk, and stops the threads.
    pub fn fail(&self, fault: Fault) {
        self.update(|state| _ = state.fault.get_or_insert(fault));
        self.stop();
    }

    /// No more records will come.
    pub fn end(&self) {
        self.update(|state| state.has_ended = true);
    }

    fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.lock();
        let result = change(&mut state);
        if std::mem::take(&mut state.is_spout_waiting) {
            drop(state);
            self.spout.wake_by_ref();
        }
        result
    }

    /// Returns whether there is room, having waited up to `time` for it.
    pub fn await_room(&self, time: Duration) -> bool {
        let mut state = self.state.lock();
        self.room.wait_while_for(&mut state, |state| state.is_full && !state.is_stopped, time);
        !state.is_full
    }

    pub fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.room.notify_all();
        self.stop.notify_all();
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().is_stopped
    }

    /// Returns whether the spout has stopped, having waited up to `time` for that.
    pub fn await_stop(&self, time: Duration) -> bool {
        let mut state = self.state.lock();
        self.stop.wait_while_for(&mut state, |state| !state.is_stopped, time);
        state.is_stopped
    }
}
