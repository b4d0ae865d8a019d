//! Ready-made spouts and sinks, and the parts that connectors share.

pub mod batched;
pub mod drift;
pub mod reader;
pub mod reliable;
pub mod retries;
pub mod sink;
