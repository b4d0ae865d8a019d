//! Tuples that are being gathered, and the trees that they belong to.

use std::sync::Arc;

use super::{Root, Shares};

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
    pub fn skip(&mut self, trees: usize) {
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
