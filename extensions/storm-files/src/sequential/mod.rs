//! Reads inputs of any kind from start to end, one after another.
//!
//! In a stateful topology it goes on from each input's [`Bookmark`], unless the input has changed.

mod listing;
mod reading;

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;

use listing::Listed;
use reading::Reading;
use storm_local::reader::ReaderContext;

use crate::disk::Share;
use crate::input::Input;
use crate::position::{Bookmark, Position};
use crate::source::{Opened, Piece, Plan, Source, Step};
use crate::text::Format;

pub const NO_MATCH: &str = "no file has that name, or fits that pattern";
const CHANGED_REMEDY: &str = "put it back as it was, and new lines in a new file. For files that grow or \
                              move, start with empty state and `follow` or `resume_from`";

pub struct Sequential {
    /// This task's inputs.
    unread: VecDeque<Listed>,
    open: Option<Reading>,
    /// Present if it keeps bookmarks.
    restored: Option<Restored>,
    format: Format,
    ctx: ReaderContext,
}

#[derive(Default)]
struct Restored {
    /// The partitions of every task.
    listed: HashSet<String>,
    bookmarks: HashMap<String, Bookmark>,
}

impl Sequential {
    pub fn open(plan: &Plan, ctx: &ReaderContext) -> Opened {
        let rewinds = ctx.is_stateful() && plan.rewinds();
        let mut all = listing::list(&plan.inputs, Share::of(ctx), rewinds)?;
        let restored = rewinds.then(|| Restored {
            listed: all.iter().map(|it| it.partition.clone()).collect(),
            ..Restored::default()
        });
        all.retain(|it| it.is_own);
        // A wrong name is refused now, not after the files before it have been read.
        for Listed { input, .. } in &all {
            input.size().map_err(|error| input.cannot_read(error))?;
        }
        let (unread, ctx) = (all.into(), ctx.clone());
        Ok(Box::new(Self { unread, open: None, restored, format: plan.format, ctx }))
    }

    fn piece(&mut self, buffer: &mut [u8]) -> io::Result<Piece> {
        let Listed { input, partition, .. } = &self.unread[0];
        let reading = match (&mut self.open, &mut self.restored) {
            (Some(reading), _) => reading,
            (open, None) => open.insert(Reading::begin(input, partition, self.format)?),
            (open, Some(restored)) => {
                let bookmark = restored.bookmarks.remove(partition).unwrap_or(Bookmark::START);
                if bookmark.length > 0 {
                    self.ctx.counter("resumed_lines").add(bookmark.place.line - 1);
                    self.ctx.counter("resumed_bytes").add(bookmark.place.offset);
                }
                let reading = Reading::resume(input, partition, self.format, bookmark)?;
                open.insert(reading.ok_or_else(|| {
                    io::Error::other(format!(
                        "it has changed since the checkpoint; {CHANGED_REMEDY}"
                    ))
                })?)
            }
        };
        let piece = reading.read(input, buffer)?;
        if reading.is_at_end() {
            self.unread.pop_front();
            self.open = None;
        }
        Ok(piece)
    }
}

impl Source for Sequential {
    fn read(&mut self, buffer: &mut [u8]) -> Result<Step, String> {
        let Some(input) = self.unread.front().map(|it| it.input.clone()) else {
            return Ok(Step::End);
        };
        self.piece(buffer).map(Step::Piece).map_err(|error| input.cannot_read(error))
    }

    fn seek(&mut self, partition: &str, position: Position) -> Result<(), String> {
        let (Some(restored), Position::Stream(bookmark)) = (&mut self.restored, position) else {
            return Err(format!(
                "its checkpoint was made with `follow` or `resume_from`, at `{partition}`; put that \
                 option back, or start with empty state"
            ));
        };
        // It may only have been renamed, and would then be counted twice.
        let is_listed = restored.listed.contains(partition);
        if let Some(path) = listing::path_of(partition).filter(|it| !is_listed && !it.exists()) {
            let why = format!("it has gone since the checkpoint; {CHANGED_REMEDY}");
            return Err(Input::from(path).cannot_read(why));
        }
        restored.bookmarks.insert(partition.to_owned(), bookmark);
        Ok(())
    }

    /// With every file in the first checkpoint, one that goes before its turn is missed.
    fn starts(&mut self) -> Vec<(String, Position)> {
        let Some(Restored { bookmarks, .. }) = &self.restored else { return Vec::new() };
        // Those that were begun come first, so that a change is found before anything is emitted.
        self.unread.make_contiguous().sort_by_key(|it| {
            let bookmark = bookmarks.get(&it.partition).unwrap_or(&Bookmark::START);
            (!bookmark.is_at_end, bookmark.length == 0)
        });
        let start = |it: &Listed| (it.partition.clone(), Position::Stream(Bookmark::START));
        self.unread.iter().map(start).collect()
    }
}
