//! Files as the source and the destination of a topology.
//!
//! [`FileSpout`] reads lines, JSON Lines or CSV, can follow files as they grow and are rotated, and
//! can resume where it left off. [`JsonLinesSink`] acks each tuple once it is on disk.

mod compression;
mod csv;
mod disk;
mod durable;
mod event_time;
mod input;
mod position;
mod position_file;
mod sequential;
mod sink;
mod source;
mod spout;
mod tail;
mod text;

pub use input::Input;
pub use sink::{CsvSink, JsonLinesSink, Rolling};
pub use spout::{FileSpout, FileSpoutOnce, Line};

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/connectors/files.md")]
struct Manual;
