//! What the file spout makes of a line.

use std::any::type_name;

use storm_core::Tuple;
use storm_macros::tuple;

/// Makes a tuple of a line, or passes over it. An error goes on from "line 7".
pub type Parse<T> = fn(&str) -> Result<Option<T>, String>;

/// A line, as a dead letter holds it.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Line {
    /// The path that it was read from, or `-` for an input that has none.
    pub file: String,
    /// Counted from 1.
    pub number: u64,
    /// Without its ending. What does not decode is `?`, and a huge bad line is cut short.
    #[redact]
    pub text: String,
}

pub fn parse_json<T: Tuple>(line: &str) -> Result<Option<T>, String> {
    if line.trim().is_empty() {
        return Ok(None);
    }
    serde_json::from_str(line).map(Some).map_err(|error| explain::<T>(line, &error))
}

fn explain<T: Tuple>(line: &str, error: &serde_json::Error) -> String {
    let (column, cause) = (error.column(), error.to_string());
    // Its own "line 1" would only mislead.
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    let remedy = if line.starts_with('[') {
        "; if the file is one JSON array, convert it with `jq -c '.[]'`"
    } else if error.is_data() {
        ""
    } else {
        "; each line must hold one whole value, and end in LF or CRLF"
    };
    if !error.is_data() {
        format!("is not JSON: {cause} at column {column}{remedy}")
    } else if T::FIELDS.iter().any(|field| field.redacted) {
        format!("is not a valid `{}` at column {column}{remedy}", type_name::<T>())
    } else {
        format!("is not a valid `{}`: {cause} at column {column}{remedy}", type_name::<T>())
    }
}
