/// A seeded source of random 64-bit shares (SplitMix64).
#[derive(Clone, Debug)]
pub struct Shares(u64);

impl Shares {
    /// Equal seeds give equal shares; neighbouring seeds give unrelated ones.
    pub fn from_seed(seed: u64) -> Self {
        Self(Self(seed).draw())
    }

    /// The next share.
    #[inline]
    pub fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}
