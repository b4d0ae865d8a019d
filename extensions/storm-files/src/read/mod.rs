//! Inputs become blocks of lines. A [`Reader`] takes the bytes, [`splitter`] cuts them up, and
//! [`feed`] brings them to the spout.

mod block;
mod feed;
mod rotation;
mod sequential;
mod splitter;
mod tail;
mod tails;

use std::time::Duration;

pub use block::{Block, Mark};
pub use feed::Feed;
pub use sequential::Sequential;
use storm_core::Context;
pub use tails::Tails;

use crate::Input;

/// What to read, and how.
#[derive(Clone)]
pub struct Plan {
    pub inputs: Vec<Input>,
    pub follows: bool,
    pub wrap: Option<usize>,
    /// A function, so that a program links only the reader that it uses.
    pub open: fn(Plan, Vec<Option<Mark>>, &Context) -> Opened,
}

type Opened = Result<Box<dyn Reader>, String>;

pub trait Reader: Send {
    /// It may block. An error names the input.
    fn read(&mut self, buffer: &mut [u8]) -> Result<Polled<Block>, String>;
}

pub enum Polled<T> {
    Some(T),
    /// Ask again after this long, or when the task is woken.
    Waiting(Duration),
    Ended,
}
