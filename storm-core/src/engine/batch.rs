//! Tuples in transit, and the trees that they belong to.

use std::any::Any;
use std::sync::Arc;

use super::{Outbox, Root, Shares};
use crate::{TaskId, Tuple};

/// The trees that a tuple belongs to.
#[derive(Debug, Default)]
pub enum Roots {
    #[default]
    None,
    One(Root),
    /// Distinct trees, each of which is owed the same share. The `Vec` keeps the pointer thin.
    Many(Arc<Vec<Root>>),
}

impl Clone for Roots {
    // The derived one is not inlined, and this runs several times per tracked tuple.
    #[inline(always)]
    fn clone(&self) -> Self {
        match self {
            Self::None => Self::None,
            Self::One(root) => Self::One(*root),
            Self::Many(roots) => Self::Many(roots.clone()),
        }
    }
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

    #[inline(always)]
    fn joins(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::One(this), Self::One(other)) => this == other,
            _ => false,
        }
    }

    /// For one root, that of the tree opened `trees` later.
    #[inline(always)]
    fn skip(&mut self, trees: usize) {
        if let Self::One(root) = self {
            *root = root.plus(trees);
        }
    }
}

/// Consecutive tuples of the same trees, which carry one share between them.
///
/// In a *series*, each tuple is instead of a tree of its own, counting up from the one root, and
/// carries the whole share. A spout's batch is one series, and stays so through bolts that emit one
/// tuple per input.
#[derive(Clone, Debug)]
pub struct Run {
    pub roots: Roots,
    pub share: u64,
    len: u32,
    pub is_series: bool,
}

impl Run {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// A run for copies of its tuples, which takes a random part of its share.
    pub fn fork(&mut self, shares: &mut Shares) -> Self {
        let share = shares.draw();
        self.share ^= share;
        Self { share, ..self.clone() }
    }

    /// Splits off its first `len` tuples.
    pub fn split_front(&mut self, len: usize, shares: &mut Shares) -> Self {
        let front = if self.is_series { self.clone() } else { self.fork(shares) };
        self.roots.skip(if self.is_series { len } else { 0 });
        self.len -= len as u32;
        Self { len: len as u32, ..front }
    }

    /// The plain runs that it stands for.
    #[inline(always)]
    pub fn for_each_plain(&self, mut visit: impl FnMut(&Roots, u64, usize)) {
        let (count, len) = if self.is_series { (self.len(), 1) } else { (1, self.len()) };
        let mut roots = self.roots.clone();
        for _ in 0..count {
            visit(&roots, self.share, len);
            roots.skip(1);
        }
    }

    pub fn trees(&self) -> impl Iterator<Item = Root> {
        let count = if self.is_series { self.len() } else { 1 };
        self.roots.as_slice().iter().flat_map(move |root| (0..count).map(|at| root.plus(at)))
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

    /// Covers the next `len` tuples, extending the last run if it is of the same tree.
    #[inline(always)]
    pub fn cover(&mut self, roots: &Roots, share: u64, len: usize) {
        self.sealed += len;
        match self.runs.last_mut() {
            Some(last) if last.roots.joins(roots) && !last.is_series => {
                last.share ^= share;
                last.len += len as u32;
            }
            _ => self.begin_run(roots, share, len, false),
        }
    }

    /// Covers the next tuple, extending the last run if that makes a series.
    #[inline(always)]
    pub fn cover_one(&mut self, root: Root, share: u64) {
        self.sealed += 1;
        match self.runs.last_mut() {
            Some(Run { roots: Roots::One(first), share: each, len, is_series: true })
                if first.plus(*len as usize) == root && *each == share =>
            {
                *len += 1;
            }
            _ => self.begin_run(&Roots::One(root), share, 1, true),
        }
    }

    #[inline(always)]
    fn begin_run(&mut self, roots: &Roots, share: u64, len: usize, is_series: bool) {
        // Built in place: a run copied from the stack would be read in other widths than it was
        // written in, which stalls the processor.
        let run = || Run { roots: roots.clone(), share, len: len as u32, is_series };
        self.runs.extend(std::iter::once_with(run));
    }

    pub fn clear(&mut self) {
        self.tuples.clear();
        self.runs.clear();
        self.sealed = 0;
    }

    /// Makes room for about as much as some other pile holds.
    pub fn reserve(&mut self, (tuples, runs): (usize, usize)) {
        // Few distinct sizes let the allocator reuse its blocks.
        self.tuples.reserve_exact(tuples.next_power_of_two());
        self.runs.reserve_exact(runs.next_power_of_two());
    }

    pub fn size(&self) -> (usize, usize) {
        (self.tuples.len(), self.runs.len())
    }

    /// Takes the last `count` tuples of a sealed pile. Taking them all copies nothing.
    pub fn split_off(&mut self, count: usize, shares: &mut Shares) -> Self {
        if count == self.sealed {
            return std::mem::take(self);
        }
        let (mut first_run, mut covered) = (self.runs.len(), 0);
        while covered < count {
            first_run -= 1;
            covered += self.runs[first_run].len();
        }
        let mut runs = self.runs.split_off(first_run);
        if let staying @ 1.. = covered - count {
            self.runs.push(runs[0].split_front(staying, shares));
        }
        self.sealed -= count;
        Self { tuples: self.tuples.split_off(self.sealed), runs, sealed: count }
    }

    /// Adds one sealed pile to another.
    pub fn append(&mut self, mut other: Self) {
        if self.tuples.is_empty() {
            *self = other;
        } else {
            self.tuples.append(&mut other.tuples);
            self.runs.append(&mut other.runs);
            self.sealed += other.sealed;
        }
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
        let mut cursor = Cursor { runs: Arc::new(runs), ends_at: remaining, ..Cursor::default() };
        cursor.enter_next_run();
        Self { edge, from, tuples: Box::new(tuples.into_iter()), remaining, cursor }
    }

    /// How many tuples have yet to be executed.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// The trees of those tuples.
    pub fn backlog(&self) -> Backlog {
        let Cursor { runs, entered, series_left, .. } = &self.cursor;
        let current = runs.get(entered - 1).filter(|run| run.is_series);
        let done = current.map_or(0, |series| series.len() - 1 - series_left);
        Backlog { runs: runs.clone(), from: entered - 1, done }
    }

    pub(crate) fn untracked_remaining(&self) -> usize {
        let Cursor { runs, entered, roots, ends_at, .. } = &self.cursor;
        let later = runs.iter().skip(*entered).filter(|run| run.roots.is_none()).map(Run::len);
        later.sum::<usize>() + if roots.is_none() { self.remaining - ends_at } else { 0 }
    }
}

/// The trees of a batch's waiting tuples, readable while the batch is being executed.
#[derive(Clone)]
pub struct Backlog {
    runs: Arc<Vec<Run>>,
    from: usize,
    /// How many trees of the first run have been dealt with.
    done: usize,
}

impl Backlog {
    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.runs[self.from..].iter().flat_map(Run::trees).skip(self.done)
    }
}

