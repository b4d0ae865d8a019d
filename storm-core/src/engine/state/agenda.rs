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
/// The entry of the timer that has just fired, and the one after it.
const LOOKS: usize = 2;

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
    #[inline]
    pub fn expect(&mut self, key: &K, time: Timestamp) {
        if self.times.get(key).is_none_or(|data| time < (self.first)(data)) {
            self.bring_forward(key, time);
        }
    }

    /// The same, for a time that is known to be the key's first.
    #[inline]
    pub fn bring_forward(&mut self, key: &K, time: Timestamp) {
        if self.next().is_some_and(|(at, next)| at <= time && next == key) {
            return;
        }
        self.enter(key.clone(), time);
        self.entries += 1;
    }

    #[inline]
    fn enter(&mut self, key: K, time: Timestamp) {
        match self.index.last_entry().filter(|last| *last.key() == time) {
            Some(last) => last.into_mut().push(key),
            None => self.index.entry(time).or_default().push(key),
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
    #[inline]
    pub fn earliest(&self) -> Option<Timestamp> {
        self.next().map(|(at, _)| at)
    }

    /// Looks at a few entries of the earliest time, if that has come by `now`, for a key that is really
    /// due. Its entry stays until the key's time has changed, so that the change can be undone.
    #[inline]
    pub fn take_due(&mut self, now: Timestamp) -> Option<(K, Timestamp)> {
        for _ in 0..LOOKS {
            let mut keys = self.index.first_entry().filter(|keys| *keys.key() <= now)?;
            let key = keys.get().last()?;
            let time = self.times.get(key).map(self.first);
            if let Some(time) = time.filter(|time| time <= keys.key()) {
                return Some((key.clone(), time));
            }
            let key = keys.get_mut().pop()?;
            let was_last = keys.get().is_empty();
            if was_last {
                keys.remove();
            }
            match time {
                Some(time) => self.enter(key, time),
                None => self.entries -= 1,
            }
            if was_last {
                break;
            }
        }
        None
    }

    /// Replaces `keys` with those of the next so many entries that come by `now`.
    pub fn upcoming(&self, now: Timestamp, count: usize, keys: &mut Vec<K>) {
        let due = self.index.range(..=now).flat_map(|(_, keys)| keys.iter().rev());
        keys.clear();
        keys.extend(due.take(count).cloned());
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
