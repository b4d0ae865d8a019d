//! What the two ways of reading have in common: once through, or keeping to files as they change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use storm_local::reader::{Partition, ReaderContext};

use crate::input::Input;
use crate::position::{Known, Position};
use crate::text::{Block, Format};

pub const BLOCK_BYTES: usize = 64 << 10;

/// What to read, and how.
#[derive(Clone)]
pub struct Plan {
    pub inputs: Vec<Input>,
    pub format: Format,
    pub follows: bool,
    pub position_file: Option<PathBuf>,
    /// Where else rotated files are kept.
    pub archive: Option<PathBuf>,
    /// A function, so that a program links only the source that it uses.
    pub open: fn(&Plan, &ReaderContext) -> Opened,
}

pub type Opened = Result<Box<dyn Source>, String>;

/// These calls may block. An error names the input.
pub trait Source: Send {
    fn read(&mut self, buffer: &mut [u8]) -> Result<Step, String>;

    fn seek(&mut self, partition: &str, position: Position) -> Result<(), String>;

    /// Called now and then while no lines are wanted.
    fn idle(&mut self) -> Result<(), String> {
        Ok(())
    }
}

#[expect(clippy::large_enum_variant, reason = "nearly all are pieces")]
pub enum Step {
    Piece(Piece),
    Wait(Duration),
    End,
}

/// Some lines of a partition, or none, to move its position.
pub struct Piece {
    pub partition: Partition<Position>,
    pub block: Block,
    /// For a file that is followed or resumed.
    pub known: Option<Arc<Known>>,
    /// The position after the lines.
    pub end: Position,
}

impl Piece {
    pub fn position(&self, at: usize) -> Position {
        match &self.known {
            _ if at == self.block.len() => self.end.clone(),
            Some(known) => Position::File {
                place: self.block.place(at),
                is_at_end: false,
                known: known.clone(),
            },
            None => Position::Stream(self.block.place(at)),
        }
    }
}