/// The plain run of a batch that is being executed. It takes a series one tuple at a time.
#[derive(Default)]
pub struct Cursor {
    pub roots: Roots,
    /// The part of the run's share that has not been passed on.
    pub share: u64,
    /// How many of the batch's tuples remain once this run is over.
    pub ends_at: usize,
    runs: Arc<Vec<Run>>,
    /// One more than the number of runs once the batch is over.
    entered: usize,
    /// How many tuples of the current series follow this one, and the share of each.
    series_left: usize,
    series_share: u64,
}

impl Cursor {
    #[inline(always)]
    pub fn advance(&mut self) {
        if self.series_left > 0 {
            self.skip_in_series(1);
        } else {
            self.enter_next_run();
        }
    }

    /// Acks the runs that are over when this many tuples remain.
    pub fn ack_until(&mut self, remaining: usize, outbox: &mut Outbox) {
        while self.ends_at >= remaining && self.entered <= self.runs.len() {
            let whole = self.series_left.min(self.ends_at - remaining);
            match self.roots {
                Roots::One(root) if whole > 0 && self.share == self.series_share => {
                    outbox.ack_series(root, self.share, whole + 1);
                    self.skip_in_series(whole);
                }
                _ => outbox.ack(&self.roots, self.share),
            }
            if self.series_left == 0 {
                self.ack_whole_runs(remaining, outbox);
            }
            self.advance();
        }
    }

    /// The short cut for a sink, which is often done with a whole batch.
    fn ack_whole_runs(&mut self, remaining: usize, outbox: &mut Outbox) {
        let (mut left, mut whole) = (self.ends_at, 0);
        for run in &self.runs[self.entered..] {
            if left - run.len() < remaining {
                break;
            }
            let trees = if run.is_series { run.len() } else { 1 };
            run.roots.as_slice().iter().for_each(|&root| outbox.ack_series(root, run.share, trees));
            (left, whole) = (left - run.len(), whole + 1);
        }
        (self.ends_at, self.entered) = (left, self.entered + whole);
    }

    #[inline(always)]
    fn skip_in_series(&mut self, tuples: usize) {
        self.roots.skip(tuples);
        self.share = self.series_share;
        self.series_left -= tuples;
        self.ends_at -= tuples;
    }

    #[inline(always)]
    fn enter_next_run(&mut self) {
        if let Some(run) = self.runs.get(self.entered) {
            self.series_left = if run.is_series { run.len() - 1 } else { 0 };
            self.ends_at -= run.len() - self.series_left;
            (self.roots, self.share, self.series_share) = (run.roots.clone(), run.share, run.share);
        }
        self.entered += 1;
    }
}
