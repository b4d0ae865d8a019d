use std::time::Instant;

use storm_core::DeadLetter;

/// A message that has failed, or could not be decoded.
pub struct Ticket<K> {
    pub id: K,
    /// The memory that it takes.
    pub(super) bytes: usize,
    pub(super) history: History,
}

#[derive(Default)]
pub struct History {
    /// The failures that count against it.
    pub tries: u32,
    /// The failures in a row that were no tuple's fault.
    pub excused: u32,
    /// The failures that it shared with others, although it was replayed apart from them.
    pub doubts: u32,
    /// The probe that it is out in.
    pub probe: Option<Probe>,
    /// Whether its next replay must wait to be a probe of its own.
    pub is_singled_out: bool,
    /// Set once it is a dead letter, whose own tries are then counted afresh.
    pub letter: Option<Box<DeadLetter<()>>>,
}

/// Suspects that are replayed together, to see whether they fail again.
#[derive(Clone, Copy)]
pub struct Probe {
    pub number: u64,
    pub kind: ProbeKind,
    pub began: Instant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ProbeKind {
    /// Tuples that have failed together once.
    Whole,
    /// Several of those that have failed again.
    Part,
    /// One of them.
    Single,
    /// All that were waiting, since a bolt would not release the last probe without more.
    Rest,
}

impl<K> Ticket<K> {
    pub fn new(id: K, bytes: usize) -> Self {
        Self { id, bytes, history: History::default() }
    }

    /// If the message has been given up on, its dead letter, with the content that `content` makes.
    pub fn letter<L>(&self, content: impl FnOnce() -> L) -> Option<DeadLetter<L>> {
        let letter = self.history.letter.as_deref()?;
        let DeadLetter { tries, component, cause, tuple: () } = letter.clone();
        Some(DeadLetter { tuple: content(), tries, component, cause })
    }

    pub(super) fn become_letter(&mut self, letter: DeadLetter<()>) {
        self.history = History { letter: Some(Box::new(letter)), ..History::default() };
    }
}
