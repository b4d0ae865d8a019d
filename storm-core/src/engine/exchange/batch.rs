//! Tuples in transit, and the receiver's place among them.

use std::any::Any;
use std::sync::Arc;

use crate::TaskId;
use crate::engine::lineage::sizes::Sizes;
use crate::engine::lineage::span::{Roots, Span, Spans};
use crate::engine::{Outbox, Root};

/// Tuples of one type, on their way from one task to another.
pub struct Batch {
    pub edge: usize,
    pub(crate) from: TaskId,
    /// A `vec::IntoIter<T>` or, from another worker, an `Encoded`.
    pub(crate) tuples: Box<dyn Any + Send>,
    pub(crate) remaining: usize,
    pub(crate) cursor: Cursor,
}

impl Batch {
    pub(crate) fn new(edge: usize, from: TaskId, tuples: Box<dyn Any + Send>, runs: Spans) -> Self {
        let (remaining, runs) = (runs.covered, Arc::new(runs.list));
        let mut cursor = Cursor { runs, ends_at: remaining, ..Cursor::default() };
        cursor.enter_next_run();
        Self { edge, from, tuples, remaining, cursor }
    }

    /// How many tuples have yet to be executed.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// The trees of those tuples.
    pub fn backlog(&self) -> Backlog {
        let Cursor { runs, entered, series_left, picks_left, .. } = &self.cursor;
        let done = runs.get(entered - 1).map_or(0, |run| {
            let trees = |(count, picks): (usize, u32)| count + picks.count_ones() as usize;
            trees(run.span()) - 1 - trees((*series_left, *picks_left))
        });
        Backlog { runs: runs.clone(), from: entered - 1, done }
    }

    pub fn untracked_remaining(&self) -> usize {
        let Cursor { runs, entered, roots, ends_at, .. } = &self.cursor;
        let later = runs.iter().skip(*entered).filter(|run| run.roots.is_none()).map(Span::len);
        later.sum::<usize>() + if roots.is_none() { self.remaining - ends_at } else { 0 }
    }
}

/// The trees of a batch's waiting tuples, readable while the batch is being executed.
#[derive(Clone)]
pub struct Backlog {
    runs: Arc<Vec<Span>>,
    from: usize,
    /// How many trees of the first run have been dealt with.
    done: usize,
}

impl Backlog {
    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.runs[self.from..].iter().flat_map(Span::trees).skip(self.done)
    }
}

/// The plain run of a batch that is being executed. It takes a series one tree at a time.
#[derive(Default)]
pub struct Cursor {
    pub roots: Roots,
    /// The part of the run's share that has not been passed on.
    pub share: u64,
    /// How many of the batch's tuples remain once this run is over.
    pub ends_at: usize,
    runs: Arc<Vec<Span>>,
    /// One more than the number of runs once the batch is over.
    entered: usize,
    /// How many tuples of the current series follow this one, and the share of each.
    series_left: usize,
    series_share: u64,
    /// In a bundle: the trees that follow this one, this one's position, and the sizes of all.
    picks_left: u32,
    position: u32,
    sizes: Sizes,
    bundle_ends_at: usize,
}

impl Cursor {
    pub fn runs(&self) -> &[Span] {
        &self.runs
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        if self.series_left > 0 {
            self.skip_in_series(1);
        } else if self.picks_left != 0 {
            self.enter_in_bundle();
        } else {
            self.enter_next_run();
        }
    }

    /// Acks the runs that are over when this many tuples remain.
    pub fn ack_until(&mut self, remaining: usize, outbox: &mut Outbox) {
        while self.ends_at >= remaining && self.entered <= self.runs.len() {
            let whole = self.series_left.min(self.ends_at - remaining);
            let is_bundle_over = self.picks_left != 0 && self.bundle_ends_at >= remaining;
            match self.roots {
                Roots::One(root) if whole > 0 && self.share == self.series_share => {
                    outbox.ack_series(root, self.share, (whole + 1, 0));
                    self.skip_in_series(whole);
                }
                Roots::One(root) if is_bundle_over && self.share == self.series_share => {
                    outbox.ack_series(root, self.share, (0, self.picks_left >> self.position | 1));
                    (self.picks_left, self.ends_at) = (0, self.bundle_ends_at);
                }
                _ => outbox.ack(&self.roots, self.share),
            }
            if self.series_left == 0 && self.picks_left == 0 {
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
            let span = run.span();
            run.roots.as_slice().iter().for_each(|&root| outbox.ack_series(root, run.share, span));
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

    /// Moves to the first of the trees in `picks_left`.
    #[inline(always)]
    fn enter_in_bundle(&mut self) {
        let next = self.picks_left.trailing_zeros();
        self.picks_left &= self.picks_left - 1;
        self.roots.skip((next - self.position) as usize);
        self.ends_at -= self.sizes.of(next as usize);
        (self.share, self.position) = (self.series_share, next);
    }

    #[inline(always)]
    fn enter_next_run(&mut self) {
        if let Some(run) = self.runs.get(self.entered) {
            (self.roots, self.share, self.series_share) = (run.roots.clone(), run.share, run.share);
            if let Some(sizes) = run.sizes {
                (self.picks_left, self.position, self.sizes) = (sizes.occupied(), 0, sizes);
                self.bundle_ends_at = self.ends_at - run.len();
                self.enter_in_bundle();
            } else {
                self.series_left = if run.is_series { run.len() - 1 } else { 0 };
                self.ends_at -= run.len() - self.series_left;
            }
        }
        self.entered += 1;
    }
}
