//! Redis as the source and the destination of a topology.
//!
//! [`StreamSpout`] reads a stream as a member of a consumer group. [`RedisSink`] sends a command
//! for each tuple, in pipelines.

mod client;
mod consumer;
mod encode;
mod entry;
mod fields;
mod group;
mod id;
mod place;
mod reader;
mod refusal;
mod scanner;
mod server;
mod sink;
mod spout;
mod stream_info;
mod writer;

pub use entry::Entry;
pub use redis::{self, Cmd, cmd};
pub use sink::RedisSink;
pub use spout::StreamSpout;

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/connectors/redis.md")]
struct Manual;
