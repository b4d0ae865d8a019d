//! A sorted map for each key, which is saved by the entries that have changed.
//!
//! A record is a byte that is 1 if it replaces the map, then a count and so many entries. Each is a
//! key and an optional value, where none stands for a removal.

use super::coder::Coder;
use super::content::Content;
use super::sorted::Sorted;
use crate::Tuple;
use crate::codec::decoder::Decoder;
use crate::codec::encoder::Encoder;
use crate::codec::{Error, Schema, schema_of};

/// Writing a map of up to this many bytes whole costs less than noting which entries change.
const MOST_REWRITTEN: usize = 256;

pub struct Maps<M, V>(pub Coder<V>, pub std::marker::PhantomData<M>);

pub struct Map<M, V> {
    pub entries: Sorted<M, V>,
    /// In any order, and some more than once. `None` if it must be written whole.
    #[expect(clippy::box_collection, reason = "the table that holds these stays small")]
    changed: Option<Box<Vec<M>>>,
}

impl<M, V> Default for Map<M, V> {
    fn default() -> Self {
        Self { entries: Sorted::default(), changed: None }
    }
}

impl<M: Ord + Clone, V> Map<M, V> {
    /// For a change to the entry of this key alone.
    #[inline]
    pub fn change(&mut self, key: &M) -> &mut Sorted<M, V> {
        if let Some(changed) = self.changed.as_mut().filter(|changed| changed.last() != Some(key)) {
            changed.push(key.clone());
            if changed.len() == changed.capacity() {
                self.tidy_changes();
            }
        }
        &mut self.entries
    }

    /// Leaves each changed key once, in order, with room for as many again.
    #[inline(never)]
    fn tidy_changes(&mut self) {
        let Some(changed) = &mut self.changed else { return };
        changed.sort();
        changed.dedup();
        if changed.len() > self.entries.len() {
            self.changed = None;
        } else {
            changed.reserve(changed.len());
        }
    }

    fn counted(&self) -> impl ExactSizeIterator<Item = (&M, &V)> {
        let mut entries = self.entries.iter();
        (0..self.entries.len()).map(move |_| entries.next().expect("it is counted"))
    }

    fn mark_saved(&mut self, is_whole: bool, bytes: usize) {
        self.changed = (!is_whole || bytes > MOST_REWRITTEN).then(Box::default);
    }
}

impl<M: Tuple + Ord, V: Send + 'static> Content for Maps<M, V> {
    type Data = Map<M, V>;
    /// An entry as it was.
    type Change = (M, Option<V>);
    const IS_INCREMENTAL: bool = true;

    fn schemas(&self) -> Vec<Schema> {
        vec![schema_of::<M>(), self.0.schema()]
    }

    fn write(&self, map: &mut Map<M, V>, whole: bool, out: &mut Encoder<'_>) -> Result<(), Error> {
        let entry = |key: &M, value: Option<&V>, out: &mut Encoder<'_>| {
            M::encode_tuple(key, out)?;
            out.byte(value.is_some().into());
            value.map_or(Ok(()), |value| self.0.encode(value, out))
        };
        map.tidy_changes();
        let (changed, start) = (map.changed.take().filter(|_| !whole), out.len());
        out.byte(changed.is_none().into());
        let value_of = |key| map.entries.get(key).map(|(_, value)| value);
        match &changed {
            Some(keys) => out.items(keys.iter(), |key, out| entry(key, value_of(key), out)),
            None => out.items(map.counted(), |(key, value), out| entry(key, Some(value), out)),
        }?;
        map.mark_saved(changed.is_none(), out.len() - start);
        Ok(())
    }

    fn show(&self, map: &Map<M, V>, out: &mut Encoder<'_>) -> Result<(), Error> {
        out.items(map.counted(), |(key, value), out| {
            M::encode_tuple(key, out)?;
            self.0.encode(value, out)
        })
    }

    fn read(
        &self,
        input: &mut Decoder<'_>,
        former: Option<&mut Map<M, V>>,
    ) -> Result<Option<Map<M, V>>, Error> {
        let mut new = None;
        let map = former.unwrap_or_else(|| new.insert(Map::default()));
        let (start, is_whole) = (input.rest().len(), input.flag()?);
        if is_whole {
            map.entries = Sorted::default();
        }
        let entries = input.items(|input| {
            let key = M::decode_tuple(input)?;
            Ok((key, input.flag()?.then(|| self.0.decode(input)).transpose()?))
        })?;
        entries.into_iter().for_each(|(key, value)| set(&mut map.entries, key, value));
        map.mark_saved(is_whole, start - input.rest().len());
        Ok(new)
    }

    fn copy(&self, map: &Map<M, V>) -> Map<M, V> {
        let mut copy = Map::default();
        for (key, value) in map.entries.iter() {
            copy.entries.insert(key.clone(), self.0.copy(value));
        }
        copy
    }

    #[inline(always)]
    fn prefetch(map: &Map<M, V>) {
        map.entries.prefetch();
    }

    fn undo(map: &mut Map<M, V>, (key, former): (M, Option<V>)) {
        set(map.change(&key), key, former);
    }
}

fn set<M: Ord, V>(entries: &mut Sorted<M, V>, key: M, value: Option<V>) {
    match value {
        Some(value) => entries.insert(key, value),
        None => entries.remove(&key),
    };
}
