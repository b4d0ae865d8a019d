use std::any::Any;
use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::field::{Field, FieldSpec};
use crate::Timestamp;
use crate::codec::decoder::Decoder;
use crate::codec::encoder::Encoder;
use crate::codec::error::Error;
use crate::codec::foreign::Foreign;
use crate::codec::form::Form;
use crate::codec::limits::MAX_DEPTH;
use crate::codec::schema::{Definitions, Type};

/// A message that travels between components. Declare one with `#[tuple]`.
///
/// Numbers, strings, times, addresses, UUIDs and JSON values are tuples too, and so are `Option`s,
/// arrays and collections of tuples. Group them with `fields(self)`; hooks and custom groupings see
/// one field, `value`. A pair has the fields `0` and `1`. [`Serde`](crate::Serde) makes a tuple of
/// any other serde type.
///
/// A type that implements this by hand crosses between workers through its serde impls.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple",
    label = "not a tuple",
    note = "put `#[tuple]` on its declaration",
    note = "or, if it is another crate's serde type, wrap it in `storm_core::Serde`"
)]
pub trait Tuple: Clone + Debug + Send + Serialize + DeserializeOwned + 'static {
    /// The declared fields, in order.
    const FIELDS: &'static [FieldSpec];

    /// Whether it is [`Timed`](crate::Timed), for code that is generic over any tuple.
    const HAS_TIME: bool = false;

    /// Its event time, if it [has one](Self::HAS_TIME).
    #[inline(always)]
    fn time_of(_tuple: &Self) -> Option<Timestamp> {
        None
    }

    /// The field at `position` in [`FIELDS`](Self::FIELDS).
    fn field_at(&self, position: usize) -> Option<Field<'_>>;

    /// The field called `name`.
    fn field(&self, name: &str) -> Option<Field<'_>> {
        self.field_at(Self::FIELDS.iter().position(|field| field.name == name)?)
    }

    /// An estimate of the memory that the tuple owns beyond its `size_of`. Queues are bounded by it.
    #[inline]
    fn heap_bytes(&self) -> usize {
        THROUGH_SERDE.heap_bytes(self, MAX_DEPTH)
    }

    // The rest is the tuple's `Form`. These take no `self`, so they cannot clash with users' methods.

    #[doc(hidden)]
    #[inline]
    fn encode_tuple(tuple: &Self, out: &mut Encoder<'_>) -> Result<(), Error> {
        THROUGH_SERDE.encode(tuple, out)
    }

    #[doc(hidden)]
    #[inline]
    fn decode_tuple(input: &mut Decoder<'_>) -> Result<Self, Error> {
        THROUGH_SERDE.decode(input)
    }

    #[doc(hidden)]
    #[inline]
    fn heap_bytes_within(tuple: &Self, _levels: u32) -> usize {
        tuple.heap_bytes()
    }

    #[doc(hidden)]
    fn describe_tuple(_: &mut Definitions) -> Type {
        Type::SelfDescribing
    }

    /// The whole tuple as one field, which has a hash if the type is known to be a key.
    #[doc(hidden)]
    fn tuple_as_field<'a>(tuple: &'a Self, spec: &'static FieldSpec) -> Field<'a> {
        Field::new(spec, tuple)
    }
}

const THROUGH_SERDE: Foreign = Foreign { is_altered: false };

/// The form that a tuple has of its own.
#[derive(Clone, Copy)]
pub struct Own;

#[diagnostic::do_not_recommend]
impl<T: Tuple> Form<T> for Own {
    #[inline]
    fn encode(self, tuple: &T, out: &mut Encoder<'_>) -> Result<(), Error> {
        T::encode_tuple(tuple, out)
    }

    #[inline]
    fn decode(self, input: &mut Decoder<'_>) -> Result<T, Error> {
        T::decode_tuple(input)
    }

    #[inline]
    fn heap_bytes(self, tuple: &T, levels: u32) -> usize {
        T::heap_bytes_within(tuple, levels)
    }

    fn describe(self, definitions: &mut Definitions) -> Type {
        T::describe_tuple(definitions)
    }
}

/// A tuple of any type, as hooks see it. Its `Debug` form leaves out redacted fields.
pub trait AnyTuple: Any + Debug + Send {
    /// The declared fields, in order.
    fn fields(&self) -> &'static [FieldSpec];
    /// The field at `position`.
    fn at(&self, position: usize) -> Option<Field<'_>>;
    /// The field called `name`.
    fn named(&self, name: &str) -> Option<Field<'_>>;
    /// A copy to keep, which can be downcast to the tuple's type.
    fn to_boxed(&self) -> Box<dyn AnyTuple>;
}

impl<T: Tuple> AnyTuple for T {
    fn fields(&self) -> &'static [FieldSpec] {
        T::FIELDS
    }

    fn at(&self, position: usize) -> Option<Field<'_>> {
        self.field_at(position)
    }

    fn named(&self, name: &str) -> Option<Field<'_>> {
        self.field(name)
    }

    fn to_boxed(&self) -> Box<dyn AnyTuple> {
        Box::new(self.clone())
    }
}
