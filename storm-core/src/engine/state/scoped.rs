//! One state parameter of a bolt: its data, timers and expiries, and the key of the current call.

use std::any::Any;
use std::sync::Arc;

use super::agenda::Agenda;
use super::coder::Coder;
use super::content::{Content, One};
use super::keyed::{AnyKeyed, Keyed, StateKey};
use super::list::{ListChange, Lists};
use crate::Timestamp;
use crate::checkpoint::snapshot::StateKind;
use crate::engine::host::Clock;

const MOST_CACHED: usize = 200_000;

pub struct Scoped<K, C: Content> {
    pub key: Option<K>,
    pub data: Keyed<K, C>,
    /// Each key's are in order.
    timers: Agenda<K, Lists<Timestamp>>,
    expiries: Agenda<K, One<Timestamp>>,
    kind: StateKind,
    is_journaling: bool,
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
            timers: Agenda::new(Lists(Coder::of_tuple()), |times| times.items[0]),
            expiries: Agenda::new(One(Coder::of_tuple()), |&time| time),
            kind,
            is_journaling: false,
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
        if self.expiries.times.len() > 0 {
            self.expiries.times.remove(current(&self.key));
        }
    }

    pub fn expire_at(&mut self, time: Timestamp) {
        let key = current(&self.key);
        self.expiries.expect(key, time);
        self.expiries.times.set(key, time);
    }

    pub fn wake_at(&mut self, time: Timestamp) {
        let key = current(&self.key);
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

    pub fn cancel_timers(&mut self) {
        self.timers.times.remove(current(&self.key));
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

/// A [`Scoped`] of any types.
pub trait AnyState {
    /// Visits what is saved in a log of its own, with what its name adds to the parameter's.
    fn each_log(&mut self, visit: &mut dyn FnMut(&'static str, StateKind, &mut dyn AnyKeyed));
    /// Follows the restore of its logs.
    fn start(&mut self, clock: Arc<dyn Clock>);
    /// Makes this the current key, if it is of the right type. Otherwise there is none.
    fn enter(&mut self, key: Option<&dyn Any>);
    fn set_journaling(&mut self, is_on: bool);
    /// Whether it has too many keys for the processor's caches.
    fn is_large(&self) -> bool;
    /// Brings the current key's data into those caches.
    fn prefetch(&self);
    /// The changes so far stand, whatever becomes of the next call.
    fn keep_changes(&mut self);
    /// Times before which no value expires, and no timer fires.
    fn earliest(&mut self) -> (Option<Timestamp>, Option<Timestamp>);
    /// Does one step towards removing what has expired.
    fn expire(&mut self, now: Timestamp);
    /// Does one step towards the next timer. If that is due, removes it and returns its key and time.
    fn take_timer(&mut self, now: Timestamp) -> Option<(Box<dyn Any>, Timestamp)>;
}

impl<K: StateKey, C: Content> AnyState for Scoped<K, C> {
    fn each_log(&mut self, visit: &mut dyn FnMut(&'static str, StateKind, &mut dyn AnyKeyed)) {
        visit("", self.kind, &mut self.data);
        if self.kind != StateKind::Table {
            visit(" timers", StateKind::List, &mut self.timers.times);
            visit(" expiries", StateKind::Value, &mut self.expiries.times);
        }
    }

    fn start(&mut self, clock: Arc<dyn Clock>) {
        self.clock = Some(clock);
        self.timers.rebuild();
        self.expiries.rebuild();
    }

    fn enter(&mut self, key: Option<&dyn Any>) {
        self.key = key.and_then(<dyn Any>::downcast_ref).cloned();
    }

    fn set_journaling(&mut self, is_on: bool) {
        self.is_journaling = is_on;
        self.each_log(&mut |_, _, keyed| keyed.set_journaling(is_on));
    }

    #[inline(always)]
    fn is_large(&self) -> bool {
        self.data.len() > MOST_CACHED
    }

    #[inline(always)]
    fn prefetch(&self) {
        self.key.iter().for_each(|key| self.data.prefetch(key));
    }

    #[inline(always)]
    fn keep_changes(&mut self) {
        if self.is_journaling {
            self.data.keep_changes();
            self.timers.times.keep_changes();
            self.expiries.times.keep_changes();
        }
    }

    fn earliest(&mut self) -> (Option<Timestamp>, Option<Timestamp>) {
        self.expiries.tidy();
        self.timers.tidy();
        (self.expiries.earliest(), self.timers.earliest())
    }

    fn expire(&mut self, now: Timestamp) {
        if let Some((key, _)) = self.expiries.take_due(now) {
            self.expiries.times.remove(&key);
            self.data.remove(&key);
        }
    }

    fn take_timer(&mut self, now: Timestamp) -> Option<(Box<dyn Any>, Timestamp)> {
        let (key, time) = self.timers.take_due(now)?;
        let (times, mut recorder) = self.timers.times.patch(&key);
        if times.items.len() == 1 {
            self.timers.times.remove(&key);
        } else {
            recorder.record(|_| ListChange::Popped(time));
            times.pop_front();
        }
        Some((Box::new(key), time))
    }
}
