//! The names that rotation gives to the older files of a log.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use crate::compression::SUFFIXES;

const SEPARATORS: [char; 3] = ['.', '-', '_'];
/// What logrotate's `addextension` is likely to add. Others, such as `xz` and `tmp`, are no logs.
const ADDED_EXTENSIONS: [&str; 5] = [".log", ".txt", ".json", ".jsonl", ".csv"];

/// How a file's name is derived from that of a log.
pub struct Kinship {
    /// `app.log.1` was rotated from `app.log`. But `app-1.log` and `app.log.old` may be anything.
    pub is_certain: bool,
    /// The parts of its date, if that has the year first.
    pub date: Vec<u64>,
    /// Its place in a series, as in `app.log.2`. A year is too long to be one.
    pub number: Option<u64>,
}

impl Kinship {
    pub fn of(log: &str, name: &str) -> Option<Self> {
        let bare = without_suffix(name);
        if bare == log {
            return (name != log).then(|| Self::new("", true));
        }
        if let Some(rest) = bare.strip_prefix(log) {
            let added = ADDED_EXTENSIONS.iter().find_map(|it| rest.strip_suffix(it));
            let rest = added.unwrap_or(rest);
            return match rest.strip_prefix(SEPARATORS) {
                Some(label) => Some(Self::new(label, is_number_or_date(label))),
                None => is_date(rest).then(|| Self::new(rest, true)),
            };
        }
        let (stem, extension) = split(log)?;
        let rest = bare.strip_prefix(stem)?.strip_suffix(extension)?;
        let label = rest.strip_prefix(SEPARATORS).filter(|label| is_number_or_date(label))?;
        Some(Self::new(label, rest.starts_with('.') || is_date(label)))
    }

    fn new(label: &str, is_certain: bool) -> Self {
        let is_sortable = is_date(label) && numbers(label).first().is_some_and(|&it| it > 1_900);
        let number = label.parse().ok().filter(|_| label.len() <= 3);
        Self { is_certain, number, date: if is_sortable { numbers(label) } else { Vec::new() } }
    }
}

pub fn of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// The ranges, apart from each other, that the names of a log's relatives fall in.
pub fn ranges(log: &str) -> Vec<Range<String>> {
    let mut ranges = vec![log.to_owned()..format!("{log}{}", char::MAX)];
    if let Some((stem, _)) = split(log) {
        // The colon comes after the digits.
        ranges.extend(SEPARATORS.map(|it| format!("{stem}{it}0")..format!("{stem}{it}:")));
    }
    ranges
}

/// The name that a compressed file had before.
pub fn without_suffix(name: &str) -> &str {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// The name without its numbers, which files of one series share.
pub fn shape(name: &str) -> Vec<&str> {
    let parts = without_suffix(name).split(|it: char| it.is_ascii_digit());
    parts.filter(|part| !part.is_empty()).collect()
}

pub fn numbers(name: &str) -> Vec<u64> {
    let runs = name.split(|it: char| !it.is_ascii_digit()).filter(|run| !run.is_empty());
    runs.map(|run| run.parse().unwrap_or(u64::MAX)).collect()
}

/// Into stem and extension. Only an extension of letters is one that rotation keeps at the end.
fn split(name: &str) -> Option<(&str, &str)> {
    let (stem, extension) = name.split_at(name.rfind('.')?);
    extension[1..].starts_with(char::is_alphabetic).then_some((stem, extension))
}

fn is_number_or_date(label: &str) -> bool {
    label.starts_with(|it: char| it.is_ascii_digit())
        && label.chars().all(|it| it.is_ascii_digit() || ".-_:+ TZ".contains(it))
}

/// A shorter number could be that of a process.
fn is_date(label: &str) -> bool {
    is_number_or_date(label) && label.bytes().filter(u8::is_ascii_digit).count() >= 8
}
