//! Says why some input is no tuple. It parses the input again, so that good input pays nothing.

use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value};
use serde_path_to_error::{Path, Track};

use super::error::{Error, located, name_of, shortened};
use super::path;
use crate::redact::REDACTED;
use crate::redact::declared::Declared;
use crate::{Secrets, Tuple};

const LONGEST_CAUSE: usize = 400;
const LONGEST_VALUE: usize = 80;

#[cold]
pub fn explain<T: Tuple>(json: &[u8], error: serde_json::Error) -> Error {
    let path = parse::<T>(json).err().map_or_else(|| Track::new().path(), |(path, _)| path);
    Input { json, tuple: name_of::<T>(), declared: Declared::of::<T>() }.explain(&path, &error)
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, (Path, serde_json::Error)> {
    let parsed = serde_path_to_error::deserialize(&mut Deserializer::from_slice(json));
    parsed.map_err(|error| (error.path().clone(), error.into_inner()))
}

struct Input<'a> {
    json: &'a [u8],
    tuple: String,
    declared: Declared,
}

impl Input<'_> {
    fn explain(&self, path: &Path, error: &serde_json::Error) -> Error {
        if !error.is_data() {
            return self.bad_syntax(path, error);
        }
        // Without the values, there is no telling which of them the error quotes.
        match parse::<Value>(self.json) {
            Ok(whole) => self.bad_value(path, error, path::follow(path, &whole)),
            Err((path, error)) => self.bad_syntax(&path, &error),
        }
    }

    /// The parser's own errors quote no input.
    fn bad_syntax(&self, path: &Path, error: &serde_json::Error) -> Error {
        let cause = cause_of(error);
        match self.non_finite_at(error) {
            Some(word) => {
                let what = self.describe(path, &format!("`{word}` is no JSON number"), error);
                self.invalid(&format!("{what}; have the producer write `null`"))
            }
            None if cause == "number out of range" => {
                self.invalid(&self.describe(path, &cause, error))
            }
            None => {
                let message = format!("not JSON: {}", self.describe(path, &cause, error));
                Error { message, is_syntax: true }
            }
        }
    }

    fn bad_value(&self, path: &Path, error: &serde_json::Error, value: &Value) -> Error {
        let said = cause_of(error);
        let cause = match value {
            _ if self.is_secret(path) => scrubbed(&said, value),
            Value::String(text) if !said.contains(text) && !said.contains(&format!("{text:?}")) => {
                format!("{said}, in {:?}", shortened(text, LONGEST_VALUE))
            }
            _ => said,
        };
        let what = self.describe(path, &shortened(&cause, LONGEST_CAUSE), error);
        let known = path::names(path).next_back().and_then(|name| self.declared.known_type(name));
        // It is a timestamp too, but serde spells it as a struct.
        match known.and_then(example_of).filter(|_| !cause.contains("SystemTime")) {
            Some(example) => self.invalid(&format!(
                "{what}; it is written like \"{example}\", unless the field has `#[serde(with = ..)]`"
            )),
            None => self.invalid(&what),
        }
    }

    fn invalid(&self, what: &str) -> Error {
        Error { message: format!("not a valid `{}`: {what}", self.tuple), is_syntax: false }
    }

    fn describe(&self, path: &Path, cause: &str, error: &serde_json::Error) -> String {
        let path = if self.is_secret(path) {
            path::spell_guardedly(path, &self.declared)
        } else {
            path::spell(path, |_| true)
        };
        let place = match (error.line(), error.column()) {
            (0, _) => String::new(),
            (1, column) => format!(" at column {column}"),
            (line, column) => format!(" at its line {line}, column {column}"),
        };
        located(&path, cause) + &place
    }

    /// Bad input may have any value in any place, so one redacted field hides them all. So does an
    /// error deep in another crate's type, which may hold a tuple with such a field.
    fn is_secret(&self, path: &Path) -> bool {
        self.declared.redacts_any()
            || (self.declared.has_foreign_part()
                && path::names(path).skip(1).any(|name| !self.declared.has(name)))
    }

    /// Python, JavaScript, Java and Go each have their spellings.
    fn non_finite_at(&self, error: &serde_json::Error) -> Option<&str> {
        let line = self.json.split(|&byte| byte == b'\n').nth(error.line().checked_sub(1)?)?;
        let (before, after) = line.split_at_checked(error.column().checked_sub(1)?)?;
        let is_in_word = |byte: &&u8| byte.is_ascii_alphabetic() || b"+-".contains(byte);
        let start = before.len() - before.iter().rev().take_while(is_in_word).count();
        let end = before.len() + after.iter().take_while(is_in_word).count();
        let word = str::from_utf8(&line[start..end]).ok()?;
        word.parse::<f64>().is_ok_and(|number| !number.is_finite()).then_some(word)
    }
}

/// Without the place, whose "line 1" would mislead where the input is itself a line of a file.
fn cause_of(error: &serde_json::Error) -> String {
    let (text, place) =
        (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    text.strip_suffix(&place).unwrap_or(&text).to_owned()
}

fn scrubbed(cause: &str, value: &Value) -> String {
    if cause.starts_with("missing field `") || cause.starts_with("duplicate field `") {
        return cause.to_owned();
    }
    let mut secrets = Secrets::default();
    add_all(value, &mut secrets);
    // Serde's own messages quote in one place. That value may be one that a repeated key hid.
    let is_serdes =
        ["invalid type: ", "invalid value: ", "unknown "].iter().any(|it| cause.starts_with(it));
    match (cause.find(['"', '`']), cause.rfind(", expected ")) {
        (Some(start), Some(end)) if is_serdes && start < end => {
            format!("{}{REDACTED}{}", secrets.scrub(&cause[..start]), secrets.scrub(&cause[end..]))
        }
        _ => secrets.scrub(cause),
    }
}

fn add_all(value: &Value, secrets: &mut Secrets) {
    match value {
        Value::Null => {}
        Value::String(text) => secrets.add(text),
        Value::Array(items) => items.iter().for_each(|item| add_all(item, secrets)),
        Value::Object(entries) => entries.iter().for_each(|(key, item)| {
            secrets.add(key);
            add_all(item, secrets);
        }),
        scalar => secrets.add(&scalar.to_string()),
    }
}

fn example_of(known: &str) -> Option<&'static str> {
    match known {
        "OffsetTimestamp" | "Timestamp" => Some("2024-12-31T23:59:00Z"),
        "DateTime" => Some("2024-12-31T23:59:00"),
        "Date" => Some("2024-12-31"),
        "Time" => Some("23:59:00"),
        _ => None,
    }
}
