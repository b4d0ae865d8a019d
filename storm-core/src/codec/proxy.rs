//! A type that is encoded as another.

use super::decoder::Decoder;
use super::encoder::Encoder;
use super::error::Error;
use super::form::Form;
use super::schema::{Definitions, Type};
use crate::Tuple;

/// A holder of one tuple, such as a lock around it. As a field of a `#[tuple]` it has that tuple's
/// bytes and schema, so saved state can follow changes to the tuple's type.
pub trait Proxy {
    /// What it holds.
    type Held: Tuple;

    /// Lends that to `read`.
    fn lend<R>(&self, read: impl FnOnce(&Self::Held) -> R) -> R;

    /// One that holds this.
    fn holding(held: Self::Held) -> Self;
}

/// The form of a [`Proxy`].
#[derive(Clone, Copy)]
pub struct ByProxy;

#[diagnostic::do_not_recommend]
impl<P: Proxy> Form<P> for ByProxy {
    fn encode(self, proxy: &P, out: &mut Encoder<'_>) -> Result<(), Error> {
        proxy.lend(|held| Tuple::encode_tuple(held, out))
    }

    fn decode(self, input: &mut Decoder<'_>) -> Result<P, Error> {
        Tuple::decode_tuple(input).map(P::holding)
    }

    fn heap_bytes(self, proxy: &P, levels: u32) -> usize {
        proxy.lend(|held| size_of_val(held) + Tuple::heap_bytes_within(held, levels))
    }

    fn describe(self, definitions: &mut Definitions) -> Type {
        P::Held::describe_tuple(definitions)
    }
}
