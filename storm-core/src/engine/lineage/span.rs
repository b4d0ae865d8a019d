//! The trees that some tuples belong to, recorded once per span of neighbours.

use std::iter::once_with;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use storm_acker::{Root, Shares};

use super::gaps;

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

    /// Whether both are none, the same one tree, or copies of one list of trees.
    #[inline(always)]
    pub fn is_same_tree(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::One(this), Self::One(other)) => this == other,
            (Self::Many(these), Self::Many(others)) => Arc::ptr_eq(these, others),
            _ => false,
        }
    }
}

/// Neighbouring tuples whose lineage is recorded together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub kind: Kind,
    #[serde(with = "postcard::fixint::le")]
    pub share: u64,
    pub len: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    /// The tuples all belong to these trees, and carry the share between them.
    Family(Roots),
    /// Each tuple belongs to a tree of its own, the next of [`Lineage::series`], and carries the
    /// whole share. A spout's batch is one series, and stays so through any grouping and through
    /// bolts that emit one tuple per input.
    Series,
}

/// The spans of a list of tuples, in order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lineage {
    pub spans: Vec<Span>,
    /// The roots of the tuples in every series.
    #[serde(with = "gaps")]
    pub series: Vec<Root>,
    /// How many tuples the spans cover.
    pub covered: usize,
}

impl Lineage {
    /// Covers the next `len` tuples, extending the last span if it is of the same tree.
    #[inline(always)]
    pub fn cover(&mut self, roots: &Roots, share: u64, len: usize) {
        self.covered += len;
        match self.spans.last_mut() {
            Some(Span { kind: Kind::Family(last), share: all, len: count })
                if last.is_same_tree(roots) =>
            {
                (*all, *count) = (*all ^ share, *count + len);
            }
            // Built in place: a span copied from the stack would be read in other widths than it
            // was written in, which stalls the processor.
            _ => self.spans.extend(once_with(|| Span {
                kind: Kind::Family(roots.clone()),
                share,
                len,
            })),
        }
    }

    /// Covers the next tuple, which is alone in its tree.
    #[inline(always)]
    pub fn cover_one(&mut self, root: Root, share: u64) {
        self.series.push(root);
        self.extend_series(share, 1);
    }

    /// Covers the next `len` tuples, whose roots have been added to `series`.
    #[inline(always)]
    pub fn extend_series(&mut self, share: u64, len: usize) {
        self.covered += len;
        match self.spans.last_mut() {
            Some(Span { kind: Kind::Series, share: each, len: count }) if *each == share => {
                *count += len;
            }
            _ => self.spans.extend(once_with(|| Span { kind: Kind::Series, share, len })),
        }
    }

    /// Each span with its roots: those of the family, or one for each tuple of the series.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (&Span, &[Root])> {
        let mut series = &self.series[..];
        self.spans.iter().map(move |span| match &span.kind {
            Kind::Family(roots) => (span, roots.as_slice()),
            Kind::Series => (span, series.split_off(..span.len).expect("a root per tuple")),
        })
    }

    /// The trees of the tuples after the first `skipped`.
    pub fn roots_after(&self, mut skipped: usize) -> impl Iterator<Item = Root> {
        self.iter().flat_map(move |(span, roots)| {
            let done = skipped.min(span.len);
            skipped -= done;
            let roots = match span.kind {
                Kind::Series => &roots[done..],
                Kind::Family(_) if done == span.len => &[],
                Kind::Family(_) => roots,
            };
            roots.iter().copied()
        })
    }

    /// How many of the tuples after the first `skipped` belong to no tree.
    pub fn untracked_after(&self, mut skipped: usize) -> usize {
        let untracked = |span: &Span| {
            let done = skipped.min(span.len);
            skipped -= done;
            if span.is_untracked() { span.len - done } else { 0 }
        };
        self.spans.iter().map(untracked).sum()
    }

    /// The lineage for a copy of the tuples, which takes a random part of each share.
    pub fn fork(&mut self, shares: &mut Shares) -> Self {
        let mut fork = self.clone();
        for (ours, theirs) in self.spans.iter_mut().zip(&mut fork.spans) {
            theirs.share = shares.draw();
            ours.share ^= theirs.share;
        }
        fork
    }

    /// Moves it out, and leaves room for as much again.
    pub fn take(&mut self) -> Self {
        let spans = Vec::with_capacity(self.spans.len().next_power_of_two());
        let series = Vec::with_capacity(self.series.len() + self.series.len() / 4);
        std::mem::replace(self, Self { spans, series, covered: 0 })
    }

    /// Covers no more than so many tuples. The trees of the rest may never complete.
    pub fn truncate(&mut self, count: usize) {
        while self.covered > count {
            let last = self.spans.last_mut().expect("it covers some");
            let cut = last.len.min(self.covered - count);
            if let Kind::Series = last.kind {
                self.series.truncate(self.series.len() - cut);
            }
            (last.len, self.covered) = (last.len - cut, self.covered - cut);
            self.spans.pop_if(|last| last.len == 0);
        }
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.series.clear();
        self.covered = 0;
    }

    /// Whether a task of a topology with this many ledgers could have written it.
    pub fn is_plausible(&self, ledgers: usize) -> bool {
        let total = |is_counted: fn(&Span) -> bool| {
            let mut counted = self.spans.iter().filter(|span| is_counted(span));
            counted.try_fold(0_usize, |total, span| total.checked_add(span.len))
        };
        self.spans.iter().all(|span| span.len > 0)
            && total(|_| true) == Some(self.covered)
            && total(|span| matches!(span.kind, Kind::Series)) == Some(self.series.len())
            && self.roots_after(0).all(|root| root.ledger() < ledgers)
    }
}

impl Span {
    pub fn is_untracked(&self) -> bool {
        matches!(self.kind, Kind::Family(Roots::None))
    }
}

/// Cuts a lineage into consecutive parts.
pub struct Splitter<'a> {
    spans: &'a mut [Span],
    series: &'a [Root],
}

impl<'a> Splitter<'a> {
    /// It uses the lineage up.
    pub fn new(lineage: &'a mut Lineage) -> Self {
        Self { spans: &mut lineage.spans, series: &lineage.series }
    }

    /// Adds the lineage of the next `count` tuples to `target`.
    pub fn move_to(&mut self, target: &mut Lineage, mut count: usize, shares: &mut Shares) {
        while count > 0 {
            let span = &mut self.spans[0];
            let len = count.min(span.len);
            match &span.kind {
                Kind::Series => {
                    let roots = self.series.split_off(..len).expect("a root per tuple");
                    target.series.extend_from_slice(roots);
                    target.extend_series(span.share, len);
                }
                Kind::Family(roots) => {
                    let share = if len == span.len { span.share } else { shares.draw() };
                    target.cover(roots, share, len);
                    span.share ^= share;
                }
            }
            (span.len, count) = (span.len - len, count - len);
            if span.len == 0 {
                self.spans.split_off_first_mut();
            }
        }
    }
}
