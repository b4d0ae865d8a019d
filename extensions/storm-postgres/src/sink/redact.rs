//! Keeps the `#[redact]` values of a batch out of its error.

use std::collections::HashSet;

use storm_core::{Secrets, Tuple};
use tokio_postgres::error::DbError;

use super::held::Held;
use crate::error::Error;

/// The cause and the remedy.
pub fn words<T: Tuple>(error: &Error, tuples: &[Held<T>]) -> String {
    if error.refusal().is_none() && !matches!(error, Error::Row(_)) {
        return error.words();
    }
    let tuples: Vec<_> = tuples.iter().map(Held::get).collect();
    let secrets = Secrets::of(tuples.iter().map(|tuple| &**tuple));
    if secrets.is_empty() {
        return error.words();
    }
    // The detail of a constraint lists a row's values.
    let lists_values =
        |said: &&DbError| said.table().is_some() || said.routine() == Some("ExecWithCheckOptions");
    let listing = error.refusal().filter(lists_values).and_then(DbError::detail);
    error.scrubbed(|part| match listing {
        Some(detail) if detail.starts_with(part) => {
            secrets.scrub(&only_shown(part, &format!("{tuples:?}")))
        }
        _ => secrets.scrub(part),
    })
}

/// The server lists values as it stores them: rounded, in hex, in another zone, or generated from
/// others. No search would find those, so the list keeps only the words that `debug` shows.
fn only_shown(detail: &str, debug: &str) -> String {
    let is_gap = |letter: char| !letter.is_alphanumeric();
    let shown: HashSet<_> = debug.split(is_gap).chain(["", "null"]).collect();
    // As in `Key (a, b)=(1, 2) already exists`, or `Failing row contains (1, 2)`.
    let names_end = detail.starts_with("Failing row").then_some(0);
    let names_end = names_end.or(detail.find(")=(")).or(detail.find(") = (")).unwrap_or(0);
    let Some(start) = detail[names_end..].find('(').map(|at| names_end + at) else {
        return detail.to_owned();
    };
    let end = detail
        .rfind(')')
        .filter(|&end| end > start && detail.ends_with('.'))
        .unwrap_or(detail.len());
    let values = detail[start..end].split_inclusive(is_gap).map(|piece| {
        let word = piece.trim_end_matches(is_gap);
        if shown.contains(word) { piece.to_owned() } else { piece.replacen(word, "<redacted>", 1) }
    });
    format!("{}{}{}", &detail[..start], values.collect::<String>(), &detail[end..])
}
