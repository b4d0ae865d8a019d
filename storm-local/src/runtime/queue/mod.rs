//! Each task's queue, and how long it may grow.

pub mod cost;
pub mod inbox;
