//! What a state keeps for each key.

use std::convert::Infallible;

use super::coder::Coder;
use crate::codec::decoder::Decoder;
use crate::codec::encoder::Encoder;
use crate::codec::{Error, Schema};

pub trait Content: Send + 'static {
    type Data: Send;
    /// What undoes a change to a part of the data.
    type Change: Send;
    /// Whether a record may hold only what has changed since the key's last one.
    const IS_INCREMENTAL: bool;

    fn schemas(&self) -> Vec<Schema>;

    /// Writes a record of the data, after which it counts as saved.
    fn write(&self, data: &mut Self::Data, whole: bool, out: &mut Encoder<'_>)
    -> Result<(), Error>;

    /// Writes the data as a lone value, list or map is encoded, and leaves it as it is.
    fn show(&self, data: &Self::Data, out: &mut Encoder<'_>) -> Result<(), Error>;

    /// Applies a record to the key's data, or returns new data if it has none.
    fn read(
        &self,
        input: &mut Decoder<'_>,
        former: Option<&mut Self::Data>,
    ) -> Result<Option<Self::Data>, Error>;

    fn copy(&self, data: &Self::Data) -> Self::Data;

    fn undo(data: &mut Self::Data, change: Self::Change);

    /// Brings what the data points to into the processor's caches.
    #[inline(always)]
    fn prefetch(_data: &Self::Data) {}
}

/// One value, whose record is its encoding.
pub struct One<V>(pub Coder<V>);

impl<V: Send + 'static> Content for One<V> {
    type Data = V;
    type Change = Infallible;
    const IS_INCREMENTAL: bool = false;

    fn schemas(&self) -> Vec<Schema> {
        vec![self.0.schema()]
    }

    #[inline]
    fn write(&self, value: &mut V, _: bool, out: &mut Encoder<'_>) -> Result<(), Error> {
        self.0.encode(value, out)
    }

    fn show(&self, value: &V, out: &mut Encoder<'_>) -> Result<(), Error> {
        self.0.encode(value, out)
    }

    #[inline]
    fn read(&self, input: &mut Decoder<'_>, former: Option<&mut V>) -> Result<Option<V>, Error> {
        let value = self.0.decode(input)?;
        let Some(former) = former else { return Ok(Some(value)) };
        *former = value;
        Ok(None)
    }

    #[inline]
    fn copy(&self, value: &V) -> V {
        self.0.copy(value)
    }

    fn undo(_: &mut V, change: Infallible) {
        match change {}
    }
}
