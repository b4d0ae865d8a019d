//! The forms of values that are known only through serde.

mod read;
pub mod redacted;
pub mod size;
pub mod tag;
mod write;

use std::any::type_name;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::size::Sizer;
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::error::Error;
use super::form::Form;
use super::schema::{Definitions, Type};

/// The form of a type that has serde's traits.
#[derive(Clone, Copy)]
pub struct Foreign {
    /// Whether it is known to hold a `#[tuple]` type whose serde attributes can change its value.
    pub is_altered: bool,
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Form<T> for Foreign {
    fn encode(self, value: &T, out: &mut Encoder<'_>) -> Result<(), Error> {
        if self.is_altered {
            return Err(Error::altered_by_serde(type_name::<T>()));
        }
        out.marking_redacted(|out| value.serialize(out))
    }

    fn decode(self, input: &mut Decoder<'_>) -> Result<T, Error> {
        T::deserialize(input.unmarked())
    }

    #[inline]
    fn heap_bytes(self, value: &T, levels: u32) -> usize {
        size::heap_bytes::<T>(levels, |sizer| value.serialize(sizer))
    }

    fn describe(self, _: &mut Definitions) -> Type {
        Type::SelfDescribing
    }
}

/// The form of a field whose type has no serde traits, made of the functions in its `with`.
pub struct With<T> {
    /// Its `serialize`.
    pub write: fn(&T, &mut Encoder<'_>) -> Result<(), Error>,
    /// Its `deserialize`.
    pub read: fn(&mut Decoder<'_>) -> Result<T, Error>,
    /// Its `serialize` again, for the other serializer.
    pub size: fn(&T, &mut Sizer) -> std::fmt::Result,
}

impl<T> Clone for With<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for With<T> {}

#[diagnostic::do_not_recommend]
impl<T> Form<T> for With<T> {
    fn encode(self, value: &T, out: &mut Encoder<'_>) -> Result<(), Error> {
        out.marking_redacted(|out| (self.write)(value, out))
    }

    fn decode(self, input: &mut Decoder<'_>) -> Result<T, Error> {
        (self.read)(input.unmarked())
    }

    #[inline]
    fn heap_bytes(self, value: &T, levels: u32) -> usize {
        size::heap_bytes::<T>(levels, |sizer| (self.size)(value, sizer))
    }

    fn describe(self, _: &mut Definitions) -> Type {
        Type::SelfDescribing
    }
}
