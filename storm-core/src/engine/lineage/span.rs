//! The trees that tuples belong to, recorded once per run of neighbours.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sizes::Sizes;
use crate::engine::{Root, Shares};

/// The trees that a tuple belongs to.
#[derive(Debug, Default, Serialize, Deserialize)]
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
///
/// A *bundle* is a series whose trees have any number of tuples, or none. Only lanes make them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub roots: Roots,
    #[serde(with = "postcard::fixint::le")]
    pub share: u64,
    len: u32,
    pub is_series: bool,
    /// Only a bundle has these.
    pub sizes: Option<Sizes>,
}

impl Span {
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

    /// Whether a lane could have made it.
    pub fn is_plausible(&self) -> bool {
        let is_whole = self.sizes.is_none_or(|sizes| self.is_series && sizes.total() == self.len);
        self.len > 0 && is_whole && (!self.is_series || matches!(self.roots, Roots::One(_)))
    }

    /// A plain run for each of a bundle's trees that has tuples.
    fn unbundle(&self, sizes: Sizes) -> Vec<Self> {
        let plain = |root: Root| {
            let len = sizes.of(root.since(self.roots.as_slice()[0])) as u32;
            Self { roots: Roots::One(root), share: self.share, len, is_series: false, sizes: None }
        };
        self.trees().map(plain).collect()
    }

    /// Splits off its first `len` tuples. It must not be a bundle.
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
        let (count, picks) = self.span();
        self.roots.as_slice().iter().flat_map(move |&root| trees_from(root, count, picks))
    }

    /// Its trees, as [`trees_from`] takes them.
    #[inline(always)]
    pub fn span(&self) -> (usize, u32) {
        match &self.sizes {
            None => (if self.is_series { self.len() } else { 1 }, 0),
            Some(sizes) => (0, sizes.occupied()),
        }
    }
}

/// From `first` on: `count` consecutive trees, or those that the bits of `picks` stand for.
#[inline(always)]
pub fn trees_from(first: Root, count: usize, mut picks: u32) -> impl Iterator<Item = Root> {
    let mut consecutive = 0..count;
    std::iter::from_fn(move || {
        let at = consecutive.next().or_else(|| {
            let lowest = (picks != 0).then_some(picks.trailing_zeros() as usize)?;
            picks &= picks - 1;
            Some(lowest)
        })?;
        Some(first.plus(at))
    })
}

/// The runs that cover the first `covered` of some tuples.
#[derive(Default)]
pub struct Spans {
    pub list: Vec<Span>,
    pub covered: usize,
}

impl Spans {
    /// Covers the next `len` tuples, extending the last run if it is of the same tree.
    #[inline(always)]
    pub fn cover(&mut self, roots: &Roots, share: u64, len: usize) {
        self.covered += len;
        match self.list.last_mut() {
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
        self.covered += 1;
        match self.list.last_mut() {
            Some(Span {
                roots: Roots::One(first),
                share: each,
                len,
                is_series: true,
                sizes: None,
            }) if first.plus(*len as usize) == root && *each == share => {
                *len += 1;
            }
            _ => self.begin_run(&Roots::One(root), share, 1, true),
        }
    }

    #[inline(always)]
    pub fn cover_bundle(&mut self, first: Root, share: u64, sizes: Sizes) {
        let (len, sizes) = (sizes.total(), Some(sizes));
        self.covered += len as usize;
        let run = || Span { roots: Roots::One(first), share, len, is_series: true, sizes };
        self.list.extend(std::iter::once_with(run));
    }

    #[inline(always)]
    fn begin_run(&mut self, roots: &Roots, share: u64, len: usize, is_series: bool) {
        // Built in place: a run copied from the stack would be read in other widths than it was
        // written in, which stalls the processor.
        let run = || Span { roots: roots.clone(), share, len: len as u32, is_series, sizes: None };
        self.list.extend(std::iter::once_with(run));
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.covered = 0;
    }

    /// The runs for a copy of the tuples.
    pub fn fork(&mut self, shares: &mut Shares) -> Self {
        let list = self.list.iter_mut().map(|run| run.fork(shares)).collect();
        Self { list, covered: self.covered }
    }

    /// Takes the runs of the last `count` tuples. Taking them all copies nothing.
    pub fn split_off(&mut self, count: usize, shares: &mut Shares) -> Self {
        if count == self.covered {
            return std::mem::take(self);
        }
        let (mut first, mut covered) = (self.list.len(), 0);
        while covered < count {
            first -= 1;
            covered += self.list[first].len();
        }
        if covered > count
            && let Some(sizes) = self.list[first].sizes
        {
            let plain = self.list[first].unbundle(sizes);
            self.list.splice(first..=first, plain);
            return self.split_off(count, shares);
        }
        let mut list = self.list.split_off(first);
        if let staying @ 1.. = covered - count {
            self.list.push(list[0].split_front(staying, shares));
        }
        self.covered -= count;
        Self { list, covered: count }
    }

    pub fn append(&mut self, mut other: Self) {
        if self.list.is_empty() {
            *self = other;
        } else {
            self.list.append(&mut other.list);
            self.covered += other.covered;
        }
    }
}
