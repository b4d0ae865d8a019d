//! Reads a struct from the fields of a stream entry: strings as they are, and other values as JSON.

use serde::Deserializer;
use serde::de::value::MapDeserializer;
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde_json::Error;

/// An error quotes no more of a value than this.
const LONGEST_QUOTE: usize = 40;

pub type Fields = Vec<(Vec<u8>, Vec<u8>)>;

pub fn decode<T: serde::de::DeserializeOwned>(fields: &Fields) -> Result<T, Error> {
    let entries = fields.iter().map(|(name, bytes)| (&name[..], Field { name, bytes }));
    T::deserialize(MapDeserializer::new(entries))
}

/// One value, read as whatever its field's type asks for.
#[derive(Clone, Copy)]
struct Field<'a> {
    name: &'a [u8],
    bytes: &'a [u8],
}

type Json<'a> = serde_json::Deserializer<serde_json::de::SliceRead<'a>>;

impl<'a> Field<'a> {
    fn blame(self, error: impl std::fmt::Display) -> Error {
        Error::custom(format_args!("in field `{}`, {error}", self.name.escape_ascii()))
    }

    fn text(self) -> Result<&'a str, Error> {
        str::from_utf8(self.bytes).map_err(|error| self.blame(error))
    }

    fn json<T>(self, read: impl FnOnce(&mut Json<'a>) -> Result<T, Error>) -> Result<T, Error> {
        let mut json = serde_json::Deserializer::from_slice(self.bytes);
        let value = read(&mut json).and_then(|value| json.end().map(|()| value));
        value.map_err(|error| {
            if error.is_data() {
                return self.blame(error);
            }
            let start = String::from_utf8_lossy(&self.bytes[..self.bytes.len().min(LONGEST_QUOTE)]);
            self.blame(format_args!("{start:?} is not JSON, as all but a string must be ({error})"))
        })
    }
}

impl<'de> IntoDeserializer<'de, Error> for Field<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! as_json {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            self.json(|json| json.$method($($argument,)* visitor))
        }
    )*};
}

impl<'de> Deserializer<'de> for Field<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(self.text()?).map_err(|error: Error| self.blame(error))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.bytes {
            // As most Redis clients write them.
            [digit @ (b'0' | b'1')] => visitor.visit_bool(*digit == b'1'),
            _ => self.json(|json| json.deserialize_bool(visitor)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.bytes.starts_with(b"{") {
            return self.json(|json| json.deserialize_enum(name, variants, visitor));
        }
        let variant = visitor.visit_enum(self.text()?.into_deserializer());
        variant.map_err(|error: Error| self.blame(error))
    }

    as_json! {
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_seq() deserialize_map()
        deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    serde::forward_to_deserialize_any! { char str string bytes byte_buf unit unit_struct identifier }
}
