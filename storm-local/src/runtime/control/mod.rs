//! Takes a topology from its start to its outcome.

pub mod attempt;
pub mod steering;
pub mod supervisor;
pub mod timeouts;
pub mod worker_hooks;
