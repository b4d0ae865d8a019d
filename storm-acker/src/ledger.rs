use std::collections::BTreeMap;

use crate::tree::Tree;
use crate::{Root, Shares};

const FIRST_RING: usize = 16;

/// The open trees of one spout stream, each with the payload `P` that it was opened with.
///
/// A payload comes back exactly once: from [`ack`](Self::ack), [`fail`](Self::fail),
/// [`expire`](Self::expire) or [`drain`](Self::drain). Later messages about that tree are ignored.
///
/// Time is a count of ticks. To move it on, call [`set_time`](Self::set_time), apply the messages
/// that have arrived, and only then call [`expire`](Self::expire).
#[derive(Debug)]
pub struct Ledger<P> {
    /// The latest trees. They mostly end in the order that they began, and so are read in sequence.
    ring: Vec<Option<Tree<P>>>,
    /// The trees that were still open when the ring came round to them.
    lingering: BTreeMap<Root, Tree<P>>,
    next: Root,
    /// Where the current lap of the ring began, and the most trees that were open in it.
    lap_began: Root,
    lap_peak: usize,
    /// What every tree owes at first. It has only to be unrelated to the shares split from it.
    opening_share: u64,
    lifetime: u64,
    /// When a tree that shows life now will expire.
    horizon: u64,
    /// No tree expires before this.
    earliest: u64,
    pending: usize,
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
            ring: empty_ring(FIRST_RING),
            lingering: BTreeMap::new(),
            next: first,
            lap_began: first,
            lap_peak: 0,
            opening_share: shares.draw(),
            lifetime,
            horizon: lifetime,
            earliest: lifetime,
            pending: 0,
            held: 0,
        }
    }

    /// Opens a tree, and returns its root and the share that it is owed.
    #[inline(always)]
    pub fn open(&mut self, payload: P) -> (Root, u64) {
        let (root, owed, deadline) = (self.next, self.opening_share, self.horizon);
        if self.slot(root).is_some() {
            self.vacate(root);
        }
        *self.slot(root) = Some(Tree::new(owed, deadline, payload));
        (self.next, self.pending) = (root.plus(1), self.pending + 1);
        (root, owed)
    }

    /// XORs `shares` out of the tree's debt, and returns the payload if that completes the tree.
    #[inline(always)]
    pub fn ack(&mut self, root: Root, shares: u64) -> Option<P> {
        let horizon = self.horizon;
        let tree = self.tree(root)?;
        if tree.owed == shares {
            return self.close(root);
        }
        tree.owed ^= shares;
        tree.postpone(horizon);
        None
    }

    /// Brings these trees into the processor's cache, many at a time, ahead of their acks. With dozens
    /// of ledgers on a core, that adds a fifth or more to the rate.
    #[inline]
    pub fn prefetch(&self, roots: &[Root]) {
        let owed = |root: &Root| self.ring[root.slot(self.ring.len())].as_ref().map(|it| it.owed);
        std::hint::black_box(roots.iter().map(owed).fold(0, |all, it| all ^ it.unwrap_or(0)));
    }

    /// Ends the tree at once, and returns its payload if it was open.
    pub fn fail(&mut self, root: Root) -> Option<P> {
        self.close(root)
    }

    /// Restarts the tree's timeout, `extra` ticks from now. This never brings it forward.
    pub fn reset_timeout(&mut self, root: Root, extra: u64) {
        let deadline = self.horizon.saturating_add(extra);
        if let Some(tree) = self.tree(root) {
            tree.postpone(deadline);
        }
    }

    /// Notes that one of the tree's tuples is held on purpose, until a matching
    /// [`release`](Self::release).
    pub fn hold(&mut self, root: Root) {
        if let Some(tree) = self.tree(root) {
            let is_first = tree.holds() == 0;
            tree.set(tree.deadline(), tree.holds() + 1);
            self.held += usize::from(is_first);
        }
    }

    /// Ends one hold. When the last ends, the tree gives up any extra time that it was granted.
    pub fn release(&mut self, root: Root) {
        let horizon = self.horizon;
        if let Some(tree) = self.tree(root)
            && let Some(holds) = tree.holds().checked_sub(1)
        {
            tree.set(if holds == 0 { horizon } else { tree.deadline() }, holds);
            self.held -= usize::from(holds == 0);
        }
    }

    /// Sets the current tick. It must not go back.
    pub fn set_time(&mut self, now: u64) {
        self.horizon = now.saturating_add(self.lifetime);
        self.shrink_after_lap();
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
    pub fn is_open(&mut self, root: Root) -> bool {
        self.tree(root).is_some()
    }

    /// How many trees are open.
    #[inline]
    pub fn pending(&self) -> usize {
        self.pending
    }

    /// How many open trees have a tuple held on purpose.
    #[inline]
    pub fn held(&self) -> usize {
        self.held
    }

    /// Whether the ring has a place for it.
    #[inline(always)]
    fn is_recent(&self, root: Root) -> bool {
        root.is_within(self.ring.len(), self.next)
    }

    /// The roots that the ring has places for, oldest first.
    fn recent(&self) -> impl Iterator<Item = Root> + use<P> {
        let oldest = self.next.plus(self.ring.len().wrapping_neg());
        (0..self.ring.len()).map(move |later| oldest.plus(later))
    }

    #[inline(always)]
    fn slot(&mut self, root: Root) -> &mut Option<Tree<P>> {
        let slot = root.slot(self.ring.len());
        &mut self.ring[slot]
    }

    #[inline(always)]
    fn tree(&mut self, root: Root) -> Option<&mut Tree<P>> {
        let (slot, is_recent) = (root.slot(self.ring.len()), self.is_recent(root));
        match &mut self.ring[slot] {
            Some(tree) if is_recent => Some(tree),
            _ => out_of_line(|| self.lingering.get_mut(&root)),
        }
    }

    #[inline(always)]
    fn close(&mut self, root: Root) -> Option<P> {
        let is_recent = self.is_recent(root);
        let parts = |tree: Tree<P>| (tree.holds(), tree.payload);
        let (holds, payload) = match self.slot(root).take_if(|_| is_recent) {
            Some(tree) => parts(tree),
            None => out_of_line(|| self.lingering.remove(&root).map(parts))?,
        };
        self.pending -= 1;
        if holds > 0 {
            self.held -= 1;
        }
        Some(payload)
    }

    fn close_due_by(&mut self, tick: u64) -> Vec<(Root, P)> {
        if tick < self.earliest {
            return Vec::new();
        }
        // Any deadline that is set from now on is at least the horizon.
        let (mut due, mut earliest) = (Vec::new(), self.horizon);
        let in_ring = |root: Root| Some((root, self.ring[root.slot(self.ring.len())].as_ref()?));
        let lingering = self.lingering.iter().map(|(&root, tree)| (root, tree));
        for (root, tree) in self.recent().filter_map(in_ring).chain(lingering) {
            if tree.deadline() <= tick {
                due.push(root);
            } else {
                earliest = earliest.min(tree.deadline());
            }
        }
        self.earliest = earliest;
        due.sort_unstable();
        due.into_iter().filter_map(|root| Some((root, self.close(root)?))).collect()
    }

    /// Empties the slot that `root` needs: by growing a busy ring, or else setting its tree aside.
    #[cold]
    fn vacate(&mut self, root: Root) {
        let length = self.ring.len();
        if self.pending - self.lingering.len() >= length / 2 {
            self.resize(length * 2);
        }
        if let Some(tree) = self.slot(root).take() {
            self.lingering.insert(root.plus(self.ring.len().wrapping_neg()), tree);
        }
    }

    /// Once in each lap of the ring, halves it if it has been mostly empty. A ring that a burst has
    /// left too large would keep every later tree out of the processor's cache.
    fn shrink_after_lap(&mut self) {
        let length = self.ring.len();
        self.lap_peak = self.lap_peak.max(self.pending);
        if self.next.since(self.lap_began) >= length {
            if self.lap_peak < length / 4 && length > FIRST_RING {
                self.resize(length / 2);
            }
            (self.lap_began, self.lap_peak) = (self.next, 0);
        }
    }

    #[cold]
    fn resize(&mut self, length: usize) {
        let (roots, mut old) =
            (self.recent(), std::mem::replace(&mut self.ring, empty_ring(length)));
        let old_length = old.len();
        for (root, tree) in
            roots.filter_map(|root| Some((root, old[root.slot(old_length)].take()?)))
        {
            if self.is_recent(root) {
                *self.slot(root) = Some(tree);
            } else {
                self.lingering.insert(root, tree);
            }
        }
    }
}

fn empty_ring<T>(length: usize) -> Vec<Option<T>> {
    std::iter::repeat_with(|| None).take(length).collect()
}

#[cold]
#[inline(never)]
fn out_of_line<R>(rare: impl FnOnce() -> R) -> R {
    rare()
}
