//! Which trees each tuple belongs to, and the acks that settle them.

pub mod acks;
pub mod claims;
pub mod input_acks;
pub mod sizes;
pub mod span;
pub mod trees;
