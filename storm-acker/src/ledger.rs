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
    number: usize,
    slots: Vec<Slot<P>>,
    free: Vec<u32>,
    shares: Shares,
    lifetime: u64,
    /// When a tree that shows life now will expire.
    horizon: u64,
    /// No tree expires before this.
    earliest: u64,
    held: usize,
}

#[derive(Debug)]
struct Slot<P> {
    root: Root,
    owed: u64,
    deadline: u64,
    holds: u32,
    payload: Option<P>,
}

impl<P> Ledger<P> {
    /// Makes ledger `number`, whose trees expire after `lifetime` ticks with no sign of life.
    ///
    /// # Panics
    /// If `number` is not below [`Root::MAX_LEDGERS`].
    pub fn new(number: usize, lifetime: u64, shares: Shares) -> Self {
        assert!(number < Root::MAX_LEDGERS, "ledger number {number} does not fit in a root id");
        let (slots, free) = (Vec::new(), Vec::new());
        Self { number, slots, free, shares, lifetime, horizon: lifetime, earliest: 0, held: 0 }
    }

    /// Opens a tree, and returns its root and the share that it is owed.
    ///
    /// # Panics
    /// If [`Root::MAX_TREES`] are open.
    #[inline]
    pub fn open(&mut self, payload: P) -> (Root, u64) {
        let index = self.free.pop().map_or_else(|| self.grow(), |index| index as usize);
        let slot = &mut self.slots[index];
        slot.owed = self.shares.draw();
        slot.deadline = self.horizon;
        slot.payload = Some(payload);
        self.earliest = self.earliest.min(self.horizon);
        (slot.root, slot.owed)
    }

    /// XORs `shares` out of the tree's debt, and returns the payload if that completes the tree.
    #[inline]
    pub fn ack(&mut self, root: Root, shares: u64) -> Option<P> {
        let horizon = self.horizon;
        let slot = self.slot(root)?;
        slot.owed ^= shares;
        slot.deadline = slot.deadline.max(horizon);
        if slot.owed == 0 { self.close(root.slot()) } else { None }
    }

    /// Ends the tree at once, and returns its payload if it was open.
    pub fn fail(&mut self, root: Root) -> Option<P> {
        self.slot(root)?;
        self.close(root.slot())
    }

    /// Restarts the tree's timeout, `extra` ticks from now. This never brings it forward.
    pub fn reset_timeout(&mut self, root: Root, extra: u64) {
        let deadline = self.horizon.saturating_add(extra);
        if let Some(slot) = self.slot(root) {
            slot.deadline = slot.deadline.max(deadline);
        }
    }

    /// Notes that one of the tree's tuples is held on purpose, until a matching
    /// [`release`](Self::release).
    pub fn hold(&mut self, root: Root) {
        if let Some(slot) = self.slot(root) {
            slot.holds += 1;
            self.held += usize::from(slot.holds == 1);
        }
    }

    /// Ends one hold. When the last ends, the tree gives up any extra time that it was granted.
    pub fn release(&mut self, root: Root) {
        let horizon = self.horizon;
        if let Some(slot) = self.slot(root).filter(|slot| slot.holds > 0) {
            slot.holds -= 1;
            if slot.holds == 0 {
                slot.deadline = horizon;
                self.held -= 1;
                self.earliest = self.earliest.min(horizon);
            }
        }
    }

    /// Sets the current tick.
    pub fn set_time(&mut self, now: u64) {
        self.horizon = now.saturating_add(self.lifetime);
    }

    /// Ends every tree whose time is up. This may visit every slot, so call it once per tick.
    pub fn expire(&mut self) -> Vec<(Root, P)> {
        self.close_due_by(self.horizon - self.lifetime)
    }

    /// Ends every tree.
    pub fn drain(&mut self) -> Vec<(Root, P)> {
        self.close_due_by(u64::MAX)
    }

    /// Whether the tree has yet to end.
    pub fn is_open(&self, root: Root) -> bool {
        self.slots.get(root.slot()).is_some_and(|slot| slot.root == root)
    }

    /// How many trees are open.
    #[inline]
    pub fn pending(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    /// How many open trees have a tuple held on purpose.
    #[inline]
    pub fn held(&self) -> usize {
        self.held
    }

    #[inline]
    fn slot(&mut self, root: Root) -> Option<&mut Slot<P>> {
        self.slots.get_mut(root.slot()).filter(|slot| slot.root == root)
    }

    #[inline]
    fn close(&mut self, index: usize) -> Option<P> {
        let slot = &mut self.slots[index];
        let payload = slot.payload.take()?;
        slot.root = slot.root.next_generation();
        self.held -= usize::from(slot.holds > 0);
        slot.holds = 0;
        self.free.push(index as u32);
        Some(payload)
    }

    fn close_due_by(&mut self, tick: u64) -> Vec<(Root, P)> {
        let mut closed = Vec::new();
        if tick < self.earliest {
            return closed;
        }
        self.earliest = u64::MAX;
        for index in 0..self.slots.len() {
            let Slot { root, deadline, .. } = self.slots[index];
            if deadline <= tick {
                closed.extend(self.close(index).map(|payload| (root, payload)));
            } else if self.slots[index].payload.is_some() {
                self.earliest = self.earliest.min(deadline);
            }
        }
        closed
    }

    #[cold]
    fn grow(&mut self) -> usize {
        let index = self.slots.len();
        assert!(
            index < Root::MAX_TREES,
            "a spout stream has {index} pending tuples, which is the limit; emit fewer per call"
        );
        let root = Root::new(self.number, index);
        self.slots.push(Slot { root, owed: 0, deadline: 0, holds: 0, payload: None });
        index
    }
}
