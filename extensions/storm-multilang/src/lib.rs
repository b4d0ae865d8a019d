//! Apache Storm's multilang protocol, both ways.
//!
//! [`Shell`] runs a program, such as a pystorm or streamparse component, as a spout or bolt of a
//! Rust topology. [`StormTask`] serves a Rust spout or bolt to a topology on Apache Storm.

mod serve;
mod shell;
mod values;
pub mod wire;

pub use serve::{ServeError, ServedBolt, ServedSpout, StormTask};
pub use shell::{MessageId, Shell, ShellBolt, ShellSpout, ShellStreams};

#[doc(hidden)]
pub mod macro_support {
    pub use storm_core::{DefaultStream, Output, Outputs};

    pub use crate::shell::Emit;
}

/// Compiles the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/connectors/multilang.md")]
struct Manual;
