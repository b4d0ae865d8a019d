//! Files and standard input become blocks of sentences: [`reader`] reads bytes on a thread of its
//! own, [`decoder`] makes text of them, and [`cutter`] cuts that up.

mod cutter;
mod decoder;
mod reader;
mod source;

pub use cutter::PIECE_BYTES;
pub use reader::{Feed, Polled, Reader};
pub use source::{Extent, Input, survey};
