//! Files as the source and the destination of a topology.
//!
//! [`FileSpout`] reads lines or JSON Lines, can follow a file as it grows and is rotated, and can
//! resume where it left off. [`JsonLinesSink`] acks each tuple once it is on disk.

mod durable;
mod input;
mod read;
mod sink;
mod spout;

pub use input::Input;
pub use sink::{CsvSink, JsonLinesSink, Rolling};
pub use spout::{FileSpout, FileSpoutOnce, Line};

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/connectors/files.md")]
struct Manual;
