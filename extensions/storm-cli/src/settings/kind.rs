//! The types of Storm's settings, and how text becomes them.

use serde_json::{Number, Value};

/// Storm's numbers are Java's `int`.
const LARGEST: u64 = i32::MAX as u64;

#[derive(Clone, Copy)]
pub enum Kind {
    /// A whole number, at least this.
    Whole(u64),
    Port,
    Decimal,
    Boolean,
    Text,
    List,
    /// A map whose values are text.
    TextMap,
    /// Whatever Storm may want. Text that reads as a number or a boolean becomes one.
    Any,
}

impl Kind {
    /// Gives `value` this type, or says what it must be.
    pub fn read(self, value: Value) -> Result<Value, String> {
        let text = value.as_str().map(str::trim);
        if value.is_null() || text == Some("null") {
            return Ok(Value::Null);
        }
        let read = match self {
            Self::Whole(least) => text.and_then(|text| whole(text, least, LARGEST)),
            Self::Port => text.and_then(|text| whole(text, 1, u16::MAX.into())),
            Self::Decimal => text.and_then(decimal),
            Self::Boolean => text.and_then(boolean),
            Self::Text => text.map(Value::from),
            Self::List => list(value),
            Self::TextMap => Some(unpack(value))
                .filter(|it| it.as_object().is_some_and(|map| map.values().all(Value::is_string))),
            Self::Any => Some(infer(unpack(value))),
        };
        read.ok_or_else(|| format!("must be {}", self.describe()))
    }

    fn describe(self) -> String {
        match self {
            Self::Whole(least) => format!("a whole number from {least} to {LARGEST}"),
            Self::Port => "a port, from 1 to 65535".into(),
            Self::Decimal => "a number, not below 0".into(),
            Self::Boolean => "true or false".into(),
            Self::Text | Self::Any => "text".into(),
            Self::List => "a list of names, such as [a, b]".into(),
            Self::TextMap => "a map from names to text".into(),
        }
    }
}

/// Storm's YAML 1.1 allows `10_000`. It reads `010` as eight, which few people mean.
fn whole(text: &str, least: u64, most: u64) -> Option<Value> {
    let number = text.replace('_', "").parse::<u64>().ok()?;
    let is_octal = text.starts_with('0') && number > 7;
    ((least..=most).contains(&number) && !is_octal).then(|| number.into())
}

fn decimal(text: &str) -> Option<Value> {
    Number::from_f64(text.parse().ok().filter(|&number| number >= 0.0)?).map(Value::Number)
}

fn boolean(text: &str) -> Option<Value> {
    match &*text.to_lowercase() {
        "true" | "yes" | "on" => Some(true.into()),
        "false" | "no" | "off" => Some(false.into()),
        _ => None,
    }
}

/// In a variable or a flag, a list is `a,b`, `[a, b]`, or JSON as Storm's `-c` takes it.
fn list(value: Value) -> Option<Value> {
    match unpack(value) {
        Value::String(text) => {
            let items = text.trim().trim_start_matches('[').trim_end_matches(']').split(',');
            Some(items.map(str::trim).filter(|item| !item.is_empty()).collect())
        }
        Value::Array(items) if items.iter().all(Value::is_string) => Some(items.into()),
        _ => None,
    }
}

/// Reads text that holds a JSON list or map.
fn unpack(value: Value) -> Value {
    let json = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    json.filter(|json| json.is_array() || json.is_object()).unwrap_or(value)
}

fn infer(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(infer).collect(),
        Value::Object(map) => map.into_iter().map(|(name, it)| (name, infer(it))).collect(),
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(typed @ (Value::Number(_) | Value::Bool(_))) => typed,
            _ => text.into(),
        },
        typed => typed,
    }
}
