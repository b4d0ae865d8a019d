use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::collections::btree_map::{Iter, Range};
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::common::keyed_state;
use crate::checkpoint::snapshot::StateKind;
use crate::engine::state::coder::Coder;
use crate::engine::state::map::Maps;
use crate::engine::state::scoped::{Scoped, current};
use crate::{StateKey, Tuple};

/// Like a [`State`](crate::State) of `BTreeMap<M, V>`, but a checkpoint saves only the entries that
/// have changed, and a call that may fail copies no more than those.
pub struct MapState<K, M: Tuple + Ord, V: Send + 'static>(Scoped<K, Maps<M, V>>);

keyed_state! {
    MapState<K, M, V> where [M: Tuple + Ord, V: Send + 'static],
    Coder<V> => |coder| Scoped::new(StateKind::Map, Maps(coder, PhantomData))
}

impl<K: StateKey, M: Tuple + Ord, V: Send + 'static> MapState<K, M, V> {
    /// The current key's entries, in order.
    pub fn iter(&self) -> Iter<'_, M, V> {
        self.entries().map(BTreeMap::iter).unwrap_or_default()
    }

    /// Some of those.
    pub fn range(&self, range: impl RangeBounds<M>) -> Range<'_, M, V> {
        self.entries().map(|entries| entries.range(range)).unwrap_or_default()
    }

    /// How many entries the current key has.
    pub fn len(&self) -> usize {
        self.iter().len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of one entry.
    pub fn get<Q: Ord + ?Sized>(&self, entry: &Q) -> Option<&V>
    where
        M: Borrow<Q>,
    {
        self.entries()?.get(entry)
    }

    /// The same, to change.
    pub fn get_mut(&mut self, entry: &M) -> Option<&mut V> {
        self.get(entry)?;
        self.change(entry).get_mut(entry)
    }

    /// The value of one entry, which begins as the default.
    pub fn or_default(&mut self, entry: M) -> &mut V
    where
        V: Default,
    {
        self.change(&entry).entry(entry).or_default()
    }

    /// Sets an entry, and returns its former value.
    pub fn insert(&mut self, entry: M, value: V) -> Option<V> {
        self.change(&entry).insert(entry, value)
    }

    /// Removes an entry, and returns its value.
    pub fn remove<Q: Ord + ?Sized>(&mut self, entry: &Q) -> Option<V>
    where
        M: Borrow<Q>,
    {
        let entry = self.entries()?.get_key_value(entry)?.0.clone();
        if self.len() == 1 {
            return self.take().into_values().next();
        }
        self.change(&entry).remove::<M>(&entry)
    }

    /// Removes all the entries, and returns them.
    pub fn take(&mut self) -> BTreeMap<M, V> {
        self.0.take().map(|map| map.entries).unwrap_or_default()
    }

    fn entries(&self) -> Option<&BTreeMap<M, V>> {
        self.0.data.get(self.key()).map(|map| &map.entries)
    }

    fn change(&mut self, entry: &M) -> &mut BTreeMap<M, V> {
        let (map, mut recorder) = self.0.data.patch(current(&self.0.key));
        recorder.record(|maps| (entry.clone(), map.entries.get(entry).map(|it| maps.0.copy(it))));
        map.change(entry)
    }
}
