//! What the two ways of reading have in common: once through, or keeping to files as they change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use storm_core::Timestamp;
use storm_local::reader::{Partition, ReaderContext};

use crate::event_time::Peek;
use crate::input::Input;
use crate::position::{Bookmark, Known, Position};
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
    /// Whether a file that has changed since the checkpoint is read anew, and not refused.
    pub rereads: bool,
    /// A function, so that a program links only the source that it uses. With a [`Peek`], the source
    /// reads in order of event time.
    pub open: fn(&Plan, Option<Peek>, &ReaderContext) -> Opened,
}

impl Plan {
    /// Whether every input can be read again. A name that does not exist is refused elsewhere.
    pub fn rewinds(&self) -> bool {
        self.inputs.iter().all(|input| match input {
            Input::File(path) => path.metadata().map_or(true, |it| it.is_file() || it.is_dir()),
            Input::Stdin => false,
            Input::Text(_) => true,
        })
    }
}

pub type Opened = Result<Box<dyn Source>, String>;

/// These calls may block. An error names the input.
pub trait Source: Send {
    fn read(&mut self, buffer: &mut [u8]) -> Result<Step, String>;

    fn seek(&mut self, partition: &str, position: Position) -> Result<(), String>;

    /// With event time, follows each piece, and is told the greatest time in it.
    fn advance(&mut self, _: &mut Piece, _: Option<Timestamp>) {}

    /// The partitions that have begun to hold event time back since the last call.
    fn assigned(&mut self) -> Vec<Partition<Position>> {
        Vec::new()
    }

    /// Whether one of those is known to have more to read.
    fn has_more(&self, _: &Partition<Position>) -> bool {
        true
    }

    /// Where its partitions start if a checkpoint lacks them. It follows the checkpoint's seeks.
    fn starts(&mut self) -> Vec<(String, Position)> {
        Vec::new()
    }

    /// Whether it has yet to give some of what there was at the start.
    fn has_backlog(&self) -> bool {
        true
    }

    /// Called now and then while no lines are wanted.
    fn idle(&mut self) -> Result<(), String> {
        Ok(())
    }
}

/// That of a task with nothing to read.
pub struct NoFiles;

impl Source for NoFiles {
    fn read(&mut self, _: &mut [u8]) -> Result<Step, String> {
        Ok(Step::End)
    }

    fn seek(&mut self, _: &str, _: Position) -> Result<(), String> {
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
    /// The event time of such a file, before the lines.
    pub time: Option<Timestamp>,
    /// The position after the lines.
    pub end: Position,
}

impl Piece {
    pub fn position(&self, at: usize) -> Position {
        let place = self.block.place(at);
        match (&self.known, &self.end) {
            (_, end) if at == self.block.len() => end.clone(),
            (Some(known), _) => {
                Position::File { place, is_at_end: false, known: known.clone(), time: self.time }
            }
            (None, Position::Stream(end)) => {
                Position::Stream(Bookmark { place, is_at_end: false, ..*end })
            }
            (None, _) => unreachable!("an announcement has no lines"),
        }
    }
}
