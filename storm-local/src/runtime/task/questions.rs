//! The lookups that wait for a bolt task's next turn.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use storm_core::engine::{BoltTask, Found};

/// A task that is stuck forgets the oldest beyond these. Whoever still waits asks again.
const MOST_WAITING: usize = 1_024;
/// Well within what a link carries in one message.
const LARGEST_VALUE: usize = 16 << 20;

pub type Answer = Result<Found, String>;

pub struct Question {
    /// Its position among the bolt's states.
    pub state: usize,
    pub key: Vec<u8>,
    pub reply: Box<dyn FnOnce(Answer) + Send>,
}

#[derive(Default)]
pub struct Questions {
    waiting: Mutex<VecDeque<Question>>,
    has_any: AtomicBool,
}

impl Questions {
    pub fn push(&self, question: Question) {
        let mut waiting = self.waiting.lock();
        if waiting.len() == MOST_WAITING {
            waiting.pop_front();
        }
        waiting.push_back(question);
        self.has_any.store(true, Release);
    }

    pub fn answer(&self, bolt: &mut dyn BoltTask) {
        if !self.has_any.load(Acquire) {
            return;
        }
        self.has_any.store(false, Release);
        let waiting = std::mem::take(&mut *self.waiting.lock());
        for Question { state, key, reply } in waiting {
            match bolt.look_up(state, &key) {
                Some(Ok(Found { value: Some(value), .. })) if value.len() > LARGEST_VALUE => {
                    reply(Err(
                        "it takes over 16 MiB; read it from the store, with `stormctl state`"
                            .into(),
                    ));
                }
                Some(found) => reply(found.map_err(|fault| fault.to_string())),
                None => {}
            }
        }
    }
}
