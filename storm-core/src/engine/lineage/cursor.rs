//! A receiver's place in the lineage of a batch.

use std::sync::Arc;

use storm_acker::Root;

use super::acks::AckBatch;
use super::span::{Kind, Lineage, Roots};

/// The family that is being executed. A series is taken as a family for each of its tuples.
///
/// Places are counted from the end of the batch, as the number of tuples that remain.
#[derive(Clone, Default)]
pub struct Cursor {
    pub roots: Roots,
    /// The part of the family's share that has not been passed on.
    pub share: u64,
    /// How many tuples remain once this family is over.
    pub ends_at: usize,
    /// `None` in the stand-in for a cursor that has been lent out.
    lineage: Option<Arc<Lineage>>,
    /// One more than the number of spans once the batch is over.
    next_span: usize,
    /// The positions in `Lineage::series` of the next root, and of the end of the current series.
    next_root: usize,
    series_end: usize,
    series_share: u64,
    /// Whether calls are going on through the series without it.
    lags: bool,
}

impl Cursor {
    pub fn new(lineage: Lineage) -> Self {
        let (ends_at, lineage) = (lineage.covered, Some(Arc::new(lineage)));
        let mut cursor = Self { ends_at, lineage, ..Self::default() };
        cursor.advance();
        cursor
    }

    #[inline(always)]
    pub fn lineage(&self) -> &Arc<Lineage> {
        self.lineage.as_ref().expect("it is not lent out")
    }

    /// Moves to the next family.
    #[inline(always)]
    pub fn advance(&mut self) {
        let Some(lineage) = &self.lineage else { return };
        if self.next_root == self.series_end {
            self.next_span += 1;
            let Some(span) = lineage.spans.get(self.next_span - 1) else { return };
            if let Kind::Family(roots) = &span.kind {
                (self.roots, self.share) = (roots.clone(), span.share);
                self.ends_at -= span.len;
                return;
            }
            (self.series_end, self.series_share) = (self.next_root + span.len, span.share);
        }
        (self.roots, self.share) = (Roots::One(lineage.series[self.next_root]), self.series_share);
        self.next_root += 1;
        self.ends_at -= 1;
    }

    /// Whether the next tuple is in the same series as this one.
    #[inline(always)]
    pub fn has_more_in_series(&self) -> bool {
        self.next_root < self.series_end
    }

    /// The roots of up to so many tuples of the series, from this one. The cursor stays where it is
    /// until [`catch_up`](Self::catch_up).
    pub fn lend_series(&mut self, most: usize) -> &[Root] {
        self.lags = true;
        let roots = &self.lineage().series[self.next_root - 1..self.series_end];
        &roots[..most.min(roots.len())]
    }

    /// Moves on to the tuple that has so many after it, if the series was lent.
    #[inline(always)]
    pub fn catch_up(&mut self, remaining: usize) {
        if self.lags {
            (self.roots, self.lags) = (self.roots_at(remaining), false);
            self.next_root += self.ends_at - remaining;
            self.ends_at = remaining;
        }
    }

    /// The trees of the current tuple, which has so many after it.
    #[inline(always)]
    pub fn roots_at(&self, remaining: usize) -> Roots {
        if !self.lags {
            return self.roots.clone();
        }
        Roots::One(self.lineage().series[self.next_root + self.ends_at - remaining - 1])
    }

    /// Acks the families that are over when this many tuples remain.
    #[inline(always)]
    pub fn ack_until(&mut self, remaining: usize, acks: &mut AckBatch) {
        while self.ends_at >= remaining && self.next_span <= self.lineage().spans.len() {
            acks.ack(&self.roots, self.share);
            self.ack_series(remaining, acks);
            self.ack_families(remaining, acks);
            self.advance();
        }
    }

    /// Acks what follows in the current series, until this many tuples remain.
    #[inline(always)]
    fn ack_series(&mut self, remaining: usize, acks: &mut AckBatch) {
        let whole = (self.series_end - self.next_root).min(self.ends_at - remaining);
        if whole > 0 {
            acks.ack_all(&self.lineage().series[self.next_root..][..whole], self.series_share);
            self.next_root += whole;
            self.ends_at -= whole;
        }
    }

    /// Acks the families of one tree that come next, and are over when this many tuples remain.
    #[inline(always)]
    fn ack_families(&mut self, remaining: usize, acks: &mut AckBatch) {
        let (mut over, mut families) = (self.ends_at - remaining, 0);
        for span in &self.lineage().spans[self.next_span..] {
            let (&Kind::Family(Roots::One(root)), true) = (&span.kind, span.len <= over) else {
                break;
            };
            acks.ack_one(root, span.share);
            (over, families) = (over - span.len, families + 1);
        }
        (self.ends_at, self.next_span) = (remaining + over, self.next_span + families);
    }
}

/// The trees of a batch's waiting tuples, readable while the batch is being executed.
#[derive(Clone)]
pub struct Backlog {
    lineage: Arc<Lineage>,
    remaining: usize,
}

impl Backlog {
    pub(crate) fn new(cursor: &Cursor, remaining: usize) -> Self {
        Self { lineage: cursor.lineage().clone(), remaining }
    }

    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.lineage.roots_after(self.lineage.covered - self.remaining)
    }

    pub fn untracked(&self) -> usize {
        self.lineage.untracked_after(self.lineage.covered - self.remaining)
    }
}
