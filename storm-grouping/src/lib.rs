//! The built-in groupings.
//!
//! `topology!` names them `shuffle`, `local_or_shuffle`, `fields(..)`, `partial_key(..)`, `all`,
//! `global` and `none`. The eighth, `direct`, needs no grouping, since the sender chooses the task.
//! Use these types directly with a [`TopologyBuilder`](storm_core::TopologyBuilder).

mod key_by;
mod keyed;
mod parts;
mod selector;
mod shuffle;
mod simple;

pub use key_by::KeyBy;
pub use keyed::{Fields, PartialKey};
#[doc(hidden)]
pub use selector::macro_support;
pub use selector::{Selector, field};
pub use shuffle::Shuffle;
pub use simple::{All, Global, Random};

/// Maps a hash evenly onto `0..targets`, by its high bits.
#[inline]
fn position(hash: u64, targets: usize) -> usize {
    ((u128::from(hash) * targets as u128) >> 64) as usize
}
