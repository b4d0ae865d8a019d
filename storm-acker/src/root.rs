use std::fmt;

/// The serial takes the other 50 bits. At a hundred million trees a second, they last four months.
const LEDGER_BITS: u32 = 14;

/// Names a tree: its ledger, and its serial number there.
///
/// A ledger numbers its trees in order, so one root and a count name a whole batch of them.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Root(u64);

impl Root {
    /// How many ledgers roots can tell apart.
    pub const MAX_LEDGERS: usize = 1 << LEDGER_BITS;

    /// Serials start at random, so that a restarted spout does not reuse its predecessor's roots.
    pub(crate) fn first(ledger: usize, random: u64) -> Self {
        Self(ledger as u64).plus((random >> (LEDGER_BITS + 1)) as usize)
    }

    /// The number of the ledger that tracks this tree.
    #[inline]
    pub fn ledger(self) -> usize {
        self.0 as usize % Self::MAX_LEDGERS
    }

    /// The root of the tree that its ledger opened `trees` later.
    #[inline]
    #[must_use]
    pub fn plus(self, trees: usize) -> Self {
        Self(self.0.wrapping_add((trees as u64) << LEDGER_BITS))
    }

    /// How many trees its ledger opened from `earlier` up to this one.
    #[inline]
    pub fn since(self, earlier: Self) -> usize {
        (self.0.wrapping_sub(earlier.0) >> LEDGER_BITS) as usize
    }

    /// Whether it is one of the last `trees` that a ledger opened before `next`.
    #[inline]
    pub(crate) fn is_within(self, trees: usize, next: Self) -> bool {
        // Another ledger's root leaves low bits, which the rotation makes the highest.
        next.0.wrapping_sub(self.0).rotate_right(LEDGER_BITS).wrapping_sub(1) < trees as u64
    }

    /// Its place in a ring whose length is a power of two.
    #[inline]
    pub(crate) fn slot(self, ring: usize) -> usize {
        (self.0 >> LEDGER_BITS) as usize & (ring - 1)
    }
}

impl fmt::Debug for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.ledger(), self.0 >> LEDGER_BITS)
    }
}
