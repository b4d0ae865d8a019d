//! The entries of a stream, and the tuples that they become.

use std::any::type_name;

use redis::{FromRedisValue, RedisResult, Value};
use serde::de::Error as _;
use storm_core::Tuple;
use storm_macros::tuple;

use crate::fields::{self, Fields};

/// A stream entry, as a dead letter holds it.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Entry {
    /// Its id in the stream.
    pub id: String,
    /// Its names and values. Bytes that are not UTF-8 are replaced here, and intact in the stream.
    #[redact]
    pub fields: Vec<(String, String)>,
}

/// An entry as Redis gave it. One that was deleted has no fields.
pub struct RawEntry {
    pub id: String,
    pub fields: Fields,
}

impl RawEntry {
    pub fn parse(reply: Value) -> RedisResult<Self> {
        let mut parts = items(reply);
        let id = String::from_redis_value(parts.next().unwrap_or_default())?;
        let mut strings = items(parts.next().unwrap_or_default()).map(|string| match string {
            Value::BulkString(bytes) => bytes,
            _ => Vec::new(),
        });
        Ok(Self { id, fields: std::iter::from_fn(|| strings.next().zip(strings.next())).collect() })
    }

    /// Reads the fields as those of a `T`, or else one field as its JSON.
    pub fn decode<T: Tuple>(&self, json_field: Option<&str>) -> Result<T, String> {
        let decoded = match json_field {
            None => fields::decode(&self.fields),
            Some(wanted) => match self.fields.iter().find(|(name, _)| name == wanted.as_bytes()) {
                Some((_, json)) => serde_json::from_slice(json),
                None => Err(serde_json::Error::custom(format_args!("it has no field `{wanted}`"))),
            },
        };
        decoded.map_err(|error| {
            let is_secret = T::FIELDS.iter().any(|field| field.redacted);
            let cause = if is_secret { String::new() } else { format!(": {error}") };
            format!("is not a valid `{}`{cause}", type_name::<T>())
        })
    }

    pub fn heap_bytes(&self) -> usize {
        let fields = self.fields.iter().map(|it| size_of_val(it) + it.0.len() + it.1.len());
        self.id.len() + fields.sum::<usize>()
    }

    pub fn to_entry(&self) -> Entry {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let fields = self.fields.iter().map(|(name, value)| (text(name), text(value)));
        Entry { id: self.id.clone(), fields: fields.collect() }
    }
}

/// The items of an array. A nil has none.
pub fn items(reply: Value) -> std::vec::IntoIter<Value> {
    reply.into_sequence().unwrap_or_default().into_iter()
}
