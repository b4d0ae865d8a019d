//! What a type looks like to serde. It is known before any tuple comes, so that a table or a query
//! that does not fit can be refused at the start.

use std::iter::once;

use serde::de::value::MapDeserializer;
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use storm_core::Tuple;

/// What a type asks its deserializer for, inside any options and newtypes. It is the error that ends
/// the probe.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{self:?}")]
pub enum Shape {
    Bool,
    Integer,
    Float,
    Text,
    List,
    /// With the names of its fields, and their aliases.
    Struct(&'static [&'static str]),
    /// Such as a struct with `#[serde(flatten)]`, each value of which chooses its own fields.
    Other,
}

impl Shape {
    pub fn of<T: DeserializeOwned>() -> Self {
        T::deserialize(Probe(None)).err().unwrap_or(Self::Other)
    }

    pub fn of_field<T: DeserializeOwned>(name: &str) -> Self {
        T::deserialize(Probe(Some(name))).err().unwrap_or(Self::Other)
    }
}

/// The fields of `T` that serde does not rename or skip.
pub fn plain_fields<T: Tuple>() -> Vec<&'static str> {
    let Shape::Struct(names) = Shape::of::<T>() else { return Vec::new() };
    T::FIELDS.iter().map(|field| field.name).filter(|name| names.contains(name)).collect()
}

impl de::Error for Shape {
    fn custom<T>(_: T) -> Self {
        Self::Other
    }
}

/// Gives nothing, but goes into the field of this name.
struct Probe<'a>(Option<&'a str>);

macro_rules! answer {
    ($($shape:ident: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
            Err(Shape::$shape)
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Shape;

    answer! {
        Bool: deserialize_bool;
        Integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64;
        Integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64;
        Float: deserialize_f32 deserialize_f64;
        Text: deserialize_str deserialize_string;
        List: deserialize_seq;
        Other: deserialize_any;
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Shape> {
        let name = self.0.ok_or(Shape::Struct(fields))?;
        visitor.visit_map(MapDeserializer::new(once((name, Probe(None)))))
    }

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct tuple tuple_struct map enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Shape> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
