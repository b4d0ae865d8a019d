//! The items that were taken from a source together, kept for their replays.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use storm_core::{Context, Fault, Timestamp, Tuple};

use crate::connector::reader::{Records, note_time};

/// Enough to make the cost of a batch small beside that of its items.
pub const MOST_ITEMS: usize = 1_024;
const MOST_BYTES: usize = 1 << 20;
/// One item that keeps failing keeps the slots of its whole batch.
const MOST_SLOT_BYTES: usize = 32 << 10;

pub type OnAck<T> = Arc<Mutex<dyn FnMut(T) + Send>>;

pub struct Items<T> {
    /// A slot is emptied when its tuple is settled.
    slots: Vec<Option<T>>,
    heap_bytes: usize,
    pub on_ack: Option<OnAck<T>>,
}

impl<T: Tuple> Items<T> {
    const CAPACITY: usize = {
        let fitting = MOST_SLOT_BYTES.div_ceil(size_of::<Option<T>>());
        if fitting < MOST_ITEMS { fitting } else { MOST_ITEMS }
    };

    pub fn expecting(count: usize) -> Self {
        Self { slots: Vec::with_capacity(count.min(Self::CAPACITY)), heap_bytes: 0, on_ack: None }
    }

    /// Returns the memory that the item takes.
    #[inline]
    pub fn push(&mut self, tuple: T) -> usize {
        let heap_bytes = tuple.heap_bytes();
        self.heap_bytes += heap_bytes;
        self.slots.push(Some(tuple));
        size_of::<T>() + heap_bytes
    }

    /// How many more items fit, whatever their size.
    #[inline]
    pub fn room(&self) -> usize {
        Self::CAPACITY.saturating_sub(self.slots.len())
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.room() == 0 || self.heap_bytes >= MOST_BYTES
    }

    /// Raises `latest` to the greatest of their event times that moves the watermark.
    pub fn note_times(&self, latest: &mut Timestamp, ctx: &Context) {
        self.slots.iter().flatten().for_each(|tuple| note_time(latest, tuple, ctx));
    }

    #[inline]
    fn copy(&self, index: usize) -> T {
        self.slots[index].clone().expect("it is not settled")
    }
}

impl<T: Tuple> Records for Items<T> {
    type Tuple = T;
    type Letter = T;
    type Position = ();

    #[inline]
    fn count(&self) -> usize {
        self.slots.len()
    }

    fn bytes(&self) -> usize {
        self.slots.len() * size_of::<T>() + self.heap_bytes
    }

    #[inline]
    fn decode(&mut self, index: usize) -> Result<Option<T>, Fault> {
        Ok(Some(self.copy(index)))
    }

    fn letter(&mut self, index: usize) -> T {
        self.copy(index)
    }

    fn position(&self, _: usize) {}

    #[inline]
    fn settle(&mut self, index: usize) {
        if let (Some(tuple), Some(on_ack)) = (self.slots[index].take(), &self.on_ack) {
            on_ack.lock()(tuple);
        }
    }

    #[inline]
    fn decode_once(&mut self, index: usize) -> Result<Option<T>, Fault> {
        if self.needs_settling() { self.decode(index) } else { Ok(self.slots[index].take()) }
    }

    #[inline]
    fn needs_settling(&self) -> bool {
        self.on_ack.is_some()
    }
}

/// How many items a spout takes in some time. What is taken from a source cannot be put back, so
/// this is all that is taken ahead, and a kill soon drains it.
pub struct Pace {
    pub items: usize,
    time: Duration,
    bounds: (usize, usize),
    last_taken: Instant,
}

impl Pace {
    pub fn new(time: Duration, least: usize, most: usize) -> Self {
        Self { items: least, time, bounds: (least, most), last_taken: Instant::now() }
    }

    /// The spout has come for more, and is given `count` items.
    pub fn record(&mut self, count: usize) {
        let now = Instant::now();
        let lasted = now - std::mem::replace(&mut self.last_taken, now);
        let fitting = (count as f64 * self.time.div_duration_f64(lasted)) as usize;
        self.items = fitting.clamp(self.bounds.0, self.bounds.1.min(2 * self.items));
    }
}
