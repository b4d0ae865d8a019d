//! Keeps the queue of tails in order of event time, and tells the spout which of them hold that back.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::mem;
use std::time::Instant;

use storm_core::Timestamp;
use storm_local::reader::Partition;

use super::files::Files;
use super::holds::{Hold, Logs, absent_inputs, has_name_of_archive};
use crate::event_time::{Peek, requeue_first};
use crate::position::{Position, Role};
use crate::source::Piece;

/// Each begins with a tail's serial.
type Queue = VecDeque<(u64, u64)>;

pub struct Order {
    peek: Peek,
    follows: bool,
    /// The tails that hold time back.
    holding: HashSet<u64>,
    /// Partitions with no records, which hold time for files that have not been found. By input.
    stand_ins: BTreeMap<usize, Partition<Position>>,
    /// The inputs that are not waited for once their files have gone, as when a shell has listed them.
    archives: HashSet<usize>,
    /// Those that the spout has yet to hear of.
    assigned: Vec<Partition<Position>>,
}

impl Order {
    pub fn new(peek: Peek, follows: bool) -> Self {
        let (holding, stand_ins, archives, assigned) = Default::default();
        Self { peek, follows, holding, stand_ins, archives, assigned }
    }

    pub fn assigned(&mut self) -> Vec<Partition<Position>> {
        mem::take(&mut self.assigned)
    }

    /// Follows each survey. One that is not complete may have overlooked any file.
    pub fn review(
        &mut self,
        files: &mut Files,
        queue: &mut Queue,
        is_complete: bool,
        now: Instant,
    ) {
        queue.retain(|(serial, _)| files.tails.contains_key(serial));
        queue.iter().for_each(|&(serial, _)| files[serial].peek(&self.peek));
        queue.make_contiguous().sort_by_key(|&(serial, _)| files[serial].time);

        let logs = Logs::of(files);
        let holds = files.tails.iter().map(|(&serial, tail)| match self.follows {
            true => (serial, logs.hold_of(tail, now)),
            false => (serial, if tail.is_due { Hold::At(tail.time) } else { Hold::None }),
        });
        for (serial, hold) in Vec::from_iter(holds) {
            self.apply(files, serial, hold, now);
        }
        let named = files.tails.values().filter(|tail| files.is_named(tail));
        self.archives.extend(named.filter(|it| has_name_of_archive(&it.known)).map(|it| it.input));
        let unfound = match is_complete {
            true => absent_inputs(files).filter(|input| !self.archives.contains(input)).collect(),
            false => (0..files.inputs.all.len()).collect(),
        };
        self.stand_in_for(files, unfound);
    }

    /// As [`Source::advance`](crate::source::Source::advance).
    pub fn advance(
        &mut self,
        files: &mut Files,
        queue: &mut Queue,
        piece: &mut Piece,
        latest: Option<Timestamp>,
    ) {
        let Some(serial) = piece.known.as_ref().map(|known| known.serial) else { return };
        let (Position::File { time, .. }, Some(tail)) =
            (&mut piece.end, files.tails.get_mut(&serial))
        else {
            if piece.end == Position::Gone {
                self.holding.remove(&serial);
                piece.partition.end();
            }
            return;
        };
        *time = latest.max(*time);
        tail.time = tail.time.max(time.unwrap_or(Timestamp::MIN));
        if !self.follows && !tail.is_due {
            self.holding.remove(&serial);
            piece.partition.end();
        } else if queue.front().is_some_and(|&(first, _)| first == serial) {
            requeue_first(queue, |&(serial, _)| files[serial].time);
        }
    }

    fn apply(&mut self, files: &mut Files, serial: u64, hold: Hold, now: Instant) {
        let has_last_lines = files.has_last_lines();
        let tail = &mut files[serial];
        let time = match hold {
            Hold::At(time) => time,
            Hold::ForSuccessor => {
                tail.awaited_at = Some(now);
                tail.time
            }
            Hold::None => {
                if !has_last_lines && self.holding.remove(&serial) {
                    tail.partition.end();
                    tail.has_ended = true;
                }
                return;
            }
        };
        if tail.has_ended {
            // It has been given its name back. Its old partition must be done with first.
            if tail.known.role != Role::Live || !tail.partition.is_quiet() {
                return;
            }
            (tail.partition, tail.has_ended) = (Partition::new(tail.partition.name()), false);
        }
        tail.partition.advance_time(time);
        if self.holding.insert(serial) {
            self.assigned.push(tail.partition.clone());
        }
    }

    fn stand_in_for(&mut self, files: &Files, inputs: HashSet<usize>) {
        let found = self.stand_ins.extract_if(.., |input, _| !inputs.contains(input));
        found.for_each(|(_, partition)| partition.end());
        for input in inputs {
            self.stand_ins.entry(input).or_insert_with(|| {
                let partition =
                    Partition::new(files.inputs.all[input].selection.path.to_string_lossy());
                self.assigned.push_mut(partition).clone()
            });
        }
    }
}
