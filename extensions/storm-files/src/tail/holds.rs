//! Which followed files hold event time back, because more may come of them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Instant;

use storm_core::Timestamp;

use super::file::Tail;
use super::files::Files;
use crate::disk::names::{self, Kinship};
use crate::position::{Known, Role};

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    None,
    /// Nothing that it has yet to give is much older than this.
    At(Timestamp),
    /// It stands for a log that has been rotated, and whose writer has yet to begin the next file.
    ForSuccessor,
}

/// What is known of each log as a whole.
pub struct Logs<'a> {
    files: &'a Files,
    /// The greatest time of its files.
    latest: HashMap<&'a Path, Timestamp>,
    /// The paths and names whose present file has a record.
    begun: HashSet<&'a Path>,
}

impl<'a> Logs<'a> {
    pub fn of(files: &'a Files) -> Self {
        let (mut latest, mut begun) = (HashMap::new(), HashSet::new());
        for Tail { known, time, .. } in files.tails.values() {
            let of_log = latest.entry(&*known.log).or_insert(*time);
            *of_log = (*time).max(*of_log);
            if known.role == Role::Live && *time > Timestamp::MIN {
                begun.extend([&*known.log, &*known.name]);
            }
        }
        Self { files, latest, begun }
    }

    pub fn hold_of(&self, tail: &Tail, now: Instant) -> Hold {
        match tail.known.role {
            Role::Earlier => Hold::None,
            _ if tail.is_due => Hold::At(tail.time),
            Role::Rotated if self.awaits_successor(tail) => Hold::ForSuccessor,
            _ if tail.known.is_packed => Hold::None,
            // A file that is still empty goes on from the one before it.
            Role::Live if tail.time == Timestamp::MIN => Hold::At(self.latest[&*tail.known.log]),
            Role::Rotated if tail.has_been_left(now) && !tail.is_inside_a_line() => Hold::None,
            Role::Live | Role::Rotated => Hold::At(tail.time),
        }
    }

    /// A file of a folder that is only removed, moved or compressed has no successor.
    fn awaits_successor(&self, tail: &Tail) -> bool {
        let known = &tail.known;
        let was_rotated = || {
            let (log, name) = (names::of(&known.log), names::of(&known.path));
            !tail.is_removed
                && names::without_suffix(&name) != log
                && Kinship::of(&log, &name).is_some_and(|it| it.is_certain)
        };
        !self.begun.contains(&*known.log)
            && !self.begun.contains(&*known.name)
            && tail.time == self.latest[&*known.log]
            && ((self.files.is_named(tail) && !has_name_of_archive(known)) || was_rotated())
    }
}

/// Whether it was found by the name of a compressed or rotated file, which nothing writes to again.
pub fn has_name_of_archive(known: &Known) -> bool {
    let name = names::of(&known.name);
    names::without_suffix(&name) != name || Kinship::of(&names::of(&known.log), &name).is_some()
}

/// The inputs that name one file outright, which does not exist.
pub fn absent_inputs(files: &Files) -> impl Iterator<Item = usize> {
    let read = files.tails.values().filter(|tail| tail.known.role != Role::Earlier);
    let present: HashSet<_> = read.map(|tail| tail.input).collect();
    (0..files.inputs.all.len()).filter(move |input| {
        let selection = &files.inputs.all[*input].selection;
        !present.contains(input)
            && !selection.is_pattern()
            && files.inputs.is_own(*input, &selection.path)
            && !selection.path.exists()
    })
}
