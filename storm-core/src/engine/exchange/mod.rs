//! Gathers emits into batches, and routes them.

pub mod batch;
pub mod buffer;
pub mod bundle;
pub mod channel;
pub mod divide;
pub mod edge;
pub mod fanout;
pub mod pool;
pub mod tuples;
pub mod wire;
