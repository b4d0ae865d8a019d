//! One state parameter of a bolt: its data, timers and expiries, and the key of the current call.

use std::any::Any;
use std::sync::Arc;

use super::content::Content;
use super::keyed::{AnyKeyed, Keyed, StateKey};
use super::prefetch::Pass;
use super::schedule::{Domain, Schedule};
use crate::Timestamp;
use crate::checkpoint::lookup::{Found, Queryable};
use crate::checkpoint::snapshot::StateKind;
use crate::codec::Error;
use crate::engine::host::Clock;

/// With fewer timers than this, their keys' data is in the caches already.
const FEWEST_PREFETCHED: usize = 4_096;
/// How many keys expire in one step.
const EXPIRED_TOGETHER: usize = 64;

pub struct Scoped<K, C: Content> {
    pub key: Option<K>,
    pub data: Keyed<K, C>,
    /// By [`Domain`].
    schedules: Box<[Schedule<K>; 2]>,
    kind: StateKind,
    is_journaling: bool,
    prefetches_schedules: bool,
    clock: Option<Arc<dyn Clock>>,
}

#[inline(always)]
pub fn current<K>(key: &Option<K>) -> &K {
    key.as_ref().unwrap_or_else(|| no_key())
}

#[cold]
fn no_key() -> ! {
    panic!("this call has no current key; go through the keys with `iter` or `for_each_key`")
}

impl<K: StateKey, C: Content> Scoped<K, C> {
    pub fn new(kind: StateKind, content: C) -> Self {
        Self {
            key: None,
            data: Keyed::new(content),
            schedules: Box::new([Schedule::new(), Schedule::new()]),
            kind,
            is_journaling: false,
            prefetches_schedules: false,
            clock: None,
        }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.as_ref().expect("its task has started").timestamp()
    }

    /// Takes the current key's data, whose expiry goes with it.
    pub fn take(&mut self) -> Option<C::Data> {
        self.forget_expiry();
        self.data.take(current(&self.key))
    }

    pub fn remove(&mut self) {
        self.forget_expiry();
        self.data.remove(current(&self.key));
    }

    fn forget_expiry(&mut self) {
        self.each_schedule(Schedule::forget_expiry);
    }

    pub fn expire_at(&mut self, domain: Domain, time: Timestamp) {
        self.forget_expiry_in(if domain == Domain::Clock { Domain::Event } else { Domain::Clock });
        self.schedules[domain as usize].expire_at(current(&self.key), time);
    }

    fn forget_expiry_in(&mut self, domain: Domain) {
        self.schedules[domain as usize].forget_expiry(current(&self.key));
    }

    pub fn wake_at(&mut self, domain: Domain, time: Timestamp) {
        self.schedules[domain as usize].wake_at(current(&self.key), time);
    }

    pub fn cancel_timer(&mut self, time: Timestamp) {
        self.each_schedule(|schedule, key| schedule.cancel_timer(key, time));
    }

    pub fn cancel_timers(&mut self) {
        self.each_schedule(|schedule, key| {
            if schedule.timers.times.len() > 0 {
                schedule.timers.times.remove(key);
            }
        });
    }

    #[inline]
    fn each_schedule(&mut self, mut visit: impl FnMut(&mut Schedule<K>, &K)) {
        self.schedules.iter_mut().for_each(|schedule| visit(schedule, current(&self.key)));
    }

    /// Has `visit` called with each key as the current one.
    pub fn for_each_key<S>(
        state: &mut S,
        scoped: fn(&mut S) -> &mut Self,
        mut visit: impl FnMut(&mut S),
    ) {
        let keys: Vec<_> = scoped(state).data.iter().map(|(key, _)| key.clone()).collect();
        let own = scoped(state).key.take();
        for key in keys {
            scoped(state).key = Some(key);
            visit(state);
        }
        scoped(state).key = own;
    }
}

/// A key of any type, or a `Vec` of them. The box is reused from timer to timer.
pub type AnyKey = Box<dyn Any + Send>;

