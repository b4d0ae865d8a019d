//! JSON around the JSON that is wanted. A type that names an envelope's own keys is given it whole.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;
use storm_core::{Fault, Tuple};

use super::fields::keys_of;

/// The keys that an envelope begins with, whether in its writer's order or sorted.
const FIRST_KEYS: [&str; 9] =
    ["schema", "payload", "before", "after", "op", "source", "specversion", "data", "database"];
const DECIMAL: &str = "org.apache.kafka.connect.data.Decimal";

pub enum Envelope<'a> {
    /// Kafka Connect's `JsonConverter`, with `schemas.enable`.
    Connect { schema: &'a str, payload: &'a str },
    /// An object or array that was serialized twice.
    String(String),
}

/// Whether `text` is worth a closer look. This runs for every record, so it reads only one key.
#[inline]
pub fn may_hide<T: Tuple>(text: &[u8]) -> bool {
    let object = text.trim_ascii_start().strip_prefix(b"{").unwrap_or_default();
    let rest = object.trim_ascii_start().strip_prefix(b"\"").unwrap_or_default();
    let is_first = |key: &&str| matches!(rest.strip_prefix(key.as_bytes()), Some([b'"', ..]));
    FIRST_KEYS.into_iter().find(is_first).is_some_and(|first| {
        // A row may have a column of one of Connect's two names.
        keys_of::<T>().is_some_and(|keys| is_connects(first) || !keys.contains(&first))
    })
}

fn is_connects(key: &str) -> bool {
    matches!(key, "schema" | "payload")
}

impl<'a> Envelope<'a> {
    /// The envelope that stands between `text` and a `T`. One that says more than what it holds,
    /// such as that a row was deleted, is an error.
    pub fn of<T: Tuple>(text: &'a [u8]) -> Result<Option<Self>, Fault> {
        let Ok(object) = serde_json::from_slice::<BTreeMap<Cow<'_, str>, &RawValue>>(text) else {
            let inner = serde_json::from_slice::<String>(text).ok();
            return Ok(inner
                .filter(|it| it.trim_start().starts_with(['{', '[']))
                .map(Self::String));
        };
        let get = |key| object.get(key).map(|value| value.get());
        let keys = keys_of::<T>();
        if keys.is_some_and(|keys| keys.iter().all(|key| get(*key).is_some())) {
            return Ok(None);
        }
        if let (2, Some(schema), Some(payload)) = (object.len(), get("schema"), get("payload"))
            && (schema == "null" || schema.starts_with('{') && schema.contains("\"type\""))
        {
            return Ok(Some(Self::Connect { schema, payload }));
        }
        let ignores = |key| keys.is_some_and(|keys| !keys.contains(&key));
        let is_from_connector = get("source").is_some_and(|it| it.contains("\"connector\""));
        if get("op").is_some() && is_from_connector && ignores("before") && ignores("after") {
            return Err(Fault::new(
                "it is a Debezium change event, which may insert, update or delete a row; read it \
                 as a struct of `op: String`, `before: Option<Key>` and `after: Option<Row>`",
            ));
        }
        if get("specversion").is_some() && get("data").is_some() && ignores("data") {
            return Err(Fault::new("it is a CloudEvent; read it as a struct with a field `data`"));
        }
        let is_change = ["database", "table", "type", "data"].iter().all(|key| get(*key).is_some());
        if is_change && ignores("data") {
            return Err(Fault::new(
                "it is a change event of Maxwell or Canal, which may insert, update or delete a \
                 row; read it as a struct with the fields `type` and `data`",
            ));
        }
        Ok(None)
    }
}

/// Connect writes a decimal as the base64 of its unscaled bytes, which a `String` would accept.
pub fn check_decimals<T: Tuple>(
    decoded: Result<Option<T>, Fault>,
    schema: &str,
    payload: &str,
) -> Result<Option<T>, Fault> {
    if !schema.contains(DECIMAL) {
        return decoded;
    }
    let parse = |text| serde_json::from_str(text).unwrap_or(Value::Null);
    let (schema, payload, mut decimals) = (parse(schema), parse(payload), Vec::new());
    find_decimals("payload", &schema, &payload, &mut decimals);
    let explain = |field: &str| {
        format!(
            "Kafka Connect wrote the decimal `{field}` in base64; set its converter's \
             `decimal.format` to `NUMERIC`, or Debezium's `decimal.handling.mode` to `string`"
        )
    };
    match &decoded {
        Ok(tuple) => {
            let kept = serde_json::to_string(tuple).unwrap_or_default();
            match decimals.iter().find(|(_, base64)| kept.contains(&format!("\"{base64}\""))) {
                Some((field, _)) => Err(Fault::new(explain(field))),
                None => decoded,
            }
        }
        Err(fault) => {
            let cause = fault.to_string();
            match decimals.iter().find(|(field, _)| cause.contains(&format!("{field}`"))) {
                Some((field, _)) => Err(Fault::new(format_args!("{cause}; {}", explain(field)))),
                None => decoded,
            }
        }
    }
}

/// Adds the name and text of each decimal in `value` that is a string.
fn find_decimals<'a>(
    name: &'a str,
    schema: &'a Value,
    value: &'a Value,
    found: &mut Vec<(&'a str, &'a str)>,
) {
    match value {
        Value::String(text) if schema["name"] == DECIMAL => found.push((name, text)),
        Value::Array(items) => {
            items.iter().for_each(|item| find_decimals(name, &schema["items"], item, found));
        }
        Value::Object(entries) if schema["type"] == "map" => {
            entries.values().for_each(|entry| find_decimals(name, &schema["values"], entry, found));
        }
        _ => {
            for field in schema["fields"].as_array().into_iter().flatten() {
                let name = field["field"].as_str().unwrap_or_default();
                find_decimals(name, field, &value[name], found);
            }
        }
    }
}
