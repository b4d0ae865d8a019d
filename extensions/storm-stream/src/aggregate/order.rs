//! An order for any tuples, so that no tie is left to the order of arrival.

use std::cell::RefCell;
use std::cmp::Ordering;

use storm_core::{Tuple, codec};

thread_local! {
    static ENCODINGS: RefCell<[Vec<u8>; 2]> = RefCell::default();
}

/// By time, and then by content.
pub(crate) fn compare<T: Tuple>(a: &T, b: &T) -> Ordering {
    T::time_of(a).cmp(&T::time_of(b)).then_with(|| {
        ENCODINGS.with_borrow_mut(|encodings| {
            for (tuple, bytes) in [a, b].into_iter().zip(&mut *encodings) {
                bytes.clear();
                // One that cannot be encoded comes first. A checkpoint reports it.
                _ = codec::encode(tuple, bytes);
            }
            encodings[0].cmp(&encodings[1])
        })
    })
}
