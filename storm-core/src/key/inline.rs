//! Picks a short [`CompactString`]'s head and tail out of its inline buffer with one byte shuffle.
//!
//! A slice does not let us read past its end, so the portable way takes seven loads and twice the
//! time. That costs word count a twentieth of its rate.

#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::__m128i;
use std::mem::transmute;

use super::KeyHasher;
use crate::CompactString;

const SIZE: usize = 24;
const LONGEST: usize = 16;
/// As compact_str documents, inline text comes first, and the last byte is its length plus this.
const INLINE: u8 = 0xc0;

/// If a later compact_str lays text out in another way, its strings take the portable path.
const IS_LAYOUT_KNOWN: bool = {
    let (text, mut length, mut is_known) = ("0123456789abcdef", 0, true);
    while length <= LONGEST {
        // SAFETY: the compiler refuses this if the sizes differ, or if any byte is uninitialised.
        let buffer: [u8; SIZE] =
            unsafe { transmute(CompactString::const_new(text.split_at(length).0)) };
        is_known &= buffer[SIZE - 1] == INLINE + length as u8;
        is_known &= length == 0 || buffer[length - 1] == text.as_bytes()[length - 1];
        length += 1;
    }
    is_known
};

/// For each length, the position that each byte of the head, then of the tail, comes from.
const PICKS: [[u8; 16]; LONGEST + 1] = {
    const ZERO: u8 = 0x80;
    let (mut picks, mut length) = ([[ZERO; 16]; LONGEST + 1], 1);
    while length <= LONGEST as u8 {
        let pick = &mut picks[length as usize];
        if length < 4 {
            (pick[0], pick[1], pick[2]) = (length - 1, length / 2, 0);
        } else {
            let step = if length < 8 { 0 } else { 4 };
            let (words, mut at) = ([step, 0, length - 4 - step, length - 4], 0);
            while at < pick.len() {
                pick[at] = words[at / 4] + at as u8 % 4;
                at += 1;
            }
        }
        length += 1;
    }
    picks
};

#[inline(always)]
pub fn write_compact(text: &CompactString, hasher: &mut KeyHasher) {
    match head_and_tail(text) {
        Some((head, tail, length)) => hasher.write_short(head, tail, length),
        None => *hasher = write_portably(text, hasher.clone()),
    }
}

/// Takes the hasher by value, so that the caller's can stay in a register.
#[cold]
#[inline(never)]
fn write_portably(text: &CompactString, mut hasher: KeyHasher) -> KeyHasher {
    hasher.write_bytes(text.as_bytes());
    hasher
}

/// The head, the tail and the length, unless the text is long or is held elsewhere.
#[inline(always)]
fn head_and_tail(text: &CompactString) -> Option<(u64, u64, usize)> {
    if !IS_LAYOUT_KNOWN {
        return None;
    }
    let buffer = std::ptr::from_ref(text).cast::<u8>();
    // SAFETY: the value has `SIZE` bytes, and the last is its discriminant, which is always set.
    let length = usize::from(unsafe { buffer.add(SIZE - 1).read() }.wrapping_sub(INLINE));
    let picks = PICKS.get(length).filter(|_| is_x86_feature_detected!("ssse3"))?;
    let picked: __m128i;
    // SAFETY: the processor has `pshufb`, and each load is of 16 bytes within a borrowed value.
    // Those past the text's end are not picked. The intrinsic would not be inlined.
    let [head, tail] = unsafe {
        asm!(
            "movdqu {picked}, [{buffer}]",
            "pshufb {picked}, {picks}",
            picked = out(xmm_reg) picked,
            buffer = in(reg) buffer,
            picks = in(xmm_reg) transmute::<[u8; 16], __m128i>(*picks),
            options(pure, readonly, nostack, preserves_flags),
        );
        transmute::<__m128i, [u64; 2]>(picked)
    };
    Some((head, tail, length))
}
