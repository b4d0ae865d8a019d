//! Sinks that show a test what they have received.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};
use storm_core::{Tracked, Tuple};
use storm_macros::bolt;

use crate::wait::FOREVER;

/// A list that its clones share, and that a test can wait on. As a bolt, it appends and acks.
pub struct Log<T>(Arc<(Mutex<Vec<T>>, Condvar)>);

impl<T> Log<T> {
    /// An empty one.
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Appends an item.
    pub fn push(&self, item: T) {
        self.lock().push(item);
        self.0.1.notify_all();
    }

    /// The items, in place.
    pub fn lock(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.0.lock()
    }

    /// How many items there are.
    pub fn len(&self) -> usize {
        self.lock().len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    /// Removes the items.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.lock())
    }

    /// Blocks until there are at least `len` items.
    #[track_caller]
    pub fn wait_for(&self, len: usize) {
        let mut items = self.lock();
        self.0.1.wait_while_for(&mut items, |items| items.len() < len, FOREVER);
        assert!(items.len() >= len, "only {} of {len} came", items.len());
    }
}

impl<T: Clone> Log<T> {
    /// A copy of the items.
    pub fn all(&self) -> Vec<T> {
        self.lock().clone()
    }
}

impl<T: Clone + Ord> Log<T> {
    /// A copy in ascending order.
    pub fn sorted(&self) -> Vec<T> {
        let mut items = self.all();
        items.sort();
        items
    }

    /// A copy in ascending order, without the repeats that replays bring.
    pub fn distinct(&self) -> Vec<T> {
        BTreeSet::from_iter(self.all()).into_iter().collect()
    }
}

#[bolt]
impl<T: Tuple> Log<T> {
    fn execute(&mut self, input: T) {
        self.push(input);
    }
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A sink that leaves its inputs for the test to settle.
#[derive(Clone)]
pub struct Keep<T = u64>(pub Log<Tracked<T>>);

#[bolt]
impl<T: Tuple> Keep<T> {
    /// An empty one.
    pub fn new() -> Self {
        Self(Log::new())
    }

    /// Waits for at least `count` inputs, and takes all that there are.
    #[track_caller]
    pub fn take(&self, count: usize) -> Vec<Tracked<T>> {
        self.0.wait_for(count);
        self.0.take()
    }

    /// As [`take`](Self::take), and acks them.
    #[track_caller]
    pub fn ack(&self, count: usize) -> Vec<T> {
        let parts = self.take(count).into_iter().map(Tracked::into_parts);
        parts.map(|(tuple, receipt)| (tuple, receipt.ack()).0).collect()
    }

    fn execute(&mut self, input: Tracked<T>) {
        self.0.push(input);
    }
}

impl<T: Tuple> Default for Keep<T> {
    fn default() -> Self {
        Self::new()
    }
}
