use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::common::keyed_state;
use crate::checkpoint::snapshot::StateKind;
use crate::engine::state::coder::Coder;
use crate::engine::state::map::Maps;
use crate::engine::state::scoped::{Scoped, current};
use crate::engine::state::sorted::{Entries, Sorted};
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
    #[inline]
    pub fn iter(&self) -> Entries<'_, M, V> {
        self.range(..)
    }

    /// Some of those.
    #[inline]
    pub fn range(&self, range: impl RangeBounds<M>) -> Entries<'_, M, V> {
        self.entries().map(|entries| entries.range(range)).unwrap_or_default()
    }

    /// How many entries the current key has.
    pub fn len(&self) -> usize {
        self.entries().map_or(0, Sorted::len)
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
        self.entries()?.get(entry).map(|(_, value)| value)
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
        self.change(&entry).or_insert_with(entry, V::default)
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
        let entries = self.entries()?;
        let entry = entries.get(entry)?.0.clone();
        if entries.len() == 1 {
            return self.0.take()?.entries.remove(&entry);
        }
        self.change(&entry).remove(&entry)
    }

    /// Removes all the entries, and returns them.
    pub fn take(&mut self) -> BTreeMap<M, V> {
        self.0.take().map(|map| map.entries.into_entries().collect()).unwrap_or_default()
    }

    #[inline(always)]
    fn entries(&self) -> Option<&Sorted<M, V>> {
        self.0.data.get(self.key()).map(|map| &map.entries)
    }

    #[inline]
    fn change(&mut self, entry: &M) -> &mut Sorted<M, V> {
        let (map, mut recorder) = self.0.data.patch(current(&self.0.key));
        recorder.record(|maps| (entry.clone(), map.entries.get(entry).map(|it| maps.0.copy(it.1))));
        map.change(entry)
    }
}
