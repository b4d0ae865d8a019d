//! Which trees each tuple belongs to, and the acks that settle them.
//!
//! A tree opens owing one share, which travels with the spout's tuple. A bolt passes its input's
//! share on to what it emits, split at random if need be, so only the leaves of a tree send acks.
//!
//! - [`span`] records the trees and shares of a batch, and [`cursor`] reads them back.
//! - [`input_acks`] settles a bolt's inputs, and [`claims`] those that it settles by hand.
//! - [`acks`] carries the result to a spout's [`trees`].

pub mod acks;
pub mod claim;
pub mod claims;
pub mod cursor;
mod gaps;
pub mod input_acks;
mod provisional;
pub mod span;
pub mod trees;
