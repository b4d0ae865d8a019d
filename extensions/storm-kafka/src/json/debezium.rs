//! The marks by which Debezium says that a row is not what it seems.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;
use storm_core::{Fault, Tuple};

use super::fields::keys_of;

/// Stands for a large column that an update left alone, and the database therefore did not log.
const UNAVAILABLE: &str = "__debezium_unavailable_value";
/// Added to the old row of a delete, when change events are flattened.
const DELETED: &str = "__deleted";

/// Refuses a tuple that would pass for a live, whole row although `text` says otherwise.
#[inline]
pub fn check_row<T: Tuple>(tuple: T, text: &[u8]) -> Result<T, Fault> {
    static EITHER_MARK: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\"__de"));
    if EITHER_MARK.find(text).is_none() {
        return Ok(tuple);
    }
    let row: Value = serde_json::from_slice(text).unwrap_or_default();
    let is_deleted = row[DELETED] == "true" || row[DELETED] == true;
    let is_told = |keys: &[&str]| keys.contains(&DELETED) || keys.contains(&"__op");
    if is_deleted && keys_of::<T>().is_some_and(|keys| !is_told(keys)) {
        return Err(Fault::new(format_args!(
            "Debezium has marked it as a deleted row; give the tuple a field `{DELETED}: String`"
        )));
    }
    match find_unavailable("value", &serde_json::to_value(&tuple).unwrap_or_default()) {
        Some(field) => Err(Fault::new(format_args!(
            "Debezium wrote `{UNAVAILABLE}` in place of `{field}`; give the table `REPLICA IDENTITY \
             FULL`, or choose an `unavailable.value.placeholder` that the topology looks for"
        ))),
        None => Ok(tuple),
    }
}

fn find_unavailable<'a>(name: &'a str, value: &'a Value) -> Option<&'a str> {
    match value {
        Value::Array(items) => items.iter().find_map(|item| find_unavailable(name, item)),
        Value::Object(fields) => fields.iter().find_map(|(name, it)| find_unavailable(name, it)),
        _ => (value == UNAVAILABLE).then_some(name),
    }
}
