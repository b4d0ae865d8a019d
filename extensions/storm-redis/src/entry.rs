//! The entries of a stream, and the tuples that they become.

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;
use redis::{FromRedisValue, RedisResult, Value};
use storm_core::{Fault, Secrets, Tuple, json};
use storm_local::reader::Records;
use storm_macros::tuple;

use crate::fields::{self, Fields};
use crate::id::Id;
use crate::place::Place;

/// A stream entry, as a dead letter holds it.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Entry {
    /// Its id in the stream.
    pub id: String,
    /// Its names and values. Bytes that are not UTF-8 are replaced.
    #[redact]
    pub fields: Vec<(String, String)>,
    /// The same as they were, if any bytes had to be replaced.
    #[redact]
    pub bytes: Option<Vec<(Vec<u8>, Vec<u8>)>>,
}

/// An entry as Redis gave it. One that was deleted has no fields.
pub struct RawEntry {
    pub id: Id,
    pub fields: Fields,
}

impl RawEntry {
    pub fn parse(reply: Value) -> RedisResult<Self> {
        let mut parts = items(reply);
        let id = Id::from_redis_value(parts.next().unwrap_or_default())?;
        let mut strings = items(parts.next().unwrap_or_default()).map(|string| match string {
            Value::BulkString(bytes) => bytes,
            _ => Vec::new(),
        });
        Ok(Self { id, fields: std::iter::from_fn(|| strings.next().zip(strings.next())).collect() })
    }

    pub fn bytes(&self) -> usize {
        let fields = self.fields.iter().map(|it| size_of_val(it) + it.0.len() + it.1.len());
        size_of::<Self>() + fields.sum::<usize>()
    }

    /// Reads the fields as those of a `T`, or else one field as its JSON. An error goes on from "is".
    fn decode<T: Tuple>(&self, json_field: Option<&str>) -> Result<T, String> {
        let invalid = |cause| format!("not a valid `{}`: {cause}", type_name::<T>());
        let Some(wanted) = json_field else {
            let secrets = || Secrets::of_input::<T>(self.fields.iter().map(|(_, value)| value));
            let decoded = fields::decode(&self.fields);
            return decoded.map_err(|error| invalid(secrets().scrub(&error.to_string())));
        };
        match self.fields.iter().find(|(name, _)| name == wanted.as_bytes()) {
            Some((_, value)) => json::decode(value).map_err(|error| error.to_string()),
            None => Err(invalid(format!("it has no field `{wanted}`"))),
        }
    }
}

/// What a consumer shares with the entries that it has read.
pub struct Origin {
    pub stream: String,
    pub json_field: Option<String>,
    /// The entries that Redis has yet to be told of.
    pub settled: Mutex<Vec<Id>>,
}

/// The entries of one read. A replay decodes its entry again, so no tuple is copied.
pub struct Entries<T> {
    pub entries: Vec<RawEntry>,
    /// The place before them. A consumer has none, since its group keeps track of each entry.
    pub start: Option<Place>,
    pub origin: Arc<Origin>,
    pub tuples: PhantomData<fn() -> T>,
}

impl<T: Tuple> Records for Entries<T> {
    type Tuple = T;
    type Letter = Entry;
    type Position = Place;

    fn count(&self) -> usize {
        self.entries.len()
    }

    fn bytes(&self) -> usize {
        self.entries.iter().map(RawEntry::bytes).sum()
    }

    fn decode(&mut self, index: usize) -> Result<Option<T>, Fault> {
        let decoded = self.entries[index].decode(self.origin.json_field.as_deref());
        decoded.map(Some).map_err(|why| {
            Fault::permanent(format_args!("{} is {why}", self.describe(index).unwrap_or_default()))
        })
    }

    fn letter(&mut self, index: usize) -> Entry {
        let RawEntry { id, fields } = &self.entries[index];
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut parts = fields.iter().flat_map(|(name, value)| [name, value]);
        Entry {
            id: id.to_string(),
            fields: fields.iter().map(|(name, value)| (text(name), text(value))).collect(),
            bytes: parts.any(|part| str::from_utf8(part).is_err()).then(|| fields.clone()),
        }
    }

    fn position(&self, index: usize) -> Place {
        let ids = self.entries[..index].iter().map(|entry| entry.id);
        self.start.map(|start| start.after(ids)).unwrap_or_default()
    }

    fn describe(&self, index: usize) -> Option<String> {
        Some(format!("entry {} of stream `{}`", self.entries[index].id, self.origin.stream))
    }

    fn settle(&mut self, index: usize) {
        self.origin.settled.lock().push(self.entries[index].id);
    }
}

/// The items of an array. A nil has none.
pub fn items(reply: Value) -> std::vec::IntoIter<Value> {
    reply.into_sequence().unwrap_or_default().into_iter()
}
