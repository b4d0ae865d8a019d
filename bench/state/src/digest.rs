use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::events::{EventKey, key_of};

/// The sum of every key's sum, each with a weight of its own.
#[derive(Clone, Default)]
pub struct Digest(Arc<AtomicU64>);

#[inline]
pub fn weigh(key: u64, sum: u64) -> u64 {
    (key_of(key, u64::MAX) | 1).wrapping_mul(sum)
}

impl Digest {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn add(&self, sums: impl Iterator<Item = (u64, u64)>) {
        self.add_weighed(sums.map(|(key, sum)| weigh(key, sum)).fold(0, u64::wrapping_add));
    }

    pub fn add_weighed(&self, part: u64) {
        self.0.fetch_add(part, Relaxed);
    }

    pub fn add_all<'a, K: EventKey>(&self, sums: impl Iterator<Item = (&'a K, &'a u64)>) {
        self.add(sums.map(|(key, &sum)| (key.number(), sum)));
    }
}
