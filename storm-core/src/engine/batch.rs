//! Tuples in transit, and the trees that they belong to.

use std::any::Any;
use std::sync::Arc;

use super::{Root, Shares};
use crate::{TaskId, Tuple};

/// The trees that a tuple belongs to.
#[derive(Clone, Debug, Default)]
pub enum Roots {
    #[default]
    None,
    One(Root),
    /// Distinct trees, each of which is owed the same share. The `Vec` keeps the pointer thin.
    Many(Arc<Vec<Root>>),
}

impl Roots {
    #[inline]
    pub fn as_slice(&self) -> &[Root] {
        match self {
            Self::None => &[],
            Self::One(root) => std::slice::from_ref(root),
            Self::Many(roots) => roots,
        }
    }

    #[inline]
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    #[inline]
    fn joins(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::One(this), Self::One(other)) => this == other,
            _ => false,
        }
    }
}

/// Consecutive tuples of the same trees, which carry one share between them.
#[derive(Debug)]
pub struct Run {
    pub roots: Roots,
    pub share: u64,
    pub len: usize,
}

impl Run {
    /// A run of `len` tuples that takes a random part of this one's share.
    #[inline]
    pub fn fork(&mut self, len: usize, shares: &mut Shares) -> Self {
        let share = shares.draw();
        self.share ^= share;
        Self { roots: self.roots.clone(), share, len }
    }
}

/// Tuples that are being gathered, of which the first `sealed` are covered by `runs`.
pub struct Pile<T> {
    pub tuples: Vec<T>,
    pub runs: Vec<Run>,
    pub sealed: usize,
}

impl<T> Default for Pile<T> {
    fn default() -> Self {
        Self { tuples: Vec::new(), runs: Vec::new(), sealed: 0 }
    }
}

impl<T> Pile<T> {
    /// How many tuples no run covers yet.
    #[inline]
    pub fn unsealed(&self) -> usize {
        self.tuples.len() - self.sealed
    }

    /// Covers the next `run.len` tuples.
    #[inline]
    pub fn seal(&mut self, run: Run) {
        self.sealed += run.len;
        match self.runs.last_mut() {
            Some(last) if last.roots.joins(&run.roots) => {
                last.share ^= run.share;
                last.len += run.len;
            }
            _ => self.runs.push(run),
        }
    }

    pub fn clear(&mut self) {
        self.tuples.clear();
        self.runs.clear();
        self.sealed = 0;
    }

    /// Takes the contents, leaving room for about as much again.
    pub fn take(&mut self) -> (Vec<T>, Vec<Run>) {
        fn take<I>(items: &mut Vec<I>) -> Vec<I> {
            const MOST_RESERVED: usize = 8_192;
            let reserved = (items.len() + items.len() / 4).min(MOST_RESERVED);
            std::mem::replace(items, Vec::with_capacity(reserved))
        }
        self.sealed = 0;
        (take(&mut self.tuples), take(&mut self.runs))
    }
}

/// Tuples of one type, on their way from one task to another.
pub struct Batch {
    pub edge: usize,
    pub(crate) from: TaskId,
    /// A `vec::IntoIter<T>`.
    pub(crate) tuples: Box<dyn Any + Send>,
    pub(crate) remaining: usize,
    pub(crate) cursor: Cursor,
}

impl Batch {
    pub(crate) fn new<T: Tuple>(edge: usize, from: TaskId, tuples: Vec<T>, runs: Vec<Run>) -> Self {
        let remaining = tuples.len();
        let (ends_at, share) = (remaining - runs[0].len, runs[0].share);
        let cursor = Cursor { runs: Arc::new(runs), at: 0, ends_at, share };
        Self { edge, from, tuples: Box::new(tuples.into_iter()), remaining, cursor }
    }

    /// How many tuples have yet to be executed.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// The trees of those tuples.
    pub fn backlog(&self) -> Backlog {
        Backlog { runs: self.cursor.runs.clone(), from: self.cursor.at }
    }

    pub(crate) fn untracked_remaining(&self) -> usize {
        let Some((current, later)) = self.cursor.runs[self.cursor.at..].split_first() else {
            return 0;
        };
        let lengths = later.iter().map(|run| (run, run.len));
        let lengths = lengths.chain([(current, self.remaining - self.cursor.ends_at)]);
        lengths.filter(|(run, _)| run.roots.is_none()).map(|(_, len)| len).sum()
    }
}

/// The trees of a batch's waiting tuples, readable while the batch is being executed.
#[derive(Clone)]
pub struct Backlog {
    runs: Arc<Vec<Run>>,
    from: usize,
}

impl Backlog {
    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.runs[self.from..].iter().flat_map(|run| run.roots.as_slice()).copied()
    }
}

/// The run of a batch that is being executed.
#[derive(Default)]
pub struct Cursor {
    pub runs: Arc<Vec<Run>>,
    pub at: usize,
    /// How many of the batch's tuples remain once this run is over.
    pub ends_at: usize,
    /// The part of the run's share that has not been passed on.
    pub share: u64,
}

impl Cursor {
    #[inline]
    pub fn roots(&self) -> &Roots {
        &self.runs[self.at].roots
    }

    #[inline]
    pub fn advance(&mut self) {
        self.at += 1;
        if let Some(run) = self.runs.get(self.at) {
            self.ends_at -= run.len;
            self.share = run.share;
        }
    }
}
