//! A row of the query as the user's type. The server gives each column as JSON, which is read as it
//! is, except where JSON cannot say what the column holds.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::Error;
use serde_json::value::RawValue;
use storm_core::{Secrets, Tuple};
use tokio_postgres::Row;

use super::query::is_whole_row;
use crate::types::{Kind, SqlType};

/// The row's own columns follow its place. An error is the cause and the remedy.
pub fn row<R: Tuple>(row: &Row, columns: &[(String, SqlType)]) -> Result<R, String> {
    let cells = || {
        columns.iter().zip(1..).map(|((name, sql_type), at)| {
            let json = row.get::<_, Option<&str>>(at).unwrap_or("null");
            (name.as_str(), Cell { json, kind: &sql_type.kind })
        })
    };
    let (name, first) = cells().next().expect("the query was checked");
    let decoded = if columns.len() == 1 && is_whole_row::<R>(name, first.kind) {
        R::deserialize(first).map_err(|error| (name.to_owned(), error))
    } else {
        // Keeping the path is slow, so it is left to a second reading.
        R::deserialize(MapDeserializer::new(cells()))
            .or_else(|_| serde_path_to_error::deserialize(MapDeserializer::new(cells())))
            .map_err(|error| (error.path().to_string(), error.into_inner()))
    };
    decoded.map_err(|(path, error)| {
        let secrets = Secrets::of_input::<R>(cells().map(|(_, cell)| cell.json));
        let (column, error) =
            (path.split(['.', '[']).next().unwrap_or_default(), error.to_string());
        let cause = secrets.scrub(error.split(" at line ").next().unwrap_or_default());
        format!("in `{column}` of its row: {cause}; change the field's type, or the query")
    })
}

struct Cell<'a> {
    json: &'a str,
    kind: &'a Kind,
}

impl Cell<'_> {
    fn string(&self) -> Option<String> {
        self.json.starts_with('"').then(|| serde_json::from_str(self.json).ok()).flatten()
    }
}

macro_rules! as_json {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            serde_json::Deserializer::from_str(self.json).$method($($argument,)* visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = Error;

    as_json! {
        deserialize_any() deserialize_i128() deserialize_u128() deserialize_map()
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.json == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    /// NaN and infinity come as strings.
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.json.trim_matches('"').parse() {
            Ok(number) => visitor.visit_f64(number),
            Err(_) => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.json.trim_matches('"').parse() {
            Ok(number) => visitor.visit_f32(number),
            Err(_) => self.deserialize_any(visitor),
        }
    }

    /// A string takes any column: all the digits of a `numeric`, or the text of a document.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.json.starts_with('"') || self.json == "null" {
            true => self.deserialize_any(visitor),
            false => visitor.visit_str(self.json),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match (self.kind, self.string()) {
            (Kind::Bytea, Some(text)) => {
                let bytes = text.strip_prefix("\\x").and_then(|digits| hex::decode(digits).ok());
                let bytes = bytes.ok_or_else(|| Error::custom("`bytea_output` is not `hex`"))?;
                SeqDeserializer::new(bytes.into_iter()).deserialize_seq(visitor)
            }
            (Kind::Array(element, _), _) if self.json.starts_with('[') => {
                let items: Vec<&RawValue> = serde_json::from_str(self.json)?;
                let cells = items.into_iter().map(RawValue::get).map(|json| {
                    let is_dimension = json.starts_with('[') && !element.is_json();
                    Cell { json, kind: if is_dimension { self.kind } else { element } }
                });
                SeqDeserializer::new(cells).deserialize_seq(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 char unit unit_struct tuple_struct struct identifier
        ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Cell<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
