/// A bit for each bucket of a hash table.
#[derive(Clone, Default)]
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn new(buckets: usize) -> Self {
        Self(vec![0; buckets.div_ceil(64)])
    }

    #[inline(always)]
    pub fn get(&self, bucket: usize) -> bool {
        self.0[bucket / 64] >> (bucket % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn set(&mut self, bucket: usize, is_set: bool) {
        self.0[bucket / 64] |= u64::from(is_set) << (bucket % 64);
    }

    /// Clears a bit, and returns what it was.
    #[inline]
    pub fn take(&mut self, bucket: usize) -> bool {
        let was_set = self.get(bucket);
        self.0[bucket / 64] &= !(1 << (bucket % 64));
        was_set
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Visits each bucket whose bit, flipped if asked, is set. Flipped, some may lie past the end.
    #[inline(always)]
    pub fn try_each<E>(
        &self,
        flipped: bool,
        mut visit: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<(), E> {
        for (at, &word) in self.0.iter().enumerate() {
            let mut word = if flipped { !word } else { word };
            while word != 0 {
                visit(at * 64 + word.trailing_zeros() as usize)?;
                word &= word - 1;
            }
        }
        Ok(())
    }
}
