//! Scatters the runs of several neighbouring trees as one run per lane.
//!
//! Routing by key would otherwise make a run, and its sink an ack, for every tree and lane. Those
//! take more memory than small tuples do.

use super::channel::Channel;
use super::divide::Ledgering;
use crate::engine::Root;
use crate::engine::lineage::sizes::{Sizes, WIDTH};
use crate::engine::lineage::span::{Roots, Span};

/// Fewer trees are cheaper one by one, and so are fewer tuples for each lane.
const FEWEST_TREES: usize = 3;
const FEWEST_PER_LANE: usize = 4;

/// Spans that can be bundled: short, with one share, and of trees that follow closely on the first.
/// A tree that was paid parts of another's share could seem complete too soon.
pub struct Neighbours<'a> {
    pub runs: &'a [Span],
    first: Root,
    trees: usize,
    tuples: usize,
}

impl<'a> Neighbours<'a> {
    /// As many as there are at the front.
    #[inline(always)]
    pub fn among(runs: &'a [Span]) -> Option<Self> {
        let &Span { roots: Roots::One(first), share, .. } = runs.first()? else { return None };
        let (mut reach, mut trees, mut tuples) = (0, 0, 0);
        let fits = |run: &&Span| {
            let Roots::One(root) = run.roots else { return false };
            let (at, count) = (root.since(first), if run.is_series { run.len() } else { 1 });
            let is_next = first.plus(at) == root && at >= reach && at + count <= WIDTH;
            let fits = is_next && run.len() <= u8::MAX.into() && run.share == share;
            if fits {
                (reach, trees, tuples) = (at + count, trees + count, tuples + run.len());
            }
            fits
        };
        let runs = &runs[..runs.iter().take_while(fits).count()];
        (trees > 0).then_some(Self { runs, first, trees, tuples })
    }

    pub fn are_worth_bundling(&self, lanes: usize) -> bool {
        self.trees >= FEWEST_TREES && self.tuples >= FEWEST_PER_LANE * lanes
    }

    /// `rows` are one per lane, then one for tuples that go nowhere. They are empty before and after.
    pub fn scatter(
        &self,
        firsts: &mut &[usize],
        lanes: &mut [Channel],
        rows: &mut [Sizes],
        meta: &mut Ledgering<'_>,
    ) {
        let present = self.count(firsts, rows);
        // Trees of one tuple each go whole to its lane. Otherwise each lane gets a part of the share,
        // and pays it to the trees that have a tuple there. The others are paid it now, so that no
        // tree waits for a task that has none of its tuples.
        let is_split = self.tuples > self.trees;
        let last = rows.iter().rposition(|row| !row.is_empty()).expect("runs have tuples");
        let mut rest = self.runs[0].share;
        for (position, row) in rows[..=last].iter_mut().enumerate() {
            let reached = row.occupied();
            if reached == 0 {
                continue;
            }
            let mut share = rest;
            if is_split && position < last {
                share = meta.shares.draw();
                rest ^= share;
            }
            let mut unpaid = if is_split { present } else { reached };
            let sizes = std::mem::take(row);
            if let Some(lane) = lanes.get_mut(position) {
                lane.runs.cover_bundle(self.first, share, sizes);
                unpaid &= !reached;
            }
            if unpaid != 0 {
                meta.outbox.ack_series(self.first, share, (0, unpaid));
            }
        }
    }

    /// Counts each tree's tuples into the rows, and returns the trees as bits.
    #[inline(never)]
    fn count(&self, firsts: &mut &[usize], rows: &mut [Sizes]) -> u32 {
        let Some(nowhere) = rows.len().checked_sub(1) else { return 0 };
        let mut present = 0;
        for run in self.runs {
            let at = run.roots.as_slice()[0].since(self.first);
            let chosen = firsts.split_off(..run.len()).expect("chosen for").iter();
            if run.is_series {
                chosen.zip(at..).for_each(|(&lane, at)| rows[lane.min(nowhere)].add_one(at));
                present |= u32::MAX >> (WIDTH - run.len()) << at;
            } else {
                chosen.for_each(|&lane| rows[lane.min(nowhere)].add_one(at));
                present |= 1 << at;
            }
        }
        present
    }
}
