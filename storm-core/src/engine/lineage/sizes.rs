//! How many tuples each tree of a bundle has.

use serde::{Deserialize, Serialize};

/// How many consecutive trees a bundle spans. A set of them is the bits of a `u32`.
pub const WIDTH: usize = u32::BITS as usize;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sizes([u8; WIDTH]);

impl Sizes {
    #[inline(always)]
    pub fn of(&self, tree: usize) -> usize {
        self.0[tree % WIDTH].into()
    }

    #[inline(always)]
    pub fn add_one(&mut self, tree: usize) {
        self.0[tree % WIDTH] += 1;
    }

    #[inline(always)]
    pub fn total(&self) -> u32 {
        self.0.into_iter().map(u32::from).sum()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0 == [0; WIDTH]
    }

    /// The trees that have tuples.
    #[inline(always)]
    pub fn occupied(&self) -> u32 {
        const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        let eights = self.0.as_chunks().0;
        u32::from_le_bytes(std::array::from_fn(|at| {
            let sizes = u64::from_le_bytes(eights[at]);
            // Adding carries into the top bit of each such byte, and the product gathers those bits.
            let tops = (((sizes & LOW_BITS) + LOW_BITS) | sizes) & !LOW_BITS;
            (tops.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
        }))
    }
}
