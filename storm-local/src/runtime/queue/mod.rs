//! The queues in front of a task: tuples for a bolt, acks for a spout, and how long they may grow.

pub mod affinity;
pub mod cost;
pub mod inbox;
pub mod mailboxes;
pub mod occupancy;
pub mod volume;
