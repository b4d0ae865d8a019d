//! The last step of a survey: says which lines have been lost, or may have been.
//!
//! Nobody can tell what was written to a file that has gone. So the question is whether it had a
//! writer: a file that was read to its end and then cleared from a folder is no loss.

use std::collections::HashMap;
use std::path::Path;

use super::file::Tail;
use super::survey::{Evidences, Survey};
use crate::disk::Stamp;
use crate::input::Input;
use crate::position::Role;

const REMEDY: &str = "keep rotated files for longer, plain or compressed with gzip or zstd, and \
                      beside the log or in the folder given to `rotated_into`";

/// For a tail whose file is nowhere. Call it before new files are claimed.
pub fn of_missing(survey: &Survey, tail: &Tail) -> Option<String> {
    let (known, line) = (&tail.known, tail.line());
    let successor = Stamp::at(&known.path).ok().flatten();
    let is_replaced = successor.is_some_and(|stamp| !survey.claimed.contains(&stamp.id));
    let is_truncated = successor.is_some_and(|stamp| known.stamp.id.may_be(stamp.id));
    let may_have_had_more = match known.role {
        Role::Earlier => return None,
        Role::Live => is_replaced || (known.may_grow && tail.is_restored),
        Role::Rotated => is_truncated && known.may_grow,
    };
    let lost = match (tail.is_due, may_have_had_more) {
        (true, _) => "its lines",
        (false, true) => "any lines that it had",
        (false, false) => return None,
    };
    let fate = match (is_truncated, is_replaced) {
        (true, _) => "truncated",
        (false, true) => "replaced",
        (false, false) => "removed",
    };
    let file = survey.files.shown(tail);
    let exports = if is_truncated { ". If it is an export, give each one a new name" } else { "" };
    Some(format!(
        "{file} was {fate}, and no copy was found, so {lost} from line {line} on are lost; {REMEDY}{exports}"
    ))
}

/// For files that came and went between two surveys. Rotation removes the oldest first, so none can
/// have been missed unless it has removed all that were known.
pub fn of_unseen(survey: &Survey, missing: &[u64], evidences: &Evidences) -> Vec<String> {
    // By log: whether it had rotated files, and whether any of those is left.
    let mut has_any_left = HashMap::<&Path, bool>::new();
    for (serial, tail) in survey.files.tails.iter().filter(|(_, tail)| tail.was_rotated) {
        let is_copied = evidences.get(&tail.known.log).is_some_and(|it| it.copied.contains(serial));
        let is_left = missing.binary_search(serial).is_err() && (!tail.is_removed || is_copied);
        *has_any_left.entry(&tail.known.log).or_default() |= is_left;
    }
    let doubtful = evidences.iter().filter(|(log, it)| {
        let has_no_copy = it.removed.is_some_and(|serial| !it.copied.contains(&serial));
        match has_any_left.get(log.as_path()) {
            Some(true) => false,
            Some(false) => (it.has_unseen_files && has_no_copy) || it.is_ambiguous,
            None => it.has_unseen_files && has_no_copy,
        }
    });
    let message = |(log, _)| {
        format!(
            "{} was rotated until every file that had been seen was removed, so any files that came \
             after those and have also been removed are lost; {REMEDY}",
            Input::from(log)
        )
    };
    let mut messages = Vec::from_iter(doubtful.map(message));
    messages.sort();
    messages
}
