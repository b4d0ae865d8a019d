//! Makes room in the vectors that tuples gather in.

use std::mem::ManuallyDrop;

/// Buffers of few distinct sizes are quicker to allocate.
pub fn with_room<T>(tuples: usize) -> Vec<T> {
    Vec::with_capacity(tuples.next_power_of_two())
}

/// Pushes a tuple, growing the vector if need be. A new one gets room for `expected`.
///
/// If unwinding had to drop the tuple, it would pass through the stack, which stalls the processor.
#[inline(always)]
pub fn push<T>(tuples: &mut Vec<T>, tuple: ManuallyDrop<T>, expected: usize) {
    if tuples.len() >= tuples.capacity() {
        grow(tuples, expected);
    }
    assert!(tuples.len() < tuples.capacity());
    tuples.push(ManuallyDrop::into_inner(tuple));
}

#[cold]
#[inline(never)]
pub fn grow<T>(tuples: &mut Vec<T>, expected: usize) {
    if tuples.capacity() == 0 { *tuples = with_room(expected) } else { tuples.reserve(1) }
}
