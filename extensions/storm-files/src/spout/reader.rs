//! Files as a [`Reader`]: a source gives the lines, and a position file takes the commits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use storm_core::meter::Counter;
use storm_core::{Context, Fault, Tuple};
use storm_local::reader::{Partition, Polled, Reader, ReaderContext, Records, Recovery, Restart};

use super::line::Line;
use crate::event_time::{Peek, time_of};
use crate::position::Position;
use crate::position_file::PositionFile;
use crate::source::{BLOCK_BYTES, Piece, Plan, Source, Step};
use crate::text::Parse;

/// With this many blocks waiting for the task, the reader's thread parses the next one itself. So
/// the two share that work in whatever proportion keeps both busy.
const BLOCKS_TO_BE_AHEAD: usize = 3;

pub struct Settings<T> {
    pub plan: Plan,
    pub parse: Parse<T>,
    /// Whether parsing is most of a line's cost.
    pub is_costly: bool,
    pub replays: bool,
}

impl<T> Clone for Settings<T> {
    fn clone(&self) -> Self {
        Self { plan: self.plan.clone(), parse: self.parse.clone(), ..*self }
    }
}

pub struct FileReader<T> {
    source: Box<dyn Source>,
    position_file: Option<PositionFile>,
    /// The positions of the checkpoint, which take the place of all that the position file has.
    restored: Option<Vec<(String, Position)>>,
    buffer: Vec<u8>,
    parse: Parse<T>,
    is_costly: bool,
    /// Whether it makes watermarks, and so must parse every block before it chooses the next.
    is_timed: bool,
    counters: Arc<Counters>,
}

struct Counters {
    lines: Counter,
    bytes: Counter,
    /// The blocks that have been read, and that the task has not begun.
    waiting: AtomicUsize,
}

impl<T: Tuple> Reader for FileReader<T> {
    type Settings = Settings<T>;
    type Records = Lines<T>;

    fn recovery(Settings { plan, .. }: &Settings<T>) -> Recovery {
        Recovery { rewinds: plan.rewinds(), remembers_place: plan.position_file.is_some() }
    }

    fn open(settings: &Settings<T>, ctx: &ReaderContext) -> Result<Self, Fault> {
        let Settings { ref plan, ref parse, is_costly, replays } = *settings;
        if plan.position_file.is_some() && !replays {
            return Err(Fault::new("resuming can repeat lines; choose `once` or `resume_from`"));
        } else if plan.position_file.is_some() && ctx.task_count() > 1 {
            return Err(Fault::new(
                "a position file serves one task; to read in parallel, declare several spouts",
            ));
        }
        let peek = ctx.has_watermarks().then(|| Peek::new(parse.clone(), Context::clone(ctx)));
        let position_file = plan.position_file.as_deref().map(PositionFile::open);
        Ok(Self {
            position_file: position_file.transpose().map_err(Fault::new)?,
            restored: plan.position_file.is_some().then(Vec::new),
            source: (plan.open)(plan, peek, ctx).map_err(Fault::new)?,
            buffer: vec![0; BLOCK_BYTES],
            parse: parse.clone(),
            is_costly,
            is_timed: ctx.has_watermarks(),
            counters: Arc::new(Counters {
                lines: ctx.counter("lines"),
                bytes: ctx.counter("bytes"),
                waiting: AtomicUsize::new(0),
            }),
        })
    }

    fn restart(&self) -> Restart {
        if self.position_file.is_some() { Restart::FromCommit } else { Restart::FromStart }
    }

    fn committed(&mut self) -> Result<Vec<(String, Position)>, Fault> {
        Ok(match (&mut self.position_file, self.restored.take().unwrap_or_default()) {
            (None, _) => self.source.starts(),
            (Some(file), restored) if restored.is_empty() => file.positions(),
            (Some(file), restored) => {
                file.replace(restored);
                Vec::new()
            }
        })
    }

    fn seek(&mut self, partition: &str, position: Position) -> Result<(), Fault> {
        self.restored.iter_mut().for_each(|all| all.push((partition.into(), position.clone())));
        self.source.seek(partition, position).map_err(Fault::new)
    }

