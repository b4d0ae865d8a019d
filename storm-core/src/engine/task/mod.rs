//! The loops over tuples, compiled with the user's types.

pub mod async_bolt;
pub mod async_spout;
pub mod bolt;
pub mod mode;
pub mod spout;
