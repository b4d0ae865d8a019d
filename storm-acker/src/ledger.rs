use std::collections::BTreeMap;
use std::num::NonZero;

use crate::debts::{PICKABLE, maybe_settled, pay};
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
    /// Trees mostly end in the order that they began, so they are written and read in sequence.
    ring: Vec<Option<Tree<P>>>,
    /// What the ring's trees owe. Kept apart, so that neighbours can be paid together.
    debts: Vec<u64>,
    /// The trees that were still open when the ring came round to them, and their debts.
    lingering: BTreeMap<Root, (Tree<P>, u64)>,
    next: Root,
    /// The first tree to be opened since the horizon moved or the ring grew.
    fresh: Root,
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

#[derive(Debug)]
struct Tree<P> {
    root: Root,
    deadline: u64,
    /// One more than its holds. The spare value lets an `Option` of a tree be no larger.
    holds: NonZero<u32>,
    payload: P,
}

const UNHELD: NonZero<u32> = NonZero::<u32>::MIN;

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
            debts: vec![0; FIRST_RING],
            lingering: BTreeMap::new(),
            next: first,
            fresh: first,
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
        self.place(Tree { root, deadline, holds: UNHELD, payload }, owed);
        (self.next, self.pending) = (root.plus(1), self.pending + 1);
        (root, owed)
    }

    /// XORs `shares` out of the tree's debt, and returns the payload if that completes the tree.
    #[inline(always)]
    pub fn ack(&mut self, root: Root, shares: u64) -> Option<P> {
        let horizon = self.horizon;
        let (tree, owed) = self.account(root)?;
        if *owed == shares {
            return self.close(root);
        }
        *owed ^= shares;
        tree.deadline = tree.deadline.max(horizon);
        None
    }

    /// Acks `shares` for some of the 32 trees from `first` on: bit `n` of `picks` stands for the
    /// `n`th. Those that it completes are passed to `completed`.
    #[inline(always)]
    pub fn ack_picked(
        &mut self,
        first: Root,
        picks: u32,
        shares: u64,
        mut completed: impl FnMut(Root, P),
    ) {
        // Picks are as random as keys are, so all are paid without a branch where that is safe.
        let (mut left, unpaid) = match self.fresh_debts(first) {
            Some(debts) => {
                pay(debts, picks, shares);
                (picks & maybe_settled(debts), 0)
            }
            None => (picks, shares),
        };
        while left != 0 {
            let root = first.plus(left.trailing_zeros() as usize);
            left &= left - 1;
            if let Some(payload) = self.ack(root, unpaid) {
                completed(root, payload);
            }
        }
    }

    /// Ends the tree at once, and returns its payload if it was open.
    pub fn fail(&mut self, root: Root) -> Option<P> {
        self.close(root)
    }

    /// Restarts the tree's timeout, `extra` ticks from now. This never brings it forward.
    pub fn reset_timeout(&mut self, root: Root, extra: u64) {
        let deadline = self.horizon.saturating_add(extra);
        if let Some(tree) = self.tree(root) {
            tree.deadline = tree.deadline.max(deadline);
        }
    }

    /// Notes that one of the tree's tuples is held on purpose, until a matching
    /// [`release`](Self::release).
    pub fn hold(&mut self, root: Root) {
        if let Some(tree) = self.tree(root) {
            let is_first = tree.holds == UNHELD;
            tree.holds = tree.holds.saturating_add(1);
            self.held += usize::from(is_first);
        }
    }

    /// Ends one hold. When the last ends, the tree gives up any extra time that it was granted.
    pub fn release(&mut self, root: Root) {
        let horizon = self.horizon;
        if let Some(tree) = self.tree(root)
            && let Some(holds) = NonZero::new(tree.holds.get() - 1)
        {
            tree.holds = holds;
            if holds == UNHELD {
                tree.deadline = horizon;
                self.held -= 1;
            }
        }
    }

    /// Sets the current tick. It must not go back.
    pub fn set_time(&mut self, now: u64) {
        let horizon = now.saturating_add(self.lifetime);
        if horizon != self.horizon {
            (self.horizon, self.fresh) = (horizon, self.next);
        }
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

    #[inline(always)]
    fn slot(&mut self, root: Root) -> &mut Option<Tree<P>> {
        let slot = root.slot(self.ring.len());
        &mut self.ring[slot]
    }

    #[inline(always)]
    fn place(&mut self, tree: Tree<P>, owed: u64) {
        let slot = tree.root.slot(self.ring.len());
        (self.ring[slot], self.debts[slot]) = (Some(tree), owed);
    }

    #[inline(always)]
    fn account(&mut self, root: Root) -> Option<(&mut Tree<P>, &mut u64)> {
        let slot = root.slot(self.ring.len());
        match &mut self.ring[slot] {
            Some(tree) if tree.root == root => Some((tree, &mut self.debts[slot])),
            _ => out_of_line(|| self.lingering.get_mut(&root).map(|(tree, owed)| (tree, owed))),
        }
    }

    fn tree(&mut self, root: Root) -> Option<&mut Tree<P>> {
        Some(self.account(root)?.0)
    }

    /// The debts of 32 trees, if none has given up its slot to another or needs a later deadline.
    #[inline(always)]
    fn fresh_debts(&mut self, first: Root) -> Option<&mut [u64; PICKABLE]> {
        let (age, length) = (self.next.since(first), self.ring.len());
        let is_fresh = (PICKABLE..=self.next.since(self.fresh).min(length)).contains(&age)
            && first.plus(age) == self.next;
        self.debts[first.slot(length)..].first_chunk_mut().filter(|_| is_fresh)
    }

    #[inline(always)]
    fn close(&mut self, root: Root) -> Option<P> {
        let (holds, payload) = match self.slot(root).take_if(|tree| tree.root == root) {
            Some(tree) => (tree.holds, tree.payload),
            None => out_of_line(|| {
                self.lingering.remove(&root).map(|(tree, _)| (tree.holds, tree.payload))
            })?,
        };
        self.pending -= 1;
        if holds != UNHELD {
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
        for tree in self.ring.iter().flatten().chain(self.lingering.values().map(|(tree, _)| tree))
        {
            if tree.deadline <= tick {
                due.push(tree.root);
            } else {
                earliest = earliest.min(tree.deadline);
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
            let ring = std::mem::replace(&mut self.ring, empty_ring(length * 2));
            let debts = std::mem::replace(&mut self.debts, vec![0; length * 2]);
            for (tree, owed) in ring.into_iter().zip(debts) {
                tree.into_iter().for_each(|tree| self.place(tree, owed));
            }
            self.fresh = self.next;
        }
        let slot = root.slot(self.ring.len());
        if let Some(tree) = self.ring[slot].take() {
            self.lingering.insert(tree.root, (tree, self.debts[slot]));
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
