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

    /// As [`since`](Self::since), but vast for an earlier root or another ledger's.
    #[inline]
    pub(crate) fn place_after(self, first: Self) -> usize {
        // Another ledger's root leaves low bits, which the rotation makes the highest.
        let place = self.0.wrapping_sub(first.0).rotate_right(LEDGER_BITS);
        usize::try_from(place).unwrap_or(usize::MAX)
    }

    /// The root as a number, such as an atomic can hold.
    #[inline]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The root that [`to_bits`](Self::to_bits) gave this number for.
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

impl fmt::Debug for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.ledger(), self.0 >> LEDGER_BITS)
    }
}
