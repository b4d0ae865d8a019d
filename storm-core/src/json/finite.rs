//! JSON has no NaN or infinity, and `serde_json` writes `null` for them without a word.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use serde::ser::Error as _;
use serde_json::ser::Formatter;

use crate::walk::{Inspect, Walked, walk};

const REFUSAL: &str = " is no finite number; use an `Option`, and make it `None`";

/// Fails at the first float that is not finite.
pub struct Finite;

impl Inspect for Finite {
    #[inline]
    fn float(&mut self, value: f64, _: impl Display) -> Walked {
        if value.is_finite() { Ok(()) } else { Err(refusal(value)) }
    }
}

#[cold]
fn refusal(value: f64) -> serde_json::Error {
    let name = if value.is_nan() { "NaN" } else { "infinity" };
    serde_json::Error::custom(format_args!("{name}{REFUSAL}"))
}

/// Whether this is the text of [`Finite`]'s error, which quotes nothing.
pub fn is_refusal(cause: &str) -> bool {
    cause.ends_with(REFUSAL)
}

/// Writes one line of JSON with `serde_json`. Its floats are checked only if it has a `null`.
#[inline]
pub fn write(value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) -> Walked {
    let mut has_null = false;
    value.serialize(&mut serde_json::Serializer::with_formatter(out, Line(&mut has_null)))?;
    if has_null { walk(&mut Finite, value) } else { Ok(()) }
}

/// Notes whether it has written a `null`.
struct Line<'a>(&'a mut bool);

impl Formatter for Line<'_> {
    #[inline]
    fn write_null<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        *self.0 = true;
        out.write_all(b"null")
    }

    /// A line break in raw JSON can only be spacing.
    fn write_raw_fragment<W: Write + ?Sized>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        json.split(['\n', '\r']).try_for_each(|part| out.write_all(part.as_bytes()))
    }
}
