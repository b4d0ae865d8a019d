//! A way to encode a type, kept apart from the type.
//!
//! A field may mix tuples with types that have only serde's traits, as in `Vec<(Word, Url)>`, and no
//! one trait could cover both. So `#[tuple]` builds each field a form out of the forms of its parts.
//! Forms hold no data to speak of, and compile away.

use super::decoder::Decoder;
use super::encoder::Encoder;
use super::error::Error;
use super::schema::{Definitions, Type};

/// How a `T` is written, read, sized and described.
#[diagnostic::on_unimplemented(
    message = "a value of type `{T}` cannot be sent to another worker, or saved",
    label = "neither a tuple nor a serde type",
    note = "put `#[tuple]` on the type's declaration, or give the field `#[serde(with = \"..\")]`",
    note = "or mark the field `#[tuple(skip)]`, and it reaches other workers as its default"
)]
pub trait Form<T>: Copy {
    /// Appends the value.
    fn encode(self, value: &T, out: &mut Encoder<'_>) -> Result<(), Error>;

    /// Takes a value.
    fn decode(self, input: &mut Decoder<'_>) -> Result<T, Error>;

    /// The memory behind the value, down to this many levels.
    fn heap_bytes(self, value: &T, levels: u32) -> usize;

    /// The layout of the bytes. It defines the structs and enums that it names.
    fn describe(self, definitions: &mut Definitions) -> Type;
}
