//! Asks a type which keys it reads, by way of a deserializer that has nothing to give.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};

pub type Keys = &'static [&'static str];

/// The keys of a struct, as serde has renamed them. A map, or a struct that flattens, has no list.
pub fn keys_of<T: DeserializeOwned>() -> Option<Keys> {
    let keys = Cell::new(None);
    let _ = T::deserialize(Probe { keys: &keys, layers: 4 });
    keys.get()
}

struct Probe<'a> {
    keys: &'a Cell<Option<Keys>>,
    /// How many options and newtypes it will still look into, since a type may contain itself.
    layers: u8,
}

impl Probe<'_> {
    fn deeper(self) -> Result<Self, Stop> {
        Ok(Self { layers: self.layers.checked_sub(1).ok_or(Stop)?, ..self })
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        Err(Stop)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_some(self.deeper()?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_newtype_struct(self.deeper()?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: Keys,
        _: V,
    ) -> Result<V::Value, Stop> {
        self.keys.set(Some(keys));
        Err(Stop)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no value")]
struct Stop;

impl de::Error for Stop {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}
