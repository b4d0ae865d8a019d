//! A serde value as the text that a PostgreSQL type reads.

use std::any::type_name;
use std::fmt::Debug;

use chrono::{DateTime, SecondsFormat};
use serde::Serialize;
use serde_value::Value;

use crate::types::Kind;

/// The text of a value, or `None` for `NULL`. An error is the cause and the remedy.
pub fn of<V: Serialize + ?Sized>(value: &V, kind: &Kind) -> Result<Option<String>, String> {
    let plain = plain(serde_value::to_value(value).map_err(|error| error.to_string())?);
    Speller { strings_hold_json: strings_hold_json::<V>() }.spell(plain, kind)
}

/// For a JSON column, a `String` is a document to be parsed. A `serde_json::Value` that is a string
/// is parsed already. Serde gives the two alike, so only the type's name tells them apart.
pub fn strings_hold_json<V: ?Sized>() -> bool {
    !type_name::<V>().contains("serde_json::")
}

/// A string, less the zone's name in `2024-02-29T12:00:00+01:00[Europe/Paris]`.
pub fn of_text<'a>(text: &'a str, kind: &Kind) -> Result<&'a str, String> {
    match kind {
        _ if text.contains('\0') => {
            Err("PostgreSQL's text cannot hold a NUL; remove it, or use `bytea`".into())
        }
        Kind::Timestamp | Kind::Timestamptz if text.ends_with(']') => {
            Ok(text.split_once('[').map_or(text, |(time, _)| time))
        }
        _ => Ok(text),
    }
}

pub fn of_float(number: impl Debug) -> String {
    format!("{number:?}").replace("inf", "Infinity")
}

pub fn of_bytes(bytes: &[u8]) -> String {
    format!("\\x{}", hex::encode(bytes))
}

/// Unwraps options and newtypes, and spells out the floats that JSON would turn into nulls. Those
/// are then the only newtypes, which keeps them from being taken for documents.
fn plain(value: Value) -> Value {
    match value {
        Value::Option(None) => Value::Unit,
        Value::Option(Some(inner)) | Value::Newtype(inner) => plain(*inner),
        Value::Char(letter) => Value::String(letter.into()),
        Value::F32(number) if !number.is_finite() => plain(Value::F64(number.into())),
        Value::F64(number) if !number.is_finite() => {
            Value::Newtype(Box::new(Value::String(of_float(number))))
        }
        Value::Seq(items) => Value::Seq(items.into_iter().map(plain).collect()),
        Value::Map(fields) => {
            Value::Map(fields.into_iter().map(|(name, value)| (name, plain(value))).collect())
        }
        value => value,
    }
}

struct Speller {
    strings_hold_json: bool,
}

impl Speller {
    fn spell(&self, value: Value, kind: &Kind) -> Result<Option<String>, String> {
        Ok(Some(match (value, kind) {
            (Value::Unit, _) => return Ok(None),
            (Value::String(text), Kind::Bytea) => of_bytes(text.as_bytes()),
            (Value::Bytes(bytes), Kind::Bytea) => of_bytes(&bytes),
            (value, Kind::Bytea) => {
                of_bytes(&value.deserialize_into::<Vec<u8>>().map_err(|_| {
                    "a `bytea` takes bytes or a string; change the field's type".to_owned()
                })?)
            }
            (Value::String(text), _) if !kind.is_json() || self.strings_hold_json => {
                of_text(&text, kind)?.to_owned()
            }
            (Value::Newtype(number), _) if !kind.is_json() => return self.spell(*number, kind),
            (Value::Seq(items), Kind::Array(element, delimiter)) => {
                self.array(items, element, *delimiter)?
            }
            (value @ (Value::Map(_) | Value::Seq(_)), Kind::Composite(attributes)) => {
                self.composite(value, attributes)?
            }
            (value, _) => match std_time(&value, kind) {
                Some(text) => text,
                None => serde_json::to_string(&value).map_err(|error| error.to_string())?,
            },
        }))
    }

    fn array(&self, items: Vec<Value>, element: &Kind, delimiter: char) -> Result<String, String> {
        let item = |item| match item {
            Value::Seq(items) if is_dimension(&items, element) => {
                self.array(items, element, delimiter)
            }
            item => Ok(self.spell(item, element)?.map_or("NULL".into(), quote)),
        };
        let items = items.into_iter().map(item).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("{{{}}}", items.join(&delimiter.to_string())))
    }

    /// A struct's fields go by name, and a tuple's by position.
    fn composite(&self, value: Value, attributes: &[(String, Kind)]) -> Result<String, String> {
        let (parts, has_more) = match value {
            Value::Map(mut fields) => {
                let names = attributes.iter().map(|(name, _)| Value::String(name.clone()));
                let parts = names.map(|name| fields.remove(&name).unwrap_or(Value::Unit));
                (parts.collect(), !fields.is_empty())
            }
            Value::Seq(parts) if parts.len() <= attributes.len() => (parts, false),
            _ => (Vec::new(), true),
        };
        if has_more {
            return Err("it has a field that its composite type lacks; add that, or skip it".into());
        }
        let part = |(part, (_, kind)): (Value, &(String, Kind))| {
            Ok(self.spell(part, kind)?.map(quote).unwrap_or_default())
        };
        let parts = parts.into_iter().zip(attributes).map(part);
        Ok(format!("({})", parts.collect::<Result<Vec<_>, String>>()?.join(",")))
    }
}

/// Whether a list within an array is more of the array, and not one element.
fn is_dimension(items: &[Value], element: &Kind) -> bool {
    match element {
        Kind::Json | Kind::Jsonb | Kind::Array(..) => false,
        Kind::Bytea => matches!(items.first(), Some(Value::Seq(_) | Value::Bytes(_))),
        Kind::Composite(_) => matches!(items.first(), Some(Value::Map(_))),
        _ => true,
    }
}

fn quote(text: String) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Serde gives a `SystemTime` or a `Duration` as a struct of two numbers.
fn std_time(value: &Value, kind: &Kind) -> Option<String> {
    let Value::Map(fields) = value else { return None };
    let number = |name: &str| {
        fields.get(&Value::String(name.into()))?.clone().deserialize_into::<u64>().ok()
    };
    match kind {
        Kind::Timestamp | Kind::Timestamptz => {
            let (seconds, nanos) = (number("secs_since_epoch")?, number("nanos_since_epoch")?);
            let time = DateTime::from_timestamp(seconds.try_into().ok()?, nanos.try_into().ok()?)?;
            Some(time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
        }
        Kind::Interval => Some(format!("{}.{:09} seconds", number("secs")?, number("nanos")?)),
        _ => None,
    }
}
