//! How the values of a state are encoded and copied.
//!
//! They may be tuples, other serde types or a mix, and no one trait covers those. So the macros pick a
//! [`Form`] for the type as it is written.

use std::cell::Cell;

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
    has_read_one_back: Cell<bool>,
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
        Self { form: Box::new(form), clone, has_read_one_back: Cell::new(false) }
    }

    pub(crate) fn of_tuple() -> Self
    where
        V: Tuple,
    {
        Self::new(Own, Some(V::clone))
    }

    /// A type that cannot read what it writes fails at its first checkpoint, and not at the next start.
    #[inline]
    pub(crate) fn encode(&self, value: &V, out: &mut Encoder<'_>) -> Result<(), Error> {
        if !self.has_read_one_back.replace(true) {
            self.recode(value)?;
        }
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
        let recoded = || {
            let copy = self.recode(value);
            copy.unwrap_or_else(|error| panic!("a value of its state cannot be copied: {error}"))
        };
        self.clone.map_or_else(recoded, |clone| clone(value))
    }

    #[inline(never)]
    fn recode(&self, value: &V) -> Result<V, Error> {
        let mut bytes = Vec::new();
        self.form.write(value, &mut Encoder::new(&mut bytes))?;
        self.decode(&mut Decoder::new(&bytes))
    }
}
