//! The requests that wait for one of a function's spout tasks in this process.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::task::Waker;

use parking_lot::Mutex;

use crate::CallError;

pub struct Queue<Q, A> {
    pub function: String,
    inner: Mutex<Inner<Q, A>>,
}

struct Inner<Q, A> {
    /// By number, which is the order that they came in.
    waiting: BTreeMap<u64, (Q, Caller<A>)>,
    next_number: u64,
    /// Each request in flight has a clone.
    places: Arc<()>,
    /// Those of the spout tasks that are open, each under a number of its own.
    wakers: BTreeMap<u64, Waker>,
    presence: Weak<Presence<Q, A>>,
}

/// Who waits for an answer. Dropping it tells them that the topology has gone.
pub struct Caller<A> {
    place: Arc<()>,
    tell: Box<dyn FnOnce(Result<A, CallError>) + Send>,
}

/// What the clones of a function's spout share. It outlasts a rollback, and goes when the run ends.
pub struct Presence<Q, A>(pub Arc<Queue<Q, A>>);

/// Takes its request back when it is dropped, unless a spout has it.
pub struct Ticket<'a, Q, A> {
    queue: &'a Queue<Q, A>,
    number: u64,
}

impl<Q, A> Queue<Q, A> {
    pub fn new(function: String) -> Self {
        let (waiting, next_number, places, wakers, presence) = Default::default();
        Self {
            function,
            inner: Mutex::new(Inner { waiting, next_number, places, wakers, presence }),
        }
    }

    pub fn presence(self: &Arc<Self>) -> Arc<Presence<Q, A>> {
        let mut inner = self.inner.lock();
        let presence = inner.presence.upgrade().unwrap_or_else(|| Arc::new(Presence(self.clone())));
        inner.presence = Arc::downgrade(&presence);
        presence
    }

    pub fn push(
        &self,
        request: Q,
        limit: usize,
        tell: impl FnOnce(Result<A, CallError>) + Send + 'static,
    ) -> Result<Ticket<'_, Q, A>, CallError> {
        let mut inner = self.inner.lock();
        if inner.presence.strong_count() == 0 {
            return Err(CallError::Unavailable(self.function.clone()));
        } else if Arc::strong_count(&inner.places) > limit {
            return Err(CallError::Busy(self.function.clone(), limit));
        }
        let caller = Caller { place: inner.places.clone(), tell: Box::new(tell) };
        let number = inner.take_number();
        inner.waiting.insert(number, (request, caller));
        let wakers: Vec<_> = inner.wakers.values().cloned().collect();
        drop(inner);
        wakers.into_iter().for_each(Waker::wake);
        Ok(Ticket { queue: self, number })
    }

    pub fn take_all(&self) -> BTreeMap<u64, (Q, Caller<A>)> {
        std::mem::take(&mut self.inner.lock().waiting)
    }

    /// Returns the number to unsubscribe with.
    pub fn subscribe(&self, waker: Waker) -> u64 {
        let mut inner = self.inner.lock();
        let number = inner.take_number();
        inner.wakers.insert(number, waker);
        number
    }

    pub fn unsubscribe(&self, number: u64) {
        self.inner.lock().wakers.remove(&number);
    }
}

impl<Q, A> Inner<Q, A> {
    fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number
    }
}

impl<A> Caller<A> {
    /// Its place is free first, so that the caller can use it again at once.
    pub fn tell(self, answer: Result<A, CallError>) {
        drop(self.place);
        (self.tell)(answer);
    }
}

impl<Q, A> Ticket<'_, Q, A> {
    /// Returns whether it was still waiting.
    pub fn withdraw(&self) -> bool {
        let withdrawn = self.queue.inner.lock().waiting.remove(&self.number);
        withdrawn.is_some()
    }
}

impl<Q, A> Drop for Ticket<'_, Q, A> {
    fn drop(&mut self) {
        self.withdraw();
    }
}

impl<Q, A> Drop for Presence<Q, A> {
    fn drop(&mut self) {
        drop(self.0.take_all());
    }
}
