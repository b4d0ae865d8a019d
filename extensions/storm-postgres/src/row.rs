//! A tuple as a row: its fields by name, as JSON that the server converts to the columns' types.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::de::{Deserializer, Error as _, Visitor, value::Error};
use serde_value::Value;
use storm_core::{Fault, Tuple};

pub type Row = BTreeMap<String, Value>;

pub fn of(tuple: &impl Tuple) -> Result<Row, Fault> {
    let shapeless = || Fault::permanent("the tuple is not a row; use a struct with named fields");
    let value = serde_value::to_value(tuple)
        .map_err(|error| Fault::permanent(format_args!("the tuple does not encode: {error}")))?;
    let Value::Map(fields) = plain(value) else { return Err(shapeless()) };
    let named = fields.into_iter().map(|(name, value)| match name {
        Value::String(name) => Some((name, value)),
        _ => None,
    });
    named.collect::<Option<Row>>().filter(|row| !row.is_empty()).ok_or_else(shapeless)
}

/// Unwraps options and newtypes, and spells out the floats that JSON would turn into nulls.
fn plain(value: Value) -> Value {
    match value {
        Value::Option(None) => Value::Unit,
        Value::Option(Some(inner)) | Value::Newtype(inner) => plain(*inner),
        Value::F32(number) if !number.is_finite() => plain(Value::F64(number.into())),
        Value::F64(number) if !number.is_finite() => {
            Value::String(number.to_string().replace("inf", "Infinity"))
        }
        Value::Seq(items) => Value::Seq(items.into_iter().map(plain).collect()),
        Value::Map(fields) => {
            Value::Map(fields.into_iter().map(|(name, value)| (name, plain(value))).collect())
        }
        value => value,
    }
}

/// Rewrites a value for a `bytea` column. As JSON, bytes would be stored as the text `[1,2]`, and
/// the backslashes of a string would be read as escapes.
pub fn as_bytea(value: &mut Value) -> Result<(), Fault> {
    let bytes = match std::mem::replace(value, Value::Unit) {
        Value::Unit => return Ok(()),
        Value::String(text) => text.into_bytes(),
        Value::Bytes(bytes) => bytes,
        other => other.deserialize_into().map_err(|_| {
            Fault::permanent("a `bytea` column takes bytes or a string; change the field's type")
        })?,
    };
    let mut hex = String::from("\\x");
    bytes.iter().for_each(|byte| _ = write!(hex, "{byte:02x}"));
    *value = Value::String(hex);
    Ok(())
}

/// The fields of `T` that serde does not rename or skip. They are known before any tuple comes, so
/// a missing column can be refused at the start. It is `None` if each tuple chooses its own fields,
/// as with `#[serde(flatten)]`.
pub fn fixed_fields<T: Tuple>() -> Option<Vec<&'static str>> {
    let mut names: &[&str] = &[];
    let _ = T::deserialize(FieldNames(&mut names));
    let fields = T::FIELDS.iter().map(|field| field.name).filter(|name| names.contains(name));
    (!names.is_empty()).then(|| fields.collect())
}

/// Notes the names that a struct asks for, and gives it nothing.
struct FieldNames<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for FieldNames<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("no data"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
