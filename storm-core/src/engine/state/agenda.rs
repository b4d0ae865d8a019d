//! Finds the key whose time comes first.
//!
//! The times themselves are state. This is only an index, which has each key no later than its time,
//! and is put right when that comes. So putting a time off, as for each tuple of a key, costs it nothing.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::content::Content;
use super::keyed::{Keyed, StateKey};
use crate::Timestamp;

/// It is rebuilt when it has this many entries more than twice its keys.
const SLACK: usize = 1_024;

pub struct Agenda<K, C: Content> {
    pub times: Keyed<K, C>,
    /// The first time in a key's data.
    first: fn(&C::Data) -> Timestamp,
    index: BinaryHeap<Entry<K>>,
}

struct Entry<K>(Reverse<Timestamp>, K);

impl<K: StateKey, C: Content> Agenda<K, C> {
    pub fn new(content: C, first: fn(&C::Data) -> Timestamp) -> Self {
        Self { times: Keyed::new(content), first, index: BinaryHeap::new() }
    }

    /// Must come before the key is given this time.
    pub fn expect(&mut self, key: &K, time: Timestamp) {
        if self.times.get(key).is_none_or(|data| time < (self.first)(data)) {
            self.index.push(Entry(Reverse(time), key.clone()));
        }
    }

    pub fn rebuild(&mut self) {
        let entry = |(key, data): (&K, _)| Entry(Reverse((self.first)(data)), key.clone());
        self.index = self.times.iter().map(entry).collect();
    }

    /// A time before which nothing is due.
    pub fn earliest(&self) -> Option<Timestamp> {
        self.index.peek().map(|entry| entry.0.0)
    }

    /// Looks at one entry that has come by `now`, and returns its key if that is really due. The
    /// entry stays until the key's time has changed, so that the change can be undone.
    pub fn take_due(&mut self, now: Timestamp) -> Option<(K, Timestamp)> {
        let mut entry = self.index.peek_mut().filter(|entry| entry.0.0 <= now)?;
        match self.times.get(&entry.1).map(self.first) {
            Some(time) if time <= entry.0.0 => return Some((entry.1.clone(), time)),
            Some(time) => entry.0 = Reverse(time),
            None => drop(PeekMut::pop(entry)),
        }
        None
    }

    /// Only between calls.
    pub fn tidy(&mut self) {
        if self.index.len() > 2 * self.times.len() + SLACK {
            self.rebuild();
        }
    }
}

impl<K> Ord for Entry<K> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<K> PartialOrd for Entry<K> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K> PartialEq for Entry<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K> Eq for Entry<K> {}
