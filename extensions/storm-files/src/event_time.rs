//! What both ways of reading need for a spout that has a `disorder`.
//!
//! Each file has a *time*: the greatest that it has given, or that of its first record if it has not
//! been begun. None of its other records is more than `disorder` before that. The file with the
//! least time holds the watermark back, so it is read next. Files that follow one another are thus
//! read in order, and files that overlap are read in step.
//!
//! A file whose time is not known has [`Timestamp::MIN`], and so is read until it is.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

use storm_core::{Context, Timestamp, Tuple};

use crate::input::Input;
use crate::text::{Block, Parse, Splitter};

const PEEK_STEP: usize = 4 << 10;
/// A file with no record in so many steps is read at once, and not twice.
const PEEK_STEPS: usize = 256;

/// Finds the time of a file's first record, without giving that out.
#[derive(Clone)]
pub struct Peek(Arc<FirstTime>);

type FirstTime = dyn Fn(&Block) -> Option<Timestamp> + Send + Sync;

impl Peek {
    pub fn new<T: Tuple>(parse: Parse<T>, ctx: Context) -> Self {
        Self(Arc::new(move |block| block.tuples(&parse).find_map(|it| time_of(&it?, &ctx))))
    }

    /// Errors are left for the read that follows to report.
    pub fn first_time(&self, mut splitter: Splitter, mut content: impl Read) -> Option<Timestamp> {
        let mut buffer = [0; PEEK_STEP];
        for _ in 0..PEEK_STEPS {
            let length = content.read(&mut buffer).ok().filter(|&length| length > 0)?;
            let block = Block::new(Input::Text(""), splitter.push(&buffer[..length], false));
            if let Some(time) = self.0(&block) {
                return Some(time);
            }
        }
        None
    }
}

/// A tuple's time, unless that does not move the watermark.
pub fn time_of<T: Tuple>(tuple: &T, ctx: &Context) -> Option<Timestamp> {
    T::time_of(tuple).filter(|&time| ctx.moves_watermark(time))
}

/// Moves the first of a queue that is in order of time to its place, now that its time has grown.
pub fn requeue_first<F>(queue: &mut VecDeque<F>, time_of: impl Fn(&F) -> Timestamp) {
    if let Some(first) = queue.pop_front() {
        let time = time_of(&first);
        queue.insert(queue.partition_point(|other| time_of(other) < time), first);
    }
}
