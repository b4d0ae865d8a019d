//! Merges panes into the accumulator of a window.
//!
//! A window of many panes is merged from *blocks* of 8, 64, 512 and more slides. A block is made when
//! first needed, and kept until one of its panes changes or goes. So a result costs a few dozen merges.

use storm_core::{StateKey, Tuple};

use super::grid::Grid;
use super::panes::{Pane, Panes, Slot};
use super::span::Span;

const BLOCK_BITS: u32 = 3;

fn block_of(time: i64, level: u32, grid: &Grid) -> Span {
    let length = grid.slide << (BLOCK_BITS * level);
    grid.aligned(time, length, length)
}

impl<K: StateKey, C: Tuple> Panes<'_, K, C> {
    /// The accumulator of a window, unless that is empty. Panes are settled if they end by `settled`.
    pub fn total(
        &mut self,
        window: Span,
        grid: Option<&Grid>,
        settled: i64,
        merge: &impl Fn(C, C) -> C,
    ) -> Option<C> {
        match grid {
            Some(grid) => self.merge_blocks(window, self.levels(grid), grid, settled, merge),
            None => self.merge_panes(window, merge),
        }
    }

    /// Drops the blocks that have the pane at `time`.
    #[inline]
    pub fn drop_blocks(&mut self, time: i64, grid: &Grid) {
        for level in 1..=self.levels(grid) {
            self.older.remove(&Slot::Block(level, block_of(time, level, grid).start));
        }
    }

    /// Blocks would save nothing if an accumulator is as large as its tuples.
    #[inline]
    fn levels(&self, grid: &Grid) -> u32 {
        let is_narrow = self.grows || grid.size >> (BLOCK_BITS + 1) < grid.slide;
        if is_narrow { 0 } else { (grid.size / grid.slide / 2).ilog2() / BLOCK_BITS }
    }

    fn merge_panes(&self, span: Span, merge: &impl Fn(C, C) -> C) -> Option<C> {
        let panes = self.starting_from(span.start).take_while(|pane| pane.span.start < span.end);
        let parts = panes.flat_map(|pane| self.chunks(pane.span).map(|it| it.1).chain([pane]));
        parts.map(|part| part.acc.clone()).reduce(merge)
    }

    fn merge_blocks(
        &mut self,
        span: Span,
        level: u32,
        grid: &Grid,
        settled: i64,
        merge: &impl Fn(C, C) -> C,
    ) -> Option<C> {
        if level == 0 {
            return self.merge_panes(span, merge);
        }
        let (mut total, mut from) = (None, span.start);
        while let Some(pane) = self.first_from(from).filter(|pane| pane.start < span.end) {
            let block = block_of(pane.start, level, grid);
            let part = Span { start: block.start.max(span.start), end: block.end.min(span.end) };
            let slot =
                (part == block && block.end <= settled).then_some(Slot::Block(level, block.start));
            let acc = match slot.and_then(|slot| self.older.get(&slot)) {
                Some(kept) => kept.acc.clone(),
                None => {
                    let acc = self.merge_blocks(part, level - 1, grid, settled, merge)?;
                    slot.map(|slot| {
                        self.older.insert(slot, Pane { span: block, acc: acc.clone() })
                    });
                    acc
                }
            };
            (total, from) = (total.into_iter().chain([acc]).reduce(merge), block.end);
        }
        total
    }
}
