//! Shows a saved state as JSON, from its logs and schemas alone.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use serde_json::{Value, json};

use super::grouping::KeyedEdge;
use super::log::Log;
use super::whole::position_bytes;
use crate::checkpoint::snapshot::{GROUPING, SETTINGS, SavedState, StateKind, StateSpec, TIME};
use crate::codec::decoder::{Decoder, narrow};
use crate::codec::json::map;
use crate::codec::schema::REDACTED;
use crate::codec::{Error, Schema};

/// What one key has, as bytes. A value is a list of one.
#[derive(Default)]
struct Held<'a> {
    items: VecDeque<&'a [u8]>,
    entries: BTreeMap<&'a [u8], &'a [u8]>,
}

impl SavedState {
    /// Visits a row for each key, or for each task if it has no keys. Given a key, it visits only that
    /// one. `siblings` are the component's other states.
    ///
    /// # Errors
    /// If the logs do not agree with the schemas.
    pub fn dump(
        &self,
        siblings: &[Self],
        only: Option<&Value>,
        visit: &mut dyn FnMut(Value),
    ) -> Result<(), Error> {
        let hides_keys = self.spec.kind != StateKind::Table && has_redacted_keys(siblings)?;
        for (task, log) in self.logs.iter().enumerate() {
            if !self.spec.kind.has_keys() {
                let value = log.last().map(|part| show_whole(&self.spec, part)).transpose()?;
                value.into_iter().for_each(|value| visit(json!({ "task": task, "value": value })));
                continue;
            }
            for (key, held) in replay(&self.spec, log)? {
                let key = show(&self.spec, 0, key)?;
                if only.is_none_or(|only| *only == key) {
                    let key = if hides_keys { REDACTED.into() } else { key };
                    visit(json!({ "key": key, "value": held.show(&self.spec)? }));
                }
            }
        }
        Ok(())
    }
}

fn has_redacted_keys(states: &[SavedState]) -> Result<bool, Error> {
    let grouping = states.iter().filter(|state| state.spec.name == GROUPING);
    let saved = grouping.flat_map(|state| state.logs.iter().flatten()).next();
    let edges = saved.map(|part| KeyedEdge::decode(part)).transpose()?;
    Ok(edges.iter().flatten().any(|edge| edge.is_redacted))
}

fn schema(spec: &StateSpec, at: usize) -> Result<&Schema, Error> {
    spec.schemas.get(at).ok_or_else(|| Error::malformed("a schema is missing"))
}

fn show(spec: &StateSpec, at: usize, mut bytes: &[u8]) -> Result<Value, Error> {
    schema(spec, at)?.to_json(&mut bytes)
}

fn show_whole(spec: &StateSpec, part: &[u8]) -> Result<Value, Error> {
    match &*spec.name {
        SETTINGS => Ok(String::from_utf8_lossy(part).into()),
        GROUPING => Ok(json!(KeyedEdge::decode(part)?)),
        TIME => show(spec, 0, part),
        _ => show(spec, 0, position_bytes(part)?),
    }
}

fn replay<'a>(spec: &StateSpec, log: &'a [Bytes]) -> Result<BTreeMap<&'a [u8], Held<'a>>, Error> {
    let take = |at, input: &mut Decoder<'a>| {
        let schema = schema(spec, at)?;
        schema.split(&schema.root, input)
    };
    let apply = |table: &mut BTreeMap<_, Held<'a>>, key, input: &mut Decoder<'a>| {
        let Held { items, entries } = table.entry(key).or_default();
        match spec.kind {
            StateKind::List => {
                let dropped = narrow::<usize, _>(input.unsigned()?)?.wrapping_sub(1);
                items.drain(..dropped.min(items.len()));
                items.extend(input.items(|input| take(1, input))?);
            }
            StateKind::Map => {
                if input.flag()? {
                    entries.clear();
                }
                let entry = |input: &mut Decoder<'a>| {
                    Ok((take(1, input)?, input.flag()?.then(|| take(2, input)).transpose()?))
                };
                for (key, value) in input.items(entry)? {
                    match value {
                        Some(value) => entries.insert(key, value),
                        None => entries.remove(key),
                    };
                }
            }
            _ => *items = [take(1, input)?].into(),
        }
        Ok(())
    };
    let (mut table, key) = (BTreeMap::new(), |input: &mut Decoder<'a>| take(0, input));
    for part in log {
        Decoder::new(part).untyped(|input| {
            Log::read(input, &mut table, key, |table, key| drop(table.remove(key)), apply)
        })?;
    }
    Ok(table)
}

impl Held<'_> {
    fn show(&self, spec: &StateSpec) -> Result<Value, Error> {
        match spec.kind {
            StateKind::List => self.items.iter().map(|item| show(spec, 1, item)).collect(),
            StateKind::Map => {
                let entries = self.entries.iter();
                let entries =
                    entries.map(|(key, value)| Ok((show(spec, 1, key)?, show(spec, 2, value)?)));
                entries.collect::<Result<_, _>>().map(map)
            }
            _ => show(spec, 1, self.items[0]),
        }
    }
}
