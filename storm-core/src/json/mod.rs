//! Tuples as JSON, for connectors.
//!
//! This is `serde_json`, with three promises more. A float is read back exactly as
//! it was written. A NaN or an infinity is an error, and never a `null`. And an error names the field
//! and the cause, but no `#[redact]` value.
//!
//! ```
//! use storm_core::json;
//!
//! #[storm_macros::tuple]
//! struct Order { prices: Vec<f64> }
//!
//! let mut order: Order = json::decode(br#"{"prices":[1.5,2.0]}"#)?;
//! order.prices[1] = f64::NAN;
//! let error = json::encode(&order, &mut Vec::new()).unwrap_err();
//! assert!(error.to_string().contains("in `prices[1]`, NaN"));
//! # Ok::<(), json::Error>(())
//! ```

mod error;
mod explain;
mod finite;
mod path;
mod write;

pub use self::error::Error;
use self::error::{located, name_of};
use self::explain::explain;
use self::finite::Finite;
use crate::walk::{Walk, walk};
use crate::{Secrets, Tuple};

/// Reads a tuple from one JSON value.
///
/// # Errors
///
/// If it is not JSON, or not a `T`. If `T` redacts any field, the error quotes no value.
#[inline]
pub fn decode<T: Tuple>(json: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(json).map_err(|error| explain::<T>(json, error))
}

/// Like [`decode`], but faster, since the text is known to be UTF-8.
///
/// # Errors
///
/// Those of [`decode`].
#[inline]
pub fn decode_str<T: Tuple>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| explain::<T>(json.as_bytes(), error))
}

/// Appends a tuple to `out`, with no line break in it.
///
/// # Errors
///
/// If it has a NaN or an infinity, or serde cannot write it. Then `out` is as it was.
#[inline]
pub fn encode<T: Tuple>(tuple: &T, out: &mut Vec<u8>) -> Result<(), Error> {
    let start = out.len();
    write::write(tuple, out).map_err(|_| {
        out.truncate(start);
        unwritable(tuple)
    })
}

/// Makes the check of [`encode`] alone, for a tuple that goes out in another format.
///
/// # Errors
///
/// If it has a NaN or an infinity, or serde cannot write it.
#[inline]
pub fn check_finite<T: Tuple>(tuple: &T) -> Result<(), Error> {
    walk(&mut Finite, tuple).map_err(|_| unwritable(tuple))
}

#[cold]
fn unwritable<T: Tuple>(tuple: &T) -> Error {
    let traced = serde_path_to_error::serialize(tuple, Walk(&mut Finite)).and_then(|()| {
        serde_path_to_error::serialize(tuple, &mut serde_json::Serializer::new(Vec::new()))
    });
    let secrets = Secrets::of([tuple]);
    let cause = traced.err().map(|error| {
        let path = path::spell(error.path(), |name| secrets.scrub(name) == name);
        let cause = error.inner().to_string();
        located(&path, &if finite::is_refusal(&cause) { cause } else { secrets.scrub(&cause) })
    });
    let cause = cause.unwrap_or_else(|| "serde failed once, and then did not".to_owned());
    Error {
        message: format!("this `{}` cannot be written: {cause}", name_of::<T>()),
        is_syntax: false,
    }
}
