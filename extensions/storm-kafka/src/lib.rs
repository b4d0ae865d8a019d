//! A Kafka spout and sink, at least once, or in a stateful topology exactly once.
//!
//! [`Kafka`] says how to reach a cluster. [`KafkaSpout`] reads topics as a consumer group, and
//! commits only what the topology has processed. [`KafkaSink`] acks a tuple when the broker has
//! confirmed its record. `docs/connectors/kafka.md` is the manual.

mod cluster;
mod json;
mod record;
mod sink;
mod spout;
mod topics;

pub use cluster::Kafka;
pub use record::{Header, NewRecord, Record};
pub use sink::KafkaSink;
pub use spout::KafkaSpout;
pub use topics::Topics;

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/connectors/kafka.md")]
struct Manual;
