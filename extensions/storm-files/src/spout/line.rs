//! What the file spout makes of a line.

use std::fmt::Display;

use storm_core::{Fault, Secrets, Tuple, catch_panic, json};
use storm_macros::tuple;

use crate::csv::Header;

/// A line, or a row of CSV, as a dead letter holds it.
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
    /// The same part of the line as its file has it, if any of it does not decode.
    #[redact]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Vec<u8>>,
}

#[inline]
pub fn parse_json<T: Tuple>(line: &str, _: Option<&Header>) -> Result<Option<T>, String> {
    let Some(line) = content(line) else { return Ok(None) };
    json::decode_str(line).map(Some).map_err(|error| explain(line, &error))
}

#[inline]
pub fn parse_with<T: Tuple, E: Display>(
    parse: impl Fn(&str) -> Result<Option<T>, E>,
    line: &str,
) -> Result<Option<T>, String> {
    let Some(line) = content(line) else { return Ok(None) };
    catch_panic(|| parse(line).map_err(Fault::new)).map_err(|fault| {
        format!("does not parse: {}", Secrets::of_input::<T>([line]).scrub(&fault.to_string()))
    })
}

/// `None` if it is blank.
#[inline]
fn content(line: &str) -> Option<&str> {
    // Files that were joined have a byte order mark at the start of a line.
    let line = line.strip_prefix('\u{feff}').unwrap_or(line);
    (line.starts_with('{') || !line.trim_start().is_empty()).then_some(line)
}

#[cold]
fn explain(line: &str, error: &json::Error) -> String {
    let remedy = if line.starts_with("[{") || line.trim_end() == "[" {
        "; if the file is one JSON array, convert it with `jq -c '.[]'`"
    } else if error.is_syntax() {
        "; each line must hold one whole value, and end in LF or CRLF"
    } else {
        ""
    };
    format!("is {error}{remedy}")
}
