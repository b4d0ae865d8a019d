//! Asks the processor for memory that the next few calls will need, so that their misses overlap.

use std::collections::VecDeque;
use std::ptr;

const LINE: usize = 64;
/// Most maps and lists are used at their ends. This much of each end is fetched.
const END_BYTES: usize = 768;

/// A table is fetched from in two passes over the keys, since the second needs what the first brings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    Entries,
    /// What the entries point to.
    Contents,
}

#[inline(always)]
fn line(address: *const u8) {
    branches::prefetch_read_data::<u8, 0>(address);
}

/// Its first and last bytes, if there is one.
#[inline(always)]
pub fn value<T>(value: Option<&T>) {
    let start = value.map_or(ptr::null(), ptr::from_ref).cast::<u8>();
    line(start);
    if size_of::<T>() > 16 {
        line(start.wrapping_add(size_of::<T>() - 1));
    }
}

#[inline]
pub fn ends<T>(items: &VecDeque<T>) {
    let (front, back) = items.as_slices();
    for part in [front, back] {
        let (start, size) = (part.as_ptr().cast::<u8>(), size_of_val(part));
        let head = size.min(END_BYTES);
        let offsets = (0..head).step_by(LINE).chain((head.max(size - head)..size).step_by(LINE));
        offsets.for_each(|offset| line(start.wrapping_add(offset)));
    }
    value(items.back());
}
