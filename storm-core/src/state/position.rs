use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::codec::decoder::Decoder;
use crate::codec::encoder::Encoder;
use crate::codec::{Error, Schema};
use crate::engine::state::coder::Coder;
use crate::engine::state::whole::{AnyPosition, POSITION_VERSION};

/// How far one task of a spout has come. It derefs to its value, which begins as the default.
///
/// Each checkpoint saves it between two calls of `next_tuple`, and a restart gives it back. The spout
/// must then emit again all that it had emitted since.
///
/// ```
/// # use storm_core::prelude::*;
/// # use storm_macros::spout;
/// #[derive(Clone)]
/// struct Numbers;
///
/// #[spout]
/// impl Numbers {
///     fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
///         if **next == 1_000 {
///             return Next::Done;
///         }
///         out.emit(**next);
///         **next += 1;
///         Next::Ready
///     }
/// }
/// ```
pub struct Position<P> {
    value: P,
    coder: Coder<P>,
}

impl<P: Default> Position<P> {
    #[doc(hidden)]
    pub fn with_coder(coder: Coder<P>) -> Self {
        Self { value: P::default(), coder }
    }
}

impl<P> Deref for Position<P> {
    type Target = P;

    #[inline]
    fn deref(&self) -> &P {
        &self.value
    }
}

impl<P> DerefMut for Position<P> {
    #[inline]
    fn deref_mut(&mut self) -> &mut P {
        &mut self.value
    }
}

impl<P: fmt::Debug> fmt::Debug for Position<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<P: 'static> AnyPosition for Position<P> {
    fn schema(&self) -> Schema {
        self.coder.schema()
    }

    fn encode(&self, bytes: &mut Vec<u8>) -> Result<(), Error> {
        bytes.clear();
        bytes.push(POSITION_VERSION);
        self.coder.encode(&self.value, &mut Encoder::new(bytes))
    }

    fn decode(&mut self, input: &mut Decoder<'_>) -> Result<(), Error> {
        self.value = self.coder.decode(input)?;
        Ok(())
    }
}
