//! Varints of 64 bits. The lengths of real numbers defeat branch prediction, so nothing branches on them.

/// The high bit of each of the ten bytes that a varint may have.
const CONTINUES: u128 = 0x8080_8080_8080_8080_8080;

/// Appends sixteen bytes and cuts them back, since a copy of a fixed size needs no call.
#[inline]
pub fn write(out: &mut Vec<u8>, number: u64) {
    let last = (number | 1).ilog2() as usize / 7;
    let mut low = number & 0x0fff_ffff | (number << 4) & 0x0fff_ffff_0000_0000;
    low = low & 0x0000_3fff_0000_3fff | (low << 2) & 0x3fff_0000_3fff_0000;
    low = low & 0x007f_007f_007f_007f | (low << 1) & 0x7f00_7f00_7f00_7f00;
    let high = (number >> 56) & 0x7f | (number >> 63) << 8;
    let bytes = u128::from(low) | u128::from(high) << 64 | CONTINUES >> (80 - 8 * last);
    let end = out.len() + last + 1;
    out.extend_from_slice(&bytes.to_le_bytes());
    out.truncate(end);
}

/// The number that these bytes begin with, and its length, unless it has over 64 bits.
#[inline(always)]
pub fn read(bytes: &[u8; 16]) -> Option<(u64, usize)> {
    let bytes = u128::from_le_bytes(*bytes);
    let ends = !bytes & CONTINUES;
    let own = bytes & (ends ^ ends.wrapping_sub(1));
    let (mut low, high) = (own as u64, (own >> 64) as u64);
    low = low & 0x007f_007f_007f_007f | (low & 0x7f00_7f00_7f00_7f00) >> 1;
    low = low & 0x0000_3fff_0000_3fff | (low & 0x3fff_0000_3fff_0000) >> 2;
    low = low & 0x0fff_ffff | (low & 0x0fff_ffff_0000_0000) >> 4;
    let number = low | (high & 0x7f) << 56 | (high >> 8) << 63;
    (ends != 0 && high < 0x200).then_some((number, ends.trailing_zeros() as usize / 8 + 1))
}
