//! How a live state is asked for one key, by code that does not have its types.

#![allow(missing_docs)]

use serde::{Deserialize, Serialize};

use super::snapshot::StateKind;
use crate::codec::schema::Type;
use crate::codec::{self, Schema, schema_of};
use crate::{Key, KeyHasher, Tuple};

/// One state parameter of a bolt.
#[derive(Clone, Debug)]
pub struct Queryable {
    pub name: &'static str,
    pub kind: StateKind,
    key: Schema,
    /// Of all that a key has: a value, a list or a map.
    pub value: Schema,
    #[cfg(feature = "serde_json")]
    pub parse_key: fn(&str) -> Result<EncodedKey, String>,
}

pub struct EncodedKey {
    pub bytes: Vec<u8>,
    hash: u64,
}

/// What a task has for a key.
#[derive(Serialize, Deserialize)]
pub struct Found {
    pub value: Option<Vec<u8>>,
    pub is_checkpointed: bool,
}

impl Queryable {
    /// `contents` are the schemas of a value or an item, after that of a map's keys.
    pub(crate) fn new<K: Tuple + Key>(
        name: &'static str,
        kind: StateKind,
        mut contents: Vec<Schema>,
    ) -> Self {
        let mut value = contents.pop().expect("it has a value");
        let item = Box::new(value.root.clone());
        value.root = match kind {
            StateKind::List => Type::List(item),
            StateKind::Map => Type::Map(value.include(&contents[0]).into(), item),
            _ => *item,
        };
        Self {
            name,
            kind,
            key: schema_of::<K>(),
            value,
            #[cfg(feature = "serde_json")]
            parse_key: |json| {
                let key: K = serde_json::from_str(json).map_err(|error| error.to_string())?;
                EncodedKey::new(&key).map_err(|error| error.to_string())
            },
        }
    }

    /// The types of its keys, and of what each has.
    pub fn outlines(&self) -> [String; 2] {
        [self.key.outline(), self.value.outline()]
    }

    /// What those would be, if it could be read with these types.
    pub fn outlines_of<K: Tuple, V: Tuple>() -> [String; 2] {
        [schema_of::<K>().outline(), schema_of::<V>().outline()]
    }

    /// Which of the bolt's tasks has the key. Of a shared table, it is the copy that is saved.
    pub fn owner(&self, key: &EncodedKey, tasks: usize) -> usize {
        if self.kind == StateKind::Table { 0 } else { owner(key.hash, tasks) }
    }
}

impl EncodedKey {
    pub fn new<K: Tuple + Key>(key: &K) -> Result<Self, codec::Error> {
        let mut bytes = Vec::new();
        codec::encode(key, &mut bytes).map(|()| Self { bytes, hash: routing_hash(key) })
    }
}

/// As `fields` routes the key or, for `()`, as `global` does.
pub(crate) fn routing_hash<K: Key + 'static>(key: &K) -> u64 {
    let is_global = std::any::TypeId::of::<K>() == std::any::TypeId::of::<()>();
    if is_global { 0 } else { KeyHasher::hash(key) }
}

pub(crate) fn owner(hash: u64, tasks: usize) -> usize {
    ((u128::from(hash) * tasks as u128) >> 64) as usize
}
