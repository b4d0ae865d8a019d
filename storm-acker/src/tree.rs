use std::num::NonZero;

/// The low bits of `Tree::state` count holds, and the rest are the deadline.
const HOLD_BITS: u32 = 24;
const HOLD_MASK: u64 = (1 << HOLD_BITS) - 1;
/// A later deadline counts as this one. At a tick every 10 ms, it is 300 years away.
const LAST_TICK: u64 = u64::MAX >> HOLD_BITS;

/// An open tree. With a 16-byte payload it is half a cache line, as is an `Option` of it.
#[derive(Debug)]
pub struct Tree<P> {
    pub owed: u64,
    /// Its deadline, and one more than its holds.
    state: NonZero<u64>,
    pub payload: P,
}

impl<P> Tree<P> {
    #[inline(always)]
    pub fn new(owed: u64, deadline: u64, payload: P) -> Self {
        Self { owed, state: pack(deadline, 0), payload }
    }

    #[inline(always)]
    pub fn deadline(&self) -> u64 {
        self.state.get() >> HOLD_BITS
    }

    #[inline(always)]
    pub fn holds(&self) -> u64 {
        (self.state.get() & HOLD_MASK) - 1
    }

    #[inline(always)]
    pub fn set(&mut self, deadline: u64, holds: u64) {
        self.state = pack(deadline, holds);
    }

    /// Moves the deadline to `tick`, unless it is later already.
    #[inline(always)]
    pub fn postpone(&mut self, tick: u64) {
        self.set(self.deadline().max(tick), self.holds());
    }
}

#[inline(always)]
fn pack(deadline: u64, holds: u64) -> NonZero<u64> {
    NonZero::<u64>::MIN.saturating_add(holds.min(HOLD_MASK - 1))
        | deadline.min(LAST_TICK) << HOLD_BITS
}
