//! The binary encoding of tuples.

pub(crate) mod foreign;

/// How many levels a tuple may nest.
pub const MAX_DEPTH: u32 = 256;
