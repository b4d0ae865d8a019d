//! The binary encoding in which tuples cross between workers.
//!
//! It is exact: what is decoded equals what was encoded, down to the bits of a float. `#[tuple]`
//! generates it from the fields themselves, so `#[serde(..)]` attributes do not touch it. The bytes
//! hold no names and no version. Whoever stores them keeps the type's [`Schema`], which has both.
//!
//! ```
//! use storm_core::codec;
//!
//! let mut bytes = Vec::new();
//! codec::encode(&("of".to_owned(), 300_u64), &mut bytes)?;
//! assert_eq!(bytes, [2, b'o', b'f', 0xac, 0x02]);
//! assert_eq!(codec::decode::<(String, u64)>(&mut &bytes[..])?, ("of".to_owned(), 300));
//! # Ok::<(), codec::Error>(())
//! ```
//!
//! # Format
//!
//! A *varint* is unsigned LEB128: seven bits to a byte, lowest first.
//!
//! | Type | Bytes |
//! |---|---|
//! | `bool`, `u8`, `i8` | One |
//! | Other integers, `char` | A varint, zigzag if signed. `usize` and `isize` count as 64 bits |
//! | `f32`, `f64` | Their bits, little-endian |
//! | Text | Its length as a varint, then UTF-8 |
//! | `Option`, `Result` | 0 for `None` or `Ok`, 1 for `Some` or `Err`, then the value |
//! | List, set, map | The count as a varint, then each item or entry. One that takes no bytes is a 0 |
//! | Struct, pair, array | The parts in order |
//! | Enum | The variant's position as a varint, then its fields |
//! | `Box`, `Arc` | What it points to |
//! | Times, addresses, UUIDs | Numbers: see [`Type::Known`] |
//!
//! A `serde_json::Value`, and any type that has only serde's traits, is *self-describing*. Each
//! value in it begins with one of these tags:
//!
//! | Tag | Then |
//! |---|---|
//! | 0 unit, 1 `false`, 2 `true`, 3 `None` | Nothing |
//! | 4 `Some` | A value |
//! | 5 `u64`, 6 `i64`, 7 `u128`, 8 `i128`, 9 `f32`, 10 `f64`, 11 `char`, 12 text, 13 bytes | As above. Narrower integers are widened |
//! | 14 list, 15 map | Values, or keys and values in turn, up to the tag 16 |
//! | 17 | A value that is or holds a `#[redact]` field |
//!
//! There, as in JSON, a struct is a map from its fields' names. A variant is its name, or a map from
//! that to its contents.

pub(crate) mod containers;
pub(crate) mod conversion;
pub(crate) mod decoder;
pub(crate) mod encoder;
pub(crate) mod error;
pub(crate) mod foreign;
pub(crate) mod form;
pub(crate) mod history;
#[cfg(feature = "serde_json")]
pub(crate) mod json;
pub(crate) mod known;
pub(crate) mod limits;
mod outline;
pub(crate) mod proxy;
pub mod schema;
mod split;
mod varint;

use self::decoder::Decoder;
use self::encoder::Encoder;
pub use self::error::Error;
pub use self::limits::MAX_DEPTH;
pub use self::proxy::Proxy;
#[doc(inline)]
pub use self::schema::Schema;
use self::schema::{Definitions, Type};
use crate::Tuple;

/// The version of the format. It rises if any type's bytes change.
pub const VERSION: u32 = 1;

/// Appends a tuple to `out`.
///
/// # Errors
///
/// If it nests deeper than [`MAX_DEPTH`], or a part that has only serde's traits cannot be written.
/// Then `out` is as it was.
#[inline]
pub fn encode<T: Tuple>(tuple: &T, out: &mut Vec<u8>) -> Result<(), Error> {
    let start = out.len();
    T::encode_tuple(tuple, &mut Encoder::new(out)).inspect_err(|_| out.truncate(start))
}

/// Takes one tuple from the front of `bytes`.
///
/// # Errors
///
/// If they do not begin with a `T`, or it nests deeper than [`MAX_DEPTH`].
#[inline]
pub fn decode<T: Tuple>(bytes: &mut &[u8]) -> Result<T, Error> {
    let mut decoder = Decoder::new(bytes);
    let tuple = T::decode_tuple(&mut decoder);
    *bytes = decoder.rest();
    tuple
}

/// Describes the bytes of every `T`.
pub fn schema_of<T: Tuple>() -> Schema {
    Schema::of(T::describe_tuple)
}

impl Schema {
    pub(crate) fn of(describe: impl FnOnce(&mut Definitions) -> Type) -> Self {
        let mut definitions = Definitions::default();
        let root = describe(&mut definitions);
        let (definitions, histories) = definitions.into_lists();
        Self { version: VERSION, root, definitions, histories }
    }
}
