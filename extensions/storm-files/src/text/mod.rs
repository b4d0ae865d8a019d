//! Bytes become lines: [`decoded`] makes text of them, and the [`Splitter`] cuts that into
//! [`Block`]s. Nothing here touches a file.

mod block;
mod decoded;
mod splitter;

pub use block::{Block, Cut, Parse, Place};
pub use splitter::{Format, Splitter};
