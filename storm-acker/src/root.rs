use std::fmt;

const GENERATION_BITS: u32 = 24;
const SLOT_BITS: u32 = 26;
const GENERATION_MASK: u64 = (1 << GENERATION_BITS) - 1;

/// Names a tree: its ledger, its slot there, and which use of that slot it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Root(u64);

impl Root {
    /// How many ledgers roots can tell apart.
    pub const MAX_LEDGERS: usize = 1 << (u64::BITS - SLOT_BITS - GENERATION_BITS);
    /// How many trees one ledger can have open.
    pub const MAX_TREES: usize = 1 << SLOT_BITS;

    pub(crate) fn new(ledger: usize, slot: usize) -> Self {
        Self(((ledger as u64) << SLOT_BITS | slot as u64) << GENERATION_BITS)
    }

    /// The number of the ledger that tracks this tree.
    #[inline]
    pub fn ledger(self) -> usize {
        (self.0 >> (SLOT_BITS + GENERATION_BITS)) as usize
    }

    #[inline]
    pub(crate) fn slot(self) -> usize {
        (self.0 >> GENERATION_BITS) as usize % Self::MAX_TREES
    }

    #[inline]
    pub(crate) fn next_generation(self) -> Self {
        Self(self.0 & !GENERATION_MASK | self.0.wrapping_add(1) & GENERATION_MASK)
    }
}

impl fmt::Debug for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.ledger(), self.slot(), self.0 & GENERATION_MASK)
    }
}
