//! The source of every case: numbered events, with keys drawn evenly and out of order.

use storm_core::prelude::*;
use storm_macros::{spout, tuple};

#[tuple]
pub struct Event<K> {
    pub key: K,
    pub value: u64,
    #[time]
    pub at: Timestamp,
}

/// A million events make a second of event time.
pub fn event_of<K: EventKey>(number: u64, keys: u64) -> Event<K> {
    let at = Timestamp::from_millis((number / 1_000) as i64);
    Event { key: K::from_number(key_of(number, keys)), value: number % 1_000, at }
}

pub fn key_of(number: u64, keys: u64) -> u64 {
    let mixed = (number ^ number >> 17).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    ((u128::from(mixed) * u128::from(keys)) >> 64) as u64
}

pub trait EventKey: Tuple + Key {
    fn from_number(number: u64) -> Self;
    fn number(&self) -> u64;
}

impl EventKey for u64 {
    fn from_number(number: u64) -> Self {
        number
    }

    fn number(&self) -> u64 {
        *self
    }
}

impl EventKey for String {
    fn from_number(number: u64) -> Self {
        format!("merchant-{number}")
    }

    fn number(&self) -> u64 {
        self["merchant-".len()..].parse().expect("it was made from a number")
    }
}

#[derive(Clone)]
pub struct Events<K> {
    keys: u64,
    events: u64,
    /// This task's first number, and the step to its next.
    stride: (u64, u64),
    of: std::marker::PhantomData<K>,
}

#[spout]
impl<K: EventKey> Events<K> {
    pub fn new(keys: u64, events: u64) -> Self {
        Self { keys, events, stride: (0, 1), of: std::marker::PhantomData }
    }

    fn open(&mut self, ctx: &Context) {
        self.stride = (ctx.task_index() as u64, ctx.task_count() as u64);
    }

    fn next_tuple(&mut self, sent: &mut Position<u64>, out: &mut SpoutOut<Event<K>>) -> Next {
        let number = self.stride.0 + **sent * self.stride.1;
        if number >= self.events {
            return Next::Done;
        }
        out.emit(event_of(number, self.keys));
        **sent += 1;
        Next::Ready
    }
}
