//! Pays many neighbouring trees at once, in loops that compile to vector instructions.

/// How many trees a set of picks can name.
pub const PICKABLE: usize = u32::BITS as usize;

/// For each four picks: all ones where one is set.
static MASKS: [[u64; 4]; 16] = {
    let (mut masks, mut at) = ([[0; 4]; 16], 0);
    while at < 64 {
        let (picks, pick) = (at / 4, at % 4);
        masks[picks][pick] = if picks >> pick & 1 == 1 { u64::MAX } else { 0 };
        at += 1;
    }
    masks
};

/// XORs `shares` out of the picked debts. Inlined beside [`maybe_settled`], neither is vectorised.
#[inline(never)]
pub fn pay(debts: &mut [u64; PICKABLE], picks: u32, shares: u64) {
    for (at, four) in debts.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let masks = MASKS[(picks >> (4 * at)) as usize % MASKS.len()];
        *four = std::array::from_fn(|at| four[at] ^ (shares & masks[at]));
    }
}

/// The debts whose lower half is zero, which is quicker to test than the whole.
#[inline(never)]
pub fn maybe_settled(debts: &[u64; PICKABLE]) -> u32 {
    let bit = |(at, &owed): (usize, &u64)| if owed as u32 == 0 { 1 << at } else { 0 };
    debts.iter().enumerate().map(bit).fold(0, |picks, bit| picks | bit)
}
