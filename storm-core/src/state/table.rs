use std::borrow::Borrow;

use super::Managed;
use crate::checkpoint::snapshot::StateKind;
use crate::engine::state::coder::Coder;
use crate::engine::state::content::One;
use crate::engine::state::scoped::{AnyState, Scoped};
use crate::{Key, StateKey};

/// A map of which every task has the whole, such as rules or rates.
///
/// An input method that takes it as `&mut` fills it, and its edge must be `by all`. Other methods take
/// it as `&`. The first task's copy is the one that is saved.
pub struct SharedTable<K, V: Send + 'static>(Scoped<K, One<V>>);

impl<K: StateKey, V: Send + 'static> SharedTable<K, V> {
    /// The value of a key.
    #[inline]
    pub fn get<Q: Key + PartialEq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.0.data.get(key)
    }

    /// Every key with its value, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.data.iter()
    }

    /// How many keys it has.
    pub fn len(&self) -> usize {
        self.0.data.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Sets the value of a key.
    pub fn insert(&mut self, key: K, value: V) {
        self.0.data.set(&key, value);
    }

    /// Removes a key, and returns its value.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.0.data.take(key)
    }
}

impl<K: StateKey, V: Send + 'static> Managed for SharedTable<K, V> {
    type Coder = Coder<V>;

    fn create(coder: Coder<V>) -> Self {
        Self(Scoped::new(StateKind::Table, One(coder)))
    }

    #[inline(always)]
    fn erased(table: &mut Self) -> &mut dyn AnyState {
        &mut table.0
    }
}
