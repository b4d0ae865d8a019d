//! The timers and expiries of one state, in one domain of time.

use super::agenda::Agenda;
use super::coder::Coder;
use super::content::One;
use super::keyed::StateKey;
use super::list::{ListChange, Lists};
use crate::Timestamp;

/// What a timer or expiry goes by.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Clock,
    Event,
}

pub struct Schedule<K> {
    /// Each key's are in order.
    pub timers: Agenda<K, Lists<Timestamp>>,
    pub expiries: Agenda<K, One<Timestamp>>,
    /// No timer is later than this.
    pub horizon: Timestamp,
}

impl<K: StateKey> Schedule<K> {
    pub fn new() -> Self {
        Self {
            timers: Agenda::new(Lists(Coder::of_tuple()), |times| times.items[0]),
            expiries: Agenda::new(One(Coder::of_tuple()), |&time| time),
            horizon: Timestamp::MIN,
        }
    }

    /// Follows the restore of its logs.
    pub fn rebuild(&mut self) {
        self.timers.rebuild();
        self.expiries.rebuild();
        let last = self.timers.times.iter().filter_map(|(_, times)| times.items.back());
        self.horizon = last.copied().max().unwrap_or(Timestamp::MIN);
    }

    #[inline]
    pub fn forget_expiry(&mut self, key: &K) {
        if self.expiries.times.len() > 0 {
            self.expiries.times.remove(key);
        }
    }

    pub fn expire_at(&mut self, key: &K, time: Timestamp) {
        self.expiries.expect(key, time);
        self.expiries.times.set(key, time);
    }

    pub fn wake_at(&mut self, key: &K, time: Timestamp) {
        self.horizon = self.horizon.max(time);
        self.timers.expect(key, time);
        let (times, mut recorder) = self.timers.times.patch(key);
        match times.items.binary_search(&time) {
            Ok(_) => {}
            Err(at) if at == times.items.len() => {
                recorder.record(|_| ListChange::Pushed);
                times.items.push_back(time);
            }
            Err(at) => self.timers.times.edit(key, Default::default).rewrite().insert(at, time),
        }
    }

    pub fn cancel_timer(&mut self, key: &K, time: Timestamp) {
        let Some(times) = self.timers.times.get(key) else { return };
        match times.items.binary_search(&time) {
            Ok(0) => self.remove_first_timer(key, time),
            Ok(at) => drop(self.timers.times.edit(key, Default::default).rewrite().remove(at)),
            Err(_) => {}
        }
    }

    /// Does one step towards the next timer. If that is due, removes it and returns its key and time.
    pub fn take_timer(&mut self, now: Timestamp) -> Option<(K, Timestamp)> {
        let (key, time) = self.timers.take_due(now)?;
        self.remove_first_timer(&key, time);
        Some((key, time))
    }

    fn remove_first_timer(&mut self, key: &K, time: Timestamp) {
        let (times, mut recorder) = self.timers.times.patch(key);
        if times.items.len() == 1 {
            self.timers.times.remove(key);
        } else {
            recorder.record(|_| ListChange::Popped(time));
            times.pop_front();
        }
    }
}