    fn has_backlog(&mut self) -> Option<bool> {
        Some(self.source.has_backlog())
    }

    fn read(&mut self, ctx: &ReaderContext) -> Result<Polled<Lines<T>>, Fault> {
        Ok(match self.source.read(&mut self.buffer).map_err(Fault::permanent)? {
            Step::Piece(mut piece) => {
                let (parse, counters) = (self.parse.clone(), self.counters.clone());
                let is_ahead = piece.block.len() > 0
                    && counters.waiting.fetch_add(1, Relaxed) >= BLOCKS_TO_BE_AHEAD;
                let parsed = if self.is_timed || (is_ahead && self.is_costly) {
                    piece.block.tuples(&parse).collect()
                } else {
                    vec![]
                };
                if self.is_timed {
                    let latest = parsed.iter().flatten().filter_map(|it| time_of(it, ctx)).max();
                    self.source.advance(&mut piece, latest);
                }
                let partition = piece.partition.clone();
                Polled::Records(partition, Lines { piece, parse, parsed, taken: 0, counters })
            }
            Step::Wait(time) => Polled::Wait(time),
            Step::End => Polled::End,
        })
    }

    fn assigned(&mut self) -> Option<Vec<Partition<Position>>> {
        Some(self.source.assigned())
    }

    fn has_more(&mut self, partition: &Partition<Position>) -> Option<bool> {
        Some(self.source.has_more(partition))
    }

    fn idle(&mut self, _: &ReaderContext) -> Result<(), Fault> {
        self.source.idle().map_err(Fault::permanent)
    }

    fn commit(
        &mut self,
        positions: &[(Partition<Position>, Position)],
        _: &ReaderContext,
    ) -> Result<(), Fault> {
        let moved = positions.iter().map(|(partition, position)| (partition.name(), position));
        let file = self.position_file.as_mut().expect("it restarts from a commit");
        file.save(moved).map_err(Fault::transient)
    }
}

/// A replay parses its line again, so no tuple is copied.
pub struct Lines<T> {
    piece: Piece,
    parse: Parse<T>,
    /// The tuples for the first tries, if the reader's thread has had time to make them.
    parsed: Vec<Option<T>>,
    /// How many have had their first turn.
    taken: usize,
    counters: Arc<Counters>,
}

impl<T: Tuple> Records for Lines<T> {
    type Tuple = T;
    type Letter = Line;
    type Position = Position;

    #[inline]
    fn count(&self) -> usize {
        self.piece.block.len()
    }

    fn bytes(&self) -> usize {
        self.piece.block.heap_bytes() + size_of_val(&*self.parsed)
    }

    #[inline(always)]
    fn decode(&mut self, index: usize) -> Result<Option<T>, Fault> {
        if self.taken == 0 {
            self.counters.waiting.fetch_sub(1, Relaxed);
        }
        self.taken = self.taken.max(index + 1);
        match self.parsed.get_mut(index).and_then(Option::take) {
            None => self.piece.block.parse(index, &self.parse).map_err(Fault::permanent),
            tuple => Ok(tuple),
        }
    }

    fn letter(&mut self, index: usize) -> Line {
        let block = &self.piece.block;
        let (number, bytes) = (block.line_number(index), block.undecodable(index));
        Line { file: block.source.name(), number, text: block.text(index).into(), bytes }
    }

    fn position(&self, index: usize) -> Position {
        self.piece.position(index)
    }

    fn is_gone(position: &Position) -> bool {
        *position == Position::Gone
    }

    fn describe(&self, index: usize) -> Option<String> {
        let block = &self.piece.block;
        Some(format!("line {} of {}", block.line_number(index), block.source))
    }
}

/// They are counted only now, so that lines which were read ahead and never emitted are not.
impl<T> Drop for Lines<T> {
    fn drop(&mut self) {
        let block = &self.piece.block;
        if self.taken > 0 || block.len() == 0 {
            self.counters.lines.add(block.lines_before(self.taken));
            self.counters.bytes.add(block.cut.bytes_read as u64);
        }
    }
}
