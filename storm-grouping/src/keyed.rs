//! The groupings that route by a key.

use storm_core::grouping::{Chosen, Grouping, GroupingSpec, Subscription};
use storm_core::macro_support::state::KeyOf;
use storm_core::{Context, Fault};

use crate::parts::{Copies, Parts};
use crate::{Selector, position};

/// Keeps the memory of a partial-key grouping linear in tasks. A power of two.
const MOST_COUNTS: usize = 1_024;

/// `fields(..)`: equal keys reach the same task, from any sender, in any process or release.
///
/// Of `n` tasks, a key with [hash](storm_core::KeyHasher) `h` goes to the one at position `h × n / 2⁶⁴`.
pub struct Fields<T, Kind, W> {
    key: Selector<T, Kind, W>,
    targets: usize,
}

impl<T, Kind, W> Fields<T, Kind, W> {
    /// Groups by `key`.
    pub fn new(key: Selector<T, Kind, W>) -> Self {
        Self { key, targets: 0 }
    }
}

impl<T, Kind, W: Clone> Clone for Fields<T, Kind, W> {
    fn clone(&self) -> Self {
        Self { key: self.key.clone(), targets: self.targets }
    }
}

impl<T: 'static, Kind: 'static, W> Grouping<T> for Fields<T, Kind, W>
where
    W: Parts<T> + Send + 'static,
{
    fn prepare(&mut self, _: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        self.targets = subscription.targets.len();
        Ok(())
    }

    #[inline]
    fn choose(&mut self, tuple: &T, chosen: &mut Chosen) {
        chosen.add(position(self.key.hash(tuple), self.targets));
    }

    fn deal(&mut self, tuples: usize, counts: &mut [usize]) -> bool {
        let [only] = counts else { return false };
        *only += tuples;
        true
    }

    fn describe(&self) -> GroupingSpec {
        describe("fields", &self.key).keyed_by::<Kind>()
    }
}

impl<T: 'static, Kind: 'static, W, K, N> KeyOf<T, K, N> for Fields<T, Kind, W>
where
    W: Copies<T, K, N> + Clone + Send + 'static,
{
    #[inline(always)]
    fn copy_key(&self, tuple: &T, slot: &mut Option<K>) {
        // A restore gives the key `()` to the task that `global` chooses.
        const { assert!(size_of::<K>() > 0, "state with only one key needs an edge `by global`") };
        match slot {
            Some(key) => self.key.parts.overwrite(tuple, key),
            None => *slot = Some(self.key.parts.to_key(tuple)),
        }
    }
}

/// `partial_key(..)`: each key has two tasks, and a tuple goes to the one that this sender has used
/// less. That evens out hot keys, at the price of merging two partial results downstream.
pub struct PartialKey<T, Kind, W> {
    key: Selector<T, Kind, W>,
    targets: usize,
    /// By target. With very many, those whose positions are equal modulo its length share a count.
    sent: Vec<u64>,
}

impl<T, Kind, W> PartialKey<T, Kind, W> {
    /// Groups by `key`.
    pub fn new(key: Selector<T, Kind, W>) -> Self {
        Self { key, targets: 0, sent: Vec::new() }
    }
}

impl<T, Kind, W: Clone> Clone for PartialKey<T, Kind, W> {
    fn clone(&self) -> Self {
        Self { key: self.key.clone(), targets: self.targets, sent: self.sent.clone() }
    }
}

impl<T: 'static, Kind: 'static, W> Grouping<T> for PartialKey<T, Kind, W>
where
    W: Parts<T> + Send + 'static,
{
    fn prepare(&mut self, _: &Context, subscription: &Subscription<'_>) -> Result<(), Fault> {
        self.targets = subscription.targets.len();
        self.sent = vec![0; self.targets.next_power_of_two().min(MOST_COUNTS)];
        Ok(())
    }

    #[inline]
    fn choose(&mut self, tuple: &T, chosen: &mut Chosen) {
        let (hash, targets) = (self.key.hash(tuple), self.targets);
        let first = position(hash, targets);
        let second = (first + 1 + position(hash.rotate_left(32), targets - 1)) % targets;
        let mask = self.sent.len() - 1;
        let is_second = self.sent[second & mask] < self.sent[first & mask];
        let lighter = if is_second { second } else { first };
        self.sent[lighter & mask] += 1;
        chosen.add(lighter);
    }

    fn describe(&self) -> GroupingSpec {
        describe("partial_key", &self.key)
    }
}

fn describe<T, Kind, W>(name: &'static str, key: &Selector<T, Kind, W>) -> GroupingSpec {
    let mut spec = GroupingSpec::named(name);
    spec.fields.clone_from(&key.names);
    spec
}
