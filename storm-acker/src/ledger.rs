use crate::debt::Debt;
use crate::pages::Pages;
use crate::{Root, Shares};

/// The open trees of one spout stream, each with the payload `P` that it was opened with.
///
/// A payload comes back exactly once: from [`ack`](Self::ack), [`fail`](Self::fail),
/// [`expire`](Self::expire) or [`drain`](Self::drain). Later messages about that tree are ignored.
///
/// Time is a count of ticks. To move it on, call [`set_time`](Self::set_time), apply the messages
/// that have arrived, and only then call [`expire`](Self::expire).
#[derive(Debug)]
pub struct Ledger<P> {
    trees: Pages<P>,
    lifetime: u64,
    /// When a tree that shows life now will expire.
    horizon: u64,
    /// No tree expires before this.
    earliest: u64,
    held: usize,
}

impl<P> Ledger<P> {
    /// Makes ledger `number`, whose trees expire after `lifetime` ticks with no sign of life.
    ///
    /// # Panics
    /// If `number` is not below [`Root::MAX_LEDGERS`].
    pub fn new(number: usize, lifetime: u64, mut shares: Shares) -> Self {
        assert!(number < Root::MAX_LEDGERS, "ledger number {number} does not fit in a root id");
        let first = Root::first(number, shares.draw());
        Self {
            // Every tree opens owing the same. That has only to be unrelated to the shares split from it.
            trees: Pages::new(first, Debt::new(shares.draw(), lifetime, 0)),
            lifetime,
            horizon: lifetime,
            earliest: lifetime,
            held: 0,
        }
    }

    /// Opens a tree, and returns its root and the share that it is owed.
    #[inline(always)]
    pub fn open(&mut self, payload: P) -> (Root, u64) {
        (self.trees.push(payload), self.trees.opening().owed)
    }

    /// XORs `shares` out of the tree's debt, and returns the payload if that completes the tree.
    #[inline(always)]
    pub fn ack(&mut self, root: Root, shares: u64) -> Option<P> {
        self.trees.update(
            root,
            #[inline(always)]
            |debt| {
                if debt.owed != shares {
                    return Some(debt.less(shares).postponed(self.horizon));
                }
                if debt.holds() > 0 {
                    self.held -= 1;
                }
                None
            },
        )
    }

    /// Brings these trees into the processor's cache, in the order of their memory, ahead of their
    /// acks. With dozens of ledgers on a core, that takes two fifths off the time that acks take.
    #[inline]
    pub fn prefetch(&self, roots: impl Iterator<Item = Root>) {
        self.trees.prefetch(roots);
    }

    /// Ends the tree at once, and returns its payload if it was open.
    pub fn fail(&mut self, root: Root) -> Option<P> {
        self.trees.update(root, |debt| {
            self.held -= usize::from(debt.holds() > 0);
            None
        })
    }

    /// Restarts the tree's timeout, `extra` ticks from now. This never brings it forward.
    pub fn reset_timeout(&mut self, root: Root, extra: u64) {
        let deadline = self.horizon.saturating_add(extra);
        self.trees.update(root, |debt| Some(debt.postponed(deadline)));
    }

    /// Notes that one of the tree's tuples is held on purpose, until a matching
    /// [`release`](Self::release).
    pub fn hold(&mut self, root: Root) {
        self.trees.update(root, |debt| {
            self.held += usize::from(debt.holds() == 0);
            Some(Debt::new(debt.owed, debt.deadline(), debt.holds() + 1))
        });
    }

    /// Ends one hold. When the last ends, the tree gives up any extra time that it was granted.
    pub fn release(&mut self, root: Root) {
        self.trees.update(root, |debt| {
            self.held -= usize::from(debt.holds() == 1);
            let deadline = if debt.holds() == 1 { self.horizon } else { debt.deadline() };
            Some(Debt::new(debt.owed, deadline, debt.holds().saturating_sub(1)))
        });
    }

    /// Sets the current tick. It must not go back.
    pub fn set_time(&mut self, now: u64) {
        self.horizon = now.saturating_add(self.lifetime);
        self.trees.set_opening(Debt::new(self.trees.opening().owed, self.horizon, 0));
    }

    /// Ends every tree whose time is up. This may visit every tree, so call it once per tick.
    pub fn expire(&mut self) -> Vec<(Root, P)> {
        self.close_due_by(self.horizon - self.lifetime)
    }

    /// Ends every tree.
    pub fn drain(&mut self) -> Vec<(Root, P)> {
        self.close_due_by(u64::MAX)
    }

    /// Whether the tree has yet to end.
    pub fn is_open(&self, root: Root) -> bool {
        self.trees.contains(root)
    }

    /// How many trees are open.
    #[inline]
    pub fn pending(&self) -> usize {
        self.trees.len()
    }

    /// How many open trees have a tuple held on purpose.
    #[inline]
    pub fn held(&self) -> usize {
        self.held
    }

    fn close_due_by(&mut self, tick: u64) -> Vec<(Root, P)> {
        if tick < self.earliest {
            return Vec::new();
        }
        // Any deadline that is set from now on is at least the horizon.
        let (mut due, mut earliest) = (Vec::new(), self.horizon);
        for (root, debt) in self.trees.iter() {
            if debt.deadline() <= tick {
                due.push(root);
            } else {
                earliest = earliest.min(debt.deadline());
            }
        }
        self.earliest = earliest;
        due.into_iter().filter_map(|root| Some((root, self.fail(root)?))).collect()
    }
}
