//! Neighbouring tuples whose acks a sink has put off. A copy of their batch's cursor stays behind
//! with them, so a tuple costs nothing until it is settled.

use std::sync::Arc;

use storm_acker::{Root, Shares};

use super::acks::AckBatch;
use super::cursor::{Backlog, Cursor};
use super::span::Roots;
use crate::time::Nanos;

/// Places are counted as by a [`Cursor`].
pub struct HeldRange {
    /// At the first tuple that is not settled.
    cursor: Cursor,
    remaining: usize,
    ends_at: usize,
    /// The share that the batch's own cursor kept, of the family that goes on past the range.
    share_left: u64,
    pub input: usize,
    pub began: Nanos,
}

impl HeldRange {
    /// Begins an empty one, where this many of the cursor's tuples remain.
    pub fn begin(cursor: &Cursor, remaining: usize, input: usize, began: Nanos) -> Self {
        Self { cursor: cursor.clone(), remaining, ends_at: remaining, share_left: 0, input, began }
    }

    /// Takes in the tuples until so many remain, and moves `cursor` past them with no ack.
    /// Returns whether there were any.
    pub fn end(&mut self, cursor: &mut Cursor, remaining: usize, shares: &mut Shares) -> bool {
        if remaining == self.remaining {
            return false;
        }
        cursor.ack_until(remaining, &mut AckBatch::default());
        cursor.share = shares.draw();
        (self.ends_at, self.share_left) = (remaining, cursor.share);
        true
    }

    /// Takes in `next` if it follows at once, and returns whether it did.
    pub fn join(&mut self, next: &Self) -> bool {
        let follows = Arc::ptr_eq(self.cursor.lineage(), next.cursor.lineage())
            && (self.ends_at, self.input) == (next.remaining, next.input);
        if follows {
            (self.ends_at, self.share_left) = (next.ends_at, next.share_left);
        }
        follows
    }

    pub fn len(&self) -> usize {
        self.remaining - self.ends_at
    }

    /// Acks the first few.
    pub fn ack(&mut self, count: usize, acks: &mut AckBatch) {
        self.remaining -= count;
        self.cursor.ack_until(self.remaining, acks);
        if self.len() == 0 && self.ends_at > 0 {
            acks.ack(&self.cursor.roots, self.cursor.share ^ self.share_left);
        }
    }

    /// Keeps the trees of the first from ever completing, and returns them.
    pub fn withhold(&mut self, acks: &mut AckBatch, shares: &mut Shares) -> Roots {
        let roots = self.cursor.roots.clone();
        self.cursor.share ^= shares.draw();
        self.ack(1, acks);
        roots
    }

    /// Its trees, and those of the rest of its batch.
    pub fn roots(&self) -> impl Iterator<Item = Root> {
        let lineage = self.cursor.lineage();
        lineage.roots_after(lineage.covered - self.remaining)
    }

    pub fn untracked(&self) -> usize {
        let from = |remaining| Backlog::new(&self.cursor, remaining).untracked();
        from(self.remaining) - from(self.ends_at)
    }
}
