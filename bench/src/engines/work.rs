//! The per-tuple work that all Rust engines share, so that they differ only in how tuples move.

use std::ops::Range;

use compact_str::CompactString;
use storm_macros::tuple;

pub const PAYLOAD_BYTES: usize = 1024;
/// How many async calls may be in flight.
pub const CONCURRENCY: usize = 100;
const KEYS: u64 = 100_000;

#[tuple]
pub struct Event {
    pub key: u64,
    pub value: u64,
    pub noise: u64,
}

impl Event {
    #[inline]
    pub fn at(index: u64) -> Self {
        let noise = fastrand::Rng::with_seed(index).u64(..);
        Self { key: (noise >> 1) % KEYS, value: index, noise }
    }

    #[inline]
    pub fn incremented(&self) -> Self {
        Self { value: self.value + 1, ..*self }
    }
}

/// The indices of the input that one of several tasks emits. They are neighbours, since striding
/// through the corpus would measure cache misses, and more of them with more tasks.
pub fn share(input: u64, task: usize, tasks: usize) -> Range<u64> {
    let boundary = |task: usize| input * task as u64 / tasks as u64;
    boundary(task)..boundary(task + 1)
}

#[inline]
pub fn words(line: &str) -> impl Iterator<Item = CompactString> {
    line.split_ascii_whitespace().map(CompactString::new)
}

#[inline]
pub fn payload(index: u64) -> Vec<u8> {
    vec![index as u8; PAYLOAD_BYTES]
}

/// A figure that cannot be had without the payload's length and contents.
#[inline]
pub fn weight(payload: &[u8]) -> u64 {
    payload.len() as u64 + payload.last().copied().map_or(0, u64::from)
}

#[derive(Clone, Default)]
pub struct WordCounts(foldhash::HashMap<CompactString, u64>);

impl WordCounts {
    #[inline]
    pub fn add(&mut self, word: CompactString) {
        *self.0.entry(word).or_default() += 1;
    }

    pub fn set(&mut self, word: CompactString, count: u64) {
        self.0.insert(word, count);
    }

    pub fn totals(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(word, &count)| (word.as_str(), count))
    }
}

#[tuple]
#[derive(Default)]
pub struct Sum {
    tuples: u64,
    sum: u64,
}

impl Sum {
    #[inline]
    pub fn add(&mut self, value: u64) {
        self.tuples += 1;
        self.sum += value;
    }

    pub fn totals(&self) -> [(&str, u64); 2] {
        [("tuples", self.tuples), ("sum", self.sum)]
    }
}
