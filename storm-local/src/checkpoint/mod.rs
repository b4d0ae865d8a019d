//! Takes the tasks' snapshots to a store, and brings them back.
//!
//! A store holds a numbered *manifest*, which is the latest checkpoint, and the *part files* that it
//! names. Each worker uploads its own part files. Worker 0 then commits, by creating the next manifest.
//! [`chain`] says why only one process can.

mod chain;
mod client;
mod envelope;
mod folder;
mod inspector;
mod load;
mod log;
mod manifest;
mod names;
mod origin;
mod part_file;
mod policy;
mod repository;
mod savepoint;
#[cfg(test)]
mod tests;
mod upload;

pub use inspector::{CheckpointSummary, Inspector, StateSummary};
pub(crate) use inspector::{Preview, block_on};
pub use names::SavepointName;
pub use policy::Checkpoints;
pub use repository::Repository;
pub use upload::{TaskSnapshots, Upload};
