/// The low bits of `Debt::state` count holds, and the rest are the deadline.
const HOLD_BITS: u32 = 24;
const MOST_HOLDS: u64 = (1 << HOLD_BITS) - 1;
/// A later deadline counts as this one. At a tick every 10 ms, it is 300 years away.
const LAST_TICK: u64 = u64::MAX >> HOLD_BITS;

/// What an open tree owes, and by when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Debt {
    pub owed: u64,
    state: u64,
}

impl Debt {
    #[inline(always)]
    pub fn new(owed: u64, deadline: u64, holds: u64) -> Self {
        Self { owed, state: deadline.min(LAST_TICK) << HOLD_BITS | holds.min(MOST_HOLDS) }
    }

    #[inline(always)]
    pub fn deadline(self) -> u64 {
        self.state >> HOLD_BITS
    }

    #[inline(always)]
    pub fn holds(self) -> u64 {
        self.state & MOST_HOLDS
    }

    #[inline(always)]
    pub fn less(self, shares: u64) -> Self {
        Self { owed: self.owed ^ shares, ..self }
    }

    /// Moves the deadline to `tick`, unless it is later already.
    #[inline(always)]
    pub fn postponed(self, tick: u64) -> Self {
        Self::new(self.owed, self.deadline().max(tick), self.holds())
    }
}
