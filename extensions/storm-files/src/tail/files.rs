//! All of a task's tails, with the few that are open and what the spout has yet to hear of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::{Index, IndexMut};

use storm_local::reader::Partition;

use super::file::Tail;
use super::inputs::Inputs;
use crate::disk::{FileId, Fingerprint, MOST_OPEN, Stamp};
use crate::input::Input;
use crate::position::{Position, Role};
use crate::source::Piece;
use crate::text::{Block, Cut, Format, Splitter};

pub struct Files {
    pub inputs: Inputs,
    pub format: Format,
    /// By serial.
    pub tails: BTreeMap<u64, Tail>,
    pub next_serial: u64,
    /// The tails whose positions have changed with no line being read.
    pub moved: BTreeSet<u64>,
    /// What the packed copies that are being left alone were found to hold.
    pub contents: HashMap<FileId, (Stamp, Fingerprint)>,
    last_lines: VecDeque<Piece>,
    announcements: VecDeque<Piece>,
    /// It has every tail with a handle.
    open: Vec<u64>,
}

impl Files {
    pub fn new(inputs: Inputs, format: Format) -> Self {
        let (tails, moved, contents, last_lines, announcements, open) = Default::default();
        Self {
            inputs,
            format,
            tails,
            next_serial: 0,
            moved,
            contents,
            last_lines,
            announcements,
            open,
        }
    }

    /// Whether it comes from an input that is one file.
    pub fn is_named(&self, tail: &Tail) -> bool {
        self.inputs.all[tail.input].selection.path == tail.known.name
    }

    pub fn shown(&self, tail: &Tail) -> Input {
        let known = &tail.known;
        self.inputs
            .shown(tail.input, if known.role == Role::Live { &known.name } else { &known.path })
    }

    /// Notes that a tail may have a handle, and closes the one that is least needed if there are too
    /// many. That is never `spared`, nor the only way to lines that have not been read.
    pub fn hold(&mut self, serial: u64, spared: Option<u64>) {
        if self.open.contains(&serial) {
            return;
        }
        self.open.push(serial);
        self.open.retain(|serial| self.tails.get(serial).is_some_and(|it| it.handle.is_some()));
        while self.open.len() > MOST_OPEN {
            let others =
                self.open.iter().enumerate().filter(|(_, serial)| Some(**serial) != spared);
            let closable = others.map(|(at, serial)| (at, &self.tails[serial]));
            let closable = closable.filter(|(_, tail)| !(tail.is_removed && tail.is_due));
            let Some((at, _)) = closable.min_by_key(|(_, it)| (it.is_due, it.changed_at)) else {
                break;
            };
            let serial = self.open.swap_remove(at);
            self[serial].close();
        }
    }

    pub fn piece(&self, serial: u64, cut: Cut) -> Piece {
        self[serial].piece(self.shown(&self[serial]), cut)
    }

    /// What the spout has yet to hear, apart from lines that have not been read.
    pub fn news(&mut self) -> Option<Piece> {
        if let Some(piece) = self.last_lines.pop_front() {
            return Some(piece);
        }
        // An input is stored as watched only after what it had at first.
        let Some(serial) = self.moved.pop_first() else { return self.announcements.pop_front() };
        let cut = self[serial].cut(&[], false);
        Some(self.piece(serial, cut))
    }

    /// Whether lines are among the news.
    pub fn has_last_lines(&self) -> bool {
        !self.last_lines.is_empty()
    }

    /// Gives out the line that a tail is inside of, as it is.
    pub fn end_line(&mut self, serial: u64) -> &mut Piece {
        let cut = self[serial].cut(&[], true);
        let piece = self.piece(serial, cut);
        self.last_lines.push_back_mut(piece)
    }

    pub fn forget(&mut self, serial: u64) {
        self.end_line(serial).end = Position::Gone;
        self.moved.remove(&serial);
        self.tails.remove(&serial);
    }

    /// Sets the position of a partition that has no tail.
    pub fn announce(&mut self, partition: &str, end: Position) {
        let block = Block::new(Input::Text(""), Splitter::new(self.format).push(&[], false));
        self.announcements.push_back(Piece {
            partition: Partition::new(partition),
            block,
            known: None,
            time: None,
            end,
        });
    }
}

impl Index<u64> for Files {
    type Output = Tail;

    fn index(&self, serial: u64) -> &Tail {
        &self.tails[&serial]
    }
}

impl IndexMut<u64> for Files {
    fn index_mut(&mut self, serial: u64) -> &mut Tail {
        self.tails.get_mut(&serial).expect("a tail that is still known")
    }
}
