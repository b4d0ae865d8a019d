//! Each task's queue, and how long it may grow.

pub mod affinity;
pub mod cost;
pub mod inbox;
