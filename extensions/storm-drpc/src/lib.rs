//! Distributed RPC: a request enters a topology, fans out, reads state, and its replies are folded
//! into one answer.
//!
//! A [`Function`] gives a topology a spout for its requests and a bolt for its replies. Call it in this
//! process, or have a [`Drpc`] serve it to Apache Storm's clients, over HTTP and Thrift.

mod components;
mod error;
mod fold;
mod function;
mod queue;
mod serve;

pub use components::{Replies, Requests};
pub use error::CallError;
pub use function::Function;
pub use serve::{Drpc, ServeError, Server};

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/drpc.md")]
struct Manual;
