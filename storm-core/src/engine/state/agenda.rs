//! Finds the key whose time comes first.
//!
//! The times themselves are state. This is only an index, which has each key no later than its time,
//! and is put right when that comes. So putting a time off, as for each tuple of a key, costs it nothing.

use std::collections::BTreeMap;

use super::content::Content;
use super::keyed::{Keyed, StateKey};
use crate::Timestamp;

/// It is rebuilt when it has this many entries more than twice its keys.
const SLACK: usize = 1_024;

pub struct Agenda<K, C: Content> {
    pub times: Keyed<K, C>,
    /// The first time in a key's data.
    first: fn(&C::Data) -> Timestamp,
    /// Many keys share a time, such as the end of a window. None of these lists is empty.
    index: BTreeMap<Timestamp, Vec<K>>,
    entries: usize,
}

impl<K: StateKey, C: Content> Agenda<K, C> {
    pub fn new(content: C, first: fn(&C::Data) -> Timestamp) -> Self {
        Self { times: Keyed::new(content), first, index: BTreeMap::new(), entries: 0 }
    }

    /// Must come before the key is given this time.
    pub fn expect(&mut self, key: &K, time: Timestamp) {
        let is_next = self.next().is_some_and(|(at, next)| at <= time && next == key);
        if !is_next && self.times.get(key).is_none_or(|data| time < (self.first)(data)) {
            self.index.entry(time).or_default().push(key.clone());
            self.entries += 1;
        }
    }

    pub fn rebuild(&mut self) {
        self.index.clear();
        for (key, data) in self.times.iter() {
            self.index.entry((self.first)(data)).or_default().push(key.clone());
        }
        self.entries = self.times.len();
    }

    /// A time before which nothing is due.
    pub fn earliest(&self) -> Option<Timestamp> {
        self.next().map(|(at, _)| at)
    }

    /// Looks at one entry that has come by `now`, and returns its key if that is really due. The
    /// entry stays until the key's time has changed, so that the change can be undone.
    pub fn take_due(&mut self, now: Timestamp) -> Option<(K, Timestamp)> {
        let (at, key) = self.next().filter(|&(at, _)| at <= now)?;
        let time = self.times.get(key).map(self.first);
        if let Some(time) = time.filter(|&time| time <= at) {
            return Some((key.clone(), time));
        }
        let mut keys = self.index.first_entry()?;
        let key = keys.get_mut().pop()?;
        if keys.get().is_empty() {
            keys.remove();
        }
        match time {
            Some(time) => self.index.entry(time).or_default().push(key),
            None => self.entries -= 1,
        }
        None
    }

    /// The key of the entry that has so many before it.
    pub fn upcoming(&self, before: usize) -> Option<&K> {
        self.index.values().flat_map(|keys| keys.iter().rev()).nth(before)
    }

    /// Only between calls.
    pub fn tidy(&mut self) {
        if self.entries > 2 * self.times.len() + SLACK {
            self.rebuild();
        }
    }

    #[inline]
    fn next(&self) -> Option<(Timestamp, &K)> {
        let (&at, keys) = self.index.first_key_value()?;
        Some((at, keys.last()?))
    }
}
