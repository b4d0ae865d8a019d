//! A sorted map for each key, which is saved by the entries that have changed.
//!
//! A record is a byte that is 1 if it replaces the map, then a count and so many entries. Each is a
//! key and an optional value, where none stands for a removal.

use std::collections::{BTreeMap, BTreeSet};

use super::coder::Coder;
use super::content::Content;
use crate::Tuple;
use crate::codec::decoder::Decoder;
use crate::codec::encoder::Encoder;
use crate::codec::{Error, Schema, schema_of};

pub struct Maps<M, V>(pub Coder<V>, pub std::marker::PhantomData<M>);

pub struct Map<M, V> {
    pub entries: BTreeMap<M, V>,
    /// `None` if it must be written whole.
    changed: Option<BTreeSet<M>>,
}

impl<M, V> Default for Map<M, V> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), changed: None }
    }
}

impl<M: Ord + Clone, V> Map<M, V> {
    /// For a change to the entry of this key alone.
    pub fn change(&mut self, key: &M) -> &mut BTreeMap<M, V> {
        self.changed.take_if(|changed| changed.len() > self.entries.len());
        if let Some(changed) = self.changed.as_mut().filter(|changed| !changed.contains(key)) {
            changed.insert(key.clone());
        }
        &mut self.entries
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
        let changed = map.changed.replace(BTreeSet::new()).filter(|_| !whole);
        out.byte(changed.is_none().into());
        match changed {
            Some(keys) => out.items(keys.iter(), |key, out| entry(key, map.entries.get(key), out)),
            None => out.items(map.entries.iter(), |(key, value), out| entry(key, Some(value), out)),
        }
    }

    fn read(
        &self,
        input: &mut Decoder<'_>,
        former: Option<&mut Map<M, V>>,
    ) -> Result<Option<Map<M, V>>, Error> {
        let mut new = None;
        let map = former.unwrap_or_else(|| new.insert(Map::default()));
        if input.flag()? {
            map.entries.clear();
        }
        let entries = input.items(|input| {
            let key = M::decode_tuple(input)?;
            Ok((key, input.flag()?.then(|| self.0.decode(input)).transpose()?))
        })?;
        entries.into_iter().for_each(|(key, value)| set(&mut map.entries, key, value));
        map.changed = Some(BTreeSet::new());
        Ok(new)
    }

    fn copy(&self, map: &Map<M, V>) -> Map<M, V> {
        let entries = map.entries.iter().map(|(key, value)| (key.clone(), self.0.copy(value)));
        Map { entries: entries.collect(), changed: None }
    }

    fn undo(map: &mut Map<M, V>, (key, former): (M, Option<V>)) {
        set(map.change(&key), key, former);
    }
}

fn set<M: Ord, V>(entries: &mut BTreeMap<M, V>, key: M, value: Option<V>) {
    match value {
        Some(value) => entries.insert(key, value),
        None => entries.remove(&key),
    };
}
