//! Which trees each tuple belongs to, and the acks that settle them.
//!
//! A tree opens owing one share, which travels with the spout's tuple. A bolt passes its input's
//! share on to what it emits, split at random if need be, so only the leaves of a tree send acks.
//!
//! - [`span`] records the trees and shares of a batch, and [`cursor`] reads them back.
//! - [`input_acks`] settles a bolt's inputs, and [`claims`] those that it settles by hand.
//! - [`receipts`] lets a sink settle its inputs later, in bulk.
//! - [`acks`] carries the result to a spout's [`trees`].

pub mod acks;
pub mod claim;
pub mod claims;
pub mod cursor;
mod gaps;
mod held;
pub mod input_acks;
mod provisional;
pub mod receipts;
pub mod reply;
pub mod retries;
pub mod span;
pub mod trees;
