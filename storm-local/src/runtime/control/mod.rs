//! Takes a topology from its start to its outcome, and carries out what its handles ask.

mod askers;
mod executors;
mod history;
mod holdup;
pub mod job;
pub mod lookups;
pub mod peers;
pub mod rehearsal;
pub mod sample;
pub mod savepoints;
pub mod snapshot;
pub mod steering;
pub mod supervisor;
mod timeouts;
mod worker_hooks;
