//! JSON has no NaN or infinity, and `serde_json` writes `null` for them without a word.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use serde::ser::Error as _;
use serde_json::ser::Formatter;

use crate::walk::{Inspect, Walked};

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

/// Writes compact JSON, and returns whether that has a `null`. Only then need floats be checked.
#[inline]
pub fn write(value: &impl Serialize, out: &mut Vec<u8>) -> serde_json::Result<bool> {
    let mut has_null = false;
    value.serialize(&mut serde_json::Serializer::with_formatter(out, NotesNull(&mut has_null)))?;
    Ok(has_null)
}

struct NotesNull<'a>(&'a mut bool);

impl Formatter for NotesNull<'_> {
    #[inline]
    fn write_null<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        *self.0 = true;
        out.write_all(b"null")
    }
}
