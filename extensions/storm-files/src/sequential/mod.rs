//! Reads inputs of any kind from start to end: one after another, or in order of event time.
//!
//! In a stateful topology it goes on from each input's [`Bookmark`], unless the input has changed.

mod listing;
mod reading;

use std::collections::{HashMap, HashSet, VecDeque};
use std::{io, mem};

use listing::Listed;
use reading::Reading;
use storm_core::Timestamp;
use storm_local::reader::{Partition, ReaderContext};

use crate::disk::{MOST_OPEN, Share};
use crate::event_time::{Peek, requeue_first};
use crate::input::Input;
use crate::position::{Bookmark, Position};
use crate::source::{Opened, Piece, Plan, Source, Step};
use crate::text::{Format, Splitter};

pub const NO_MATCH: &str = "no file has that name, or fits that pattern";
const CHANGED_REMEDY: &str = "put it back as it was, and new lines in a new file. For files that grow or \
                              move, start with empty state and `follow` or `rotating`. For a table, use \
                              `reread_if_changed`";

pub struct Sequential {
    /// This task's inputs. The first is read next.
    unread: VecDeque<Unread>,
    /// How many of those have a reading.
    begun: usize,
    is_timed: bool,
    /// Present until they have been put in order of time.
    peek: Option<Peek>,
    /// The partitions that the spout has yet to hear of.
    assigned: Vec<Partition<Position>>,
    rereads: bool,
    /// Present if it keeps bookmarks.
    restored: Option<Restored>,
    format: Format,
    ctx: ReaderContext,
}

struct Unread {
    input: Input,
    partition: Partition<Position>,
    reading: Option<Box<Reading>>,
    /// Its [event time](crate::event_time).
    time: Timestamp,
}

#[derive(Default)]
struct Restored {
    /// The partitions of every task.
    listed: HashSet<String>,
    bookmarks: HashMap<String, Bookmark>,
}

impl Sequential {
    pub fn open(plan: &Plan, peek: Option<Peek>, ctx: &ReaderContext) -> Opened {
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
        let unread = |Listed { input, partition, .. }| Unread {
            input,
            partition: Partition::new(partition),
            reading: None,
            time: Timestamp::MIN,
        };
        Ok(Box::new(Self {
            unread: all.into_iter().map(unread).collect(),
            begun: 0,
            is_timed: peek.is_some(),
            peek,
            assigned: Vec::new(),
            rereads: plan.rereads,
            restored,
            format: plan.format,
            ctx: ctx.clone(),
        }))
    }

    fn begin(&mut self) -> io::Result<Reading> {
        let Unread { input, partition, .. } = &self.unread[0];
        let resume = |bookmark| Reading::resume(input, partition.clone(), self.format, bookmark);
        let bookmark = match &mut self.restored {
            Some(restored) => {
                restored.bookmarks.remove(partition.name()).unwrap_or(Bookmark::START)
            }
            // Only such a reading can close its file between turns.
            None if self.is_timed && input.is_file() => Bookmark::START,
            None => return Reading::begin(input, partition.clone(), self.format),
        };
        let reading = match resume(bookmark)? {
            Some(reading) if bookmark.length > 0 => {
                self.ctx.counter("resumed_lines").add(bookmark.place.line - 1);
                self.ctx.counter("resumed_bytes").add(bookmark.place.offset);
                Some(reading)
            }
            None if self.rereads => resume(Bookmark::START)?,
            reading => reading,
        };
        reading.ok_or_else(|| {
            io::Error::other(format!("it has changed since the checkpoint; {CHANGED_REMEDY}"))
        })
    }

    fn piece(&mut self, buffer: &mut [u8]) -> io::Result<Piece> {
        if self.unread[0].reading.is_none() {
            self.unread[0].reading = Some(Box::new(self.begin()?));
            self.begun += 1;
        }
        let Unread { input, reading, .. } = &mut self.unread[0];
        let reading = reading.as_mut().expect("it has been begun");
        let piece = reading.read(input, buffer)?;
        if reading.is_at_end() {
            piece.partition.end();
            self.unread.pop_front();
            self.begun -= 1;
        } else if self.begun > MOST_OPEN {
            reading.close();
        }
        Ok(piece)
    }

    /// Files that an earlier run began stay first, and show their times when they are read.
    fn put_in_order(&mut self, peek: &Peek) {
        for Unread { input, partition, time, .. } in &mut self.unread {
            let bookmark = self.restored.as_ref().and_then(|it| it.bookmarks.get(partition.name()));
            if input.is_file() && bookmark.is_none_or(|it| it.length == 0) {
                let first = |content| peek.first_time(Splitter::new(self.format), content);
                *time = input.open().ok().and_then(first).unwrap_or(Timestamp::MIN);
                partition.advance_time(*time);
            }
            self.assigned.push(partition.clone());
        }
        self.unread.make_contiguous().sort_by_key(|it| it.time);
    }
}

impl Source for Sequential {
    fn read(&mut self, buffer: &mut [u8]) -> Result<Step, String> {
        if let Some(peek) = self.peek.take() {
            self.put_in_order(&peek);
        }
        let Some(input) = self.unread.front().map(|it| it.input.clone()) else {
            return Ok(Step::End);
        };
        self.piece(buffer).map(Step::Piece).map_err(|error| input.cannot_read(error))
    }

    fn advance(&mut self, piece: &mut Piece, latest: Option<Timestamp>) {
        let first = self.unread.front_mut().filter(|it| it.partition == piece.partition);
        if let (Some(first), Some(latest)) = (first, latest) {
            first.time = first.time.max(latest);
            requeue_first(&mut self.unread, |it| it.time);
        }
    }

    fn assigned(&mut self) -> Vec<Partition<Position>> {
        mem::take(&mut self.assigned)
    }

    fn seek(&mut self, partition: &str, position: Position) -> Result<(), String> {
        let (Some(restored), Position::Stream(bookmark)) = (&mut self.restored, position) else {
            return Err(format!(
                "its checkpoint was made with `follow`, `rotating` or `resume_from`, at \
                 `{partition}`; put that option back, or start with empty state"
            ));
        };
        // It may only have been renamed, and would then be counted twice.
        let is_fine = self.rereads || restored.listed.contains(partition);
        if let Some(path) = listing::path_of(partition).filter(|it| !is_fine && !it.exists()) {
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
            let bookmark = bookmarks.get(it.partition.name()).unwrap_or(&Bookmark::START);
            (!bookmark.is_at_end, bookmark.length == 0)
        });
        let start =
            |it: &Unread| (it.partition.name().to_owned(), Position::Stream(Bookmark::START));
        self.unread.iter().map(start).collect()
    }
}
