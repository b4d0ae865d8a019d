//! The stateful jobs that are measured, their events, and the answers that they must give.

pub mod digest;
pub mod events;
pub mod pause;
pub mod sums;
pub mod timed;
