//! What the file spout makes of a line.

use storm_core::{Tuple, json};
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
    // Files that were joined have a byte order mark at the start of a line.
    let line = line.strip_prefix('\u{feff}').unwrap_or(line);
    if !line.starts_with('{') && line.trim_start().is_empty() {
        return Ok(None);
    }
    json::decode_str(line).map(Some).map_err(|error| explain(line, &error))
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
