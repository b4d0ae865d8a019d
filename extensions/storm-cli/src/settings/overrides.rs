//! Settings from the environment and from `-c`.

use std::collections::BTreeMap;
use std::env;

use serde_json::Value;

use super::{Entry, keys};

/// `known` are the file's entries, whose keys may have capitals or dashes that a variable cannot.
pub fn environment(known: &[Entry], problems: &mut Vec<String>) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, value) in env::vars_os().collect::<BTreeMap<_, _>>() {
        let origin = name.to_string_lossy().into_owned();
        let Some(spelling) = spelling_in(&origin) else { continue };
        let mut keys = keys::names().chain(known.iter().map(|entry| &*entry.key));
        let key = match keys.find(|key| spell(key) == spelling) {
            Some(key) => key.to_owned(),
            None => {
                let parts = spelling.split("__").map(|part| part.replace('_', ".").to_lowercase());
                parts.collect::<Vec<_>>().join("_")
            }
        };
        match value.to_str() {
            Some(text) => entries.push(Entry { key, value: read(text), origin }),
            None => problems.push(format!("{origin}: `{key}` must be UTF-8 text")),
        }
    }
    entries
}

pub fn flags(pairs: &[String], problems: &mut Vec<String>) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (at, pair) in pairs.iter().enumerate() {
        match pair.split_once('=').map(|(key, text)| (key.trim(), text)) {
            Some((key, text)) if !key.is_empty() => {
                entries.push(Entry { key: key.into(), value: read(text), origin: "-c".into() });
            }
            _ => problems.push(format!("`-c` number {} must be written as KEY=VALUE", at + 1)),
        }
    }
    entries
}

/// The part of a variable's name that spells a key, if it holds a setting.
fn spelling_in(variable: &str) -> Option<&str> {
    let name = variable.strip_prefix("STORM_")?;
    let is_storms = name.starts_with("TOPOLOGY_")
        || [keys::SEEDS, keys::PORT].map(spell).contains(&name.into());
    if is_storms { Some(name) } else { name.strip_prefix("SET_") }
}

fn spell(key: &str) -> String {
    key.replace(['.', '-'], "_").to_uppercase()
}

/// As in the file, a key with nothing after it is unset.
fn read(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}
