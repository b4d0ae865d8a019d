//! How the values of a state are encoded and copied.
//!
//! They may be tuples, other serde types or a mix, and no one trait covers those. So the macros pick a
//! [`Form`] for the type as it is written.

use crate::Tuple;
use crate::codec::decoder::Decoder;
use crate::codec::encoder::Encoder;
use crate::codec::form::Form;
use crate::codec::schema::{Definitions, Type};
use crate::codec::{Error, Schema};
use crate::tuple::Own;

/// What the macros have picked for a `V`.
pub struct Coder<V> {
    form: Box<dyn AnyForm<V>>,
    clone: Option<fn(&V) -> V>,
}

trait AnyForm<V>: Send {
    fn write(&self, value: &V, out: &mut Encoder<'_>) -> Result<(), Error>;
    fn read(&self, input: &mut Decoder<'_>) -> Result<V, Error>;
    fn layout(&self, definitions: &mut Definitions) -> Type;
}

impl<V, F: Form<V> + Send> AnyForm<V> for F {
    fn write(&self, value: &V, out: &mut Encoder<'_>) -> Result<(), Error> {
        self.encode(value, out)
    }

    fn read(&self, input: &mut Decoder<'_>) -> Result<V, Error> {
        self.decode(input)
    }

    fn layout(&self, definitions: &mut Definitions) -> Type {
        self.describe(definitions)
    }
}

impl<V> Coder<V> {
    /// Without `clone`, a value is copied through its bytes.
    pub fn new(form: impl Form<V> + Send + 'static, clone: Option<fn(&V) -> V>) -> Self {
        Self { form: Box::new(form), clone }
    }

    pub(crate) fn of_tuple() -> Self
    where
        V: Tuple,
    {
        Self::new(Own, Some(V::clone))
    }

    #[inline]
    pub(crate) fn encode(&self, value: &V, out: &mut Encoder<'_>) -> Result<(), Error> {
        self.form.write(value, out)
    }

    #[inline]
    pub(crate) fn decode(&self, input: &mut Decoder<'_>) -> Result<V, Error> {
        self.form.read(input)
    }

    pub(crate) fn schema(&self) -> Schema {
        Schema::of(|definitions| self.form.layout(definitions))
    }

    #[inline]
    pub(crate) fn copy(&self, value: &V) -> V {
        self.clone.map_or_else(|| self.recode(value), |clone| clone(value))
    }

    #[inline(never)]
    fn recode(&self, value: &V) -> V {
        let mut bytes = Vec::new();
        let encoded = self.encode(value, &mut Encoder::new(&mut bytes));
        let copy = encoded.and_then(|()| self.decode(&mut Decoder::new(&bytes)));
        copy.unwrap_or_else(|error| panic!("a value of its state cannot be copied: {error}"))
    }
}
