//! Keeps `#[redact]` values out of errors that others have worded.

mod collect;
pub(crate) mod declared;
mod words;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use self::collect::Collector;
use self::declared::Declared;
use crate::Tuple;
pub(crate) use crate::codec::schema::REDACTED;

/// Fewer letters than this match part of a secret by chance.
const SHORTEST_PART: usize = 4;

/// Values that no error may show. A connector uses it on what a server, a parser or a child process
/// has said, which may quote a `#[redact]` field.
///
/// It is slow, so make one only once there is an error.
///
/// ```
/// # use storm_core::Secrets;
/// #[storm_macros::tuple]
/// struct Payment { shop: String, #[redact] card: String }
///
/// let payment = Payment { shop: "Deli".into(), card: "4111-1111".into() };
/// let said = r#"invalid input syntax for type bigint: "4111-1111" (Deli)"#;
/// let shown = r#"invalid input syntax for type bigint: "<redacted>" (Deli)"#;
/// assert_eq!(Secrets::of([&payment]).scrub(said), shown);
/// ```
#[derive(Clone, Default)]
pub struct Secrets {
    /// In lower case.
    words: BTreeSet<String>,
    /// The values that have more to them than one word.
    values: BTreeSet<String>,
}

impl Secrets {
    /// The redacted values of these tuples, at any depth.
    pub fn of<'a, T: Tuple>(tuples: impl IntoIterator<Item = &'a T>) -> Self {
        let (declared, mut secrets) = (Declared::of::<T>(), Self::default());
        if !declared.redacts_any() && !declared.has_foreign_part() {
            return secrets;
        }
        for tuple in tuples {
            let debug = format!("{tuple:?}");
            if declared.redacts_any() || debug.contains(REDACTED) {
                Collector::collect(&declared, tuple, &debug).iter().for_each(|it| secrets.add(it));
            }
        }
        secrets
    }

    /// For input that has failed to become a `T`, such as the cells of a row. If `T` redacts any
    /// field then all of it is secret, since bad input may have any value in any place.
    pub fn of_input<T: Tuple>(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut secrets = Self::default();
        if Declared::of::<T>().redacts_any() {
            texts.into_iter().for_each(|text| secrets.add(&String::from_utf8_lossy(text.as_ref())));
        }
        secrets
    }

    /// Whether there is nothing to hide.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.values.is_empty()
    }

    /// The text, with `<redacted>` for each value. That includes one that is cut short, escaped, in
    /// another case or punctuated otherwise. The rest is kept, but for words that a value has too.
    pub fn scrub(&self, text: &str) -> String {
        let whole = self.values.iter().flat_map(|value| text.match_indices(value));
        let mut hidden: Vec<_> = whole.map(|(at, value)| at..at + value.len()).collect();
        hidden.extend(words::places(text).filter(|place| self.hides(text, place)));
        hidden.sort_by_key(|place| place.start);

        let (mut scrubbed, mut copied) = (String::new(), 0);
        for place in hidden {
            let between = text.get(copied..place.start).unwrap_or_default();
            let is_same_value = copied > 0 && between.len() <= 2 && !between.contains(ends_value);
            if !is_same_value {
                scrubbed.extend([between, REDACTED]);
            }
            copied = copied.max(place.end);
        }
        scrubbed + &text[copied..]
    }

    pub(crate) fn add(&mut self, value: &str) {
        self.words.extend(words::spellings(value));
        let value = value.trim();
        if value.len() >= SHORTEST_PART && !value.chars().all(char::is_alphanumeric) {
            self.values.insert(value.to_owned());
        }
    }

    fn hides(&self, text: &str, place: &Range<usize>) -> bool {
        let word = text[place.clone()].to_lowercase();
        // Parsers quote the one character that they stopped at.
        let is_quoted =
            text[..place.start].ends_with(QUOTES) && text[place.end..].starts_with(QUOTES);
        let is_sample = is_quoted && (word.chars().count() == 1 || word.parse::<u16>().is_ok());
        let may_be_part = is_sample || word.len() >= SHORTEST_PART;
        self.words.contains(&word)
            || self.words.iter().any(|secret| {
                (may_be_part && secret.contains(&word))
                    || (secret.len() >= SHORTEST_PART && word.contains(secret))
            })
    }
}

const QUOTES: [char; 3] = ['"', '\'', '`'];

fn ends_value(between: char) -> bool {
    between.is_alphanumeric() || matches!(between, ',' | '\n' | '(' | ')')
}

/// All the values of several.
impl<'a> FromIterator<&'a Self> for Secrets {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(each: I) -> Self {
        let mut all = Self::default();
        for Self { words, values } in each {
            all.words.extend(words.iter().cloned());
            all.values.extend(values.iter().cloned());
        }
        all
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
