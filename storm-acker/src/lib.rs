//! Tracks trees of tuples in constant memory per tree.
//!
//! A tree opens owing one random 64-bit *share*, which travels with the spout's tuple. Whoever
//! holds a share may split it into random shares that XOR back to it, and send those on with the
//! tuples it emits. Whoever finishes with a share acks it, and the [`Ledger`] XORs it out of what
//! the tree owes. The debt reaches zero once every share is back. While any is out, the debt is
//! random, so it is zero by accident with probability 2⁻⁶⁴. XOR commutes, so acks may arrive in
//! any order.
//!
//! ```
//! use storm_acker::{Ledger, Shares};
//!
//! let mut ledger = Ledger::new(0, 10, Shares::from_seed(1));
//! let (root, share) = ledger.open("line 7");
//!
//! let first = Shares::from_seed(2).draw();
//! let second = share ^ first;
//! assert_eq!(ledger.ack(root, second), None);
//! assert_eq!(ledger.ack(root, first), Some("line 7"));
//! ```
//!
//! The ledger has no threads, channels or clock: its owner supplies the time and the seed.

mod debt;
mod ledger;
mod pages;
mod root;
mod shares;

pub use ledger::Ledger;
pub use root::Root;
pub use shares::Shares;