/// A `Scoped` of any types.
pub trait AnyState {
    /// Visits what is saved in a log of its own, with what its name adds to the parameter's.
    fn each_log(&mut self, visit: &mut dyn FnMut(&'static str, StateKind, &mut dyn AnyKeyed));
    fn describe(&self, name: &'static str) -> Queryable;
    /// Takes an encoded key.
    fn look_up(&self, key: &[u8]) -> Result<Found, Error>;
    /// Follows the restore of its logs.
    fn start(&mut self, clock: Arc<dyn Clock>);
    /// Makes this the current key, if it is of the right type. Otherwise there is none.
    fn enter(&mut self, key: Option<&dyn Any>);
    fn set_journaling(&mut self, is_on: bool);
    /// Picks the tables that are in use, and too large for the processor's caches. Returns their last pass.
    fn plan_prefetch(&mut self) -> Option<Pass>;
    /// Brings the current key's entries in those tables into the caches.
    fn prefetch(&self, pass: Pass);
    /// Does that for so many of the timers that come by `now`, and returns whether it has put their keys in `keys`.
    fn prefetch_timers(
        &self,
        domain: Domain,
        now: Timestamp,
        count: usize,
        keys: &mut AnyKey,
    ) -> bool;
    /// Does it for the data of those keys.
    fn prefetch_keys(&self, keys: &dyn Any);
    /// The changes so far stand, whatever becomes of the next call.
    fn keep_changes(&mut self);
    /// Shrinks the indexes of its timers, if need be. Only between calls.
    fn tidy(&mut self);
    /// Times before which no value expires, and no timer fires.
    fn earliest(&self, domain: Domain) -> (Option<Timestamp>, Option<Timestamp>);
    /// A time that no timer in event time is later than.
    fn horizon(&self) -> Timestamp;
    /// Does some steps towards removing what has expired by `now`.
    fn expire(&mut self, domain: Domain, now: Timestamp);
    /// Does one step towards the next timer. If that is due, removes it, puts its key in `key`, and
    /// returns its time.
    fn take_timer(&mut self, domain: Domain, now: Timestamp, key: &mut AnyKey)
    -> Option<Timestamp>;
}

impl<K: StateKey, C: Content> AnyState for Scoped<K, C> {
    fn each_log(&mut self, visit: &mut dyn FnMut(&'static str, StateKind, &mut dyn AnyKeyed)) {
        visit("", self.kind, &mut self.data);
        if self.kind != StateKind::Table {
            let [clock, event] = &mut *self.schedules;
            visit(" timers", StateKind::List, &mut clock.timers.times);
            visit(" expiries", StateKind::Value, &mut clock.expiries.times);
            visit(" event timers", StateKind::List, &mut event.timers.times);
            visit(" event expiries", StateKind::Value, &mut event.expiries.times);
        }
    }

    fn describe(&self, name: &'static str) -> Queryable {
        Queryable::new::<K>(name, self.kind, self.data.content().schemas())
    }

    fn look_up(&self, key: &[u8]) -> Result<Found, Error> {
        self.data.look_up(key)
    }

    fn start(&mut self, clock: Arc<dyn Clock>) {
        self.clock = Some(clock);
        self.schedules.iter_mut().for_each(Schedule::rebuild);
    }

    #[inline]
    fn enter(&mut self, key: Option<&dyn Any>) {
        match (key.and_then(<dyn Any>::downcast_ref), &mut self.key) {
            (Some(key), Some(own)) => own.clone_from(key),
            (key, own) => *own = key.cloned(),
        }
    }

    fn set_journaling(&mut self, is_on: bool) {
        self.is_journaling = is_on;
        self.each_log(&mut |_, _, keyed| keyed.set_journaling(is_on));
    }

    #[inline]
    fn plan_prefetch(&mut self) -> Option<Pass> {
        let mut last = None;
        for Schedule { timers, expiries, .. } in &mut *self.schedules {
            last = last.max(timers.times.plan_prefetch()).max(expiries.times.plan_prefetch());
        }
        self.prefetches_schedules = last.is_some();
        last.max(self.data.plan_prefetch())
    }

    #[inline(always)]
    fn prefetch(&self, pass: Pass) {
        let Some(key) = &self.key else { return };
        self.data.prefetch(key, pass);
        if self.prefetches_schedules {
            self.schedules.iter().for_each(|schedule| schedule.prefetch(key, pass));
        }
    }

    fn prefetch_timers(
        &self,
        domain: Domain,
        now: Timestamp,
        count: usize,
        keys: &mut AnyKey,
    ) -> bool {
        let timers = &self.schedules[domain as usize].timers;
        if timers.times.len() < FEWEST_PREFETCHED {
            return false;
        } else if !keys.is::<Vec<K>>() {
            *keys = Box::<Vec<K>>::default();
        }
        let keys = keys.downcast_mut().expect("it has just been made so");
        timers.upcoming(now, count, keys);
        timers.times.prefetch_all(keys);
        true
    }

    fn prefetch_keys(&self, keys: &dyn Any) {
        keys.downcast_ref::<Vec<K>>().into_iter().for_each(|keys| self.data.prefetch_all(keys));
    }

    #[inline(always)]
    fn keep_changes(&mut self) {
        if self.is_journaling {
            self.data.keep_changes();
            for schedule in &mut *self.schedules {
                schedule.timers.times.keep_changes();
                schedule.expiries.times.keep_changes();
            }
        }
    }

    fn tidy(&mut self) {
        for schedule in &mut *self.schedules {
            schedule.expiries.tidy();
            schedule.timers.tidy();
        }
    }

    #[inline]
    fn earliest(&self, domain: Domain) -> (Option<Timestamp>, Option<Timestamp>) {
        let schedule = &self.schedules[domain as usize];
        (schedule.expiries.earliest(), schedule.timers.earliest())
    }

    fn horizon(&self) -> Timestamp {
        self.schedules[Domain::Event as usize].horizon
    }

    fn expire(&mut self, domain: Domain, now: Timestamp) {
        let (expiries, keys) = (&mut self.schedules[domain as usize].expiries, &mut Vec::new());
        expiries.upcoming(now, EXPIRED_TOGETHER, keys);
        expiries.times.prefetch_all(keys);
        self.data.prefetch_all(keys);
        for _ in 0..keys.len() {
            if let Some((key, _)) = expiries.take_due(now) {
                expiries.times.remove(&key);
                self.data.remove(&key);
            }
        }
    }

    #[inline]
    fn take_timer(
        &mut self,
        domain: Domain,
        now: Timestamp,
        slot: &mut AnyKey,
    ) -> Option<Timestamp> {
        let (key, time) = self.schedules[domain as usize].take_timer(now)?;
        put(key, slot);
        Some(time)
    }
}

#[inline]
fn put<K: StateKey>(key: K, slot: &mut AnyKey) {
    match slot.downcast_mut() {
        Some(slot) => *slot = key,
        None => *slot = Box::new(key),
    }
}
