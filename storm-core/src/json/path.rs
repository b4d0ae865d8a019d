//! The way to a field, such as `items[2].price`.

use serde_json::Value;
use serde_path_to_error::{Path, Segment};

use super::error::shortened;
use crate::redact::REDACTED;
use crate::redact::declared::Declared;

const LONGEST_NAME: usize = 80;

/// Spells out a path. `may_show` is asked of each name in turn.
pub fn spell(path: &Path, mut may_show: impl FnMut(&str) -> bool) -> String {
    let steps = path.iter().map(|segment| match (segment, name(segment)) {
        (Segment::Seq { index }, _) => format!("[{index}]"),
        (_, Some(name)) if may_show(name) => {
            format!(".{}", shortened(name, LONGEST_NAME).escape_debug())
        }
        (_, Some(_)) => format!(".{REDACTED}"),
        (_, None) => String::new(),
    });
    let steps: String = steps.collect();
    steps.strip_prefix('.').unwrap_or(&steps).to_owned()
}

/// Spells out a path without the keys of any map that may be redacted. A name that is not declared
/// may be a renamed field, and so a redacted one.
pub fn spell_guardedly(path: &Path, declared: &Declared) -> String {
    let mut may_be_within = declared.redacts_unnamed();
    spell(path, |name| {
        let may_show = declared.has(name) || !may_be_within;
        may_be_within |= declared.redacts(name) || !declared.has(name);
        may_show
    })
}

pub fn names(path: &Path) -> impl DoubleEndedIterator<Item = &str> {
    path.iter().filter_map(name)
}

/// The value at the path, or the nearest above it.
pub fn follow<'a>(path: &Path, mut value: &'a Value) -> &'a Value {
    for segment in path {
        let part = match segment {
            Segment::Seq { index } => value.get(index),
            _ => name(segment).and_then(|name| value.get(name)),
        };
        let Some(part) = part else { break };
        value = part;
    }
    value
}

fn name(segment: &Segment) -> Option<&str> {
    match segment {
        Segment::Map { key: name } | Segment::Enum { variant: name } => Some(name),
        Segment::Seq { .. } | Segment::Unknown => None,
    }
}
