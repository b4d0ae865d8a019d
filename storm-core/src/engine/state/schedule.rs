//! The timers and expiries of one state, in one domain of time.

use super::agenda::Agenda;
use super::coder::Coder;
use super::content::One;
use super::keyed::StateKey;
use super::list::ListChange;
use super::prefetch::Pass;
use super::times::{Timers, Times};
use crate::Timestamp;

/// What a timer or expiry goes by.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Clock,
    Event,
}

pub struct Schedule<K> {
    pub timers: Agenda<K, Timers>,
    pub expiries: Agenda<K, One<Timestamp>>,
    /// No timer is later than this.
    pub horizon: Timestamp,
}

impl<K: StateKey> Schedule<K> {
    pub fn new() -> Self {
        Self {
            timers: Agenda::new(Timers::default(), Times::first),
            expiries: Agenda::new(One(Coder::of_tuple()), |&time| time),
            horizon: Timestamp::MIN,
        }
    }

    /// Follows the restore of its logs.
    pub fn rebuild(&mut self) {
        self.timers.rebuild();
        self.expiries.rebuild();
        let last = self.timers.times.iter().map(|(_, times)| times.last());
        self.horizon = last.max().unwrap_or(Timestamp::MIN);
    }

    #[inline]
    pub fn prefetch(&self, key: &K, pass: Pass) {
        self.timers.times.prefetch(key, pass);
        self.expiries.times.prefetch(key, pass);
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
        let place = self.timers.times.get(key).map(|times| (times.search(time), times.len()));
        if let None | Some((Err(0), _)) = place {
            self.timers.bring_forward(key, time);
        }
        let all = &mut self.timers.times;
        match place {
            None => all.set(key, Times::One(time)),
            Some((Ok(_), _)) => {}
            Some((Err(at), len)) if at == len => {
                let (times, mut recorder) = all.patch(key);
                recorder.record(|_| ListChange::Pushed);
                times.list().items.push_back(time);
            }
            Some((Err(at), _)) => all.edit(key, Times::default).list().rewrite().insert(at, time),
        }
    }

    pub fn cancel_timer(&mut self, key: &K, time: Timestamp) {
        match self.timers.times.get(key).map(|times| times.search(time)) {
            Some(Ok(0)) => self.remove_first_timer(key, time),
            Some(Ok(at)) => {
                self.timers.times.edit(key, Times::default).list().rewrite().remove(at);
            }
            Some(Err(_)) | None => {}
        }
    }

    /// Does one step towards the next timer. If that is due, removes it and returns its key and time.
    pub fn take_timer(&mut self, now: Timestamp) -> Option<(K, Timestamp)> {
        let (key, time) = self.timers.take_due(now)?;
        self.remove_first_timer(&key, time);
        Some((key, time))
    }

    fn remove_first_timer(&mut self, key: &K, time: Timestamp) {
        if self.timers.times.get(key).is_some_and(|times| times.len() == 1) {
            return self.timers.times.remove(key);
        }
        let (times, mut recorder) = self.timers.times.patch(key);
        recorder.record(|_| ListChange::Popped(time));
        times.list().pop_front();
    }
}
