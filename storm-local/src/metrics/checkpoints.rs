//! What a stateful topology has saved and restored. Moments are given as the topology's uptime.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use storm_core::TaskId;

/// A checkpoint that has been completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompletedCheckpoint {
    /// When it was completed.
    pub at: Duration,
    /// From its barrier's start to its commit.
    pub took: Duration,
}

/// A checkpoint that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingCheckpoint {
    /// How long ago it began.
    pub age: Duration,
    /// What it waits for, once it is a second old.
    pub waits_for: Option<Holdup>,
}

/// What a checkpoint waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holdup {
    /// The task that is most to blame, of those that have yet to save.
    Task(TaskId),
    /// Every task has saved, and the store has yet to take it all.
    Store,
}

/// The size of a task's latest snapshot, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StateSize {
    /// All that a restore would read. It includes values that have been overwritten since, and
    /// so can be about twice the state itself.
    pub stored: u64,
    /// The part of that which the snapshot added.
    pub written: u64,
}

/// A start from a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restore {
    /// When the checkpoint had been read.
    pub at: Duration,
    /// Why it was.
    pub cause: RestoreCause,
}

/// Why a topology went back to a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RestoreCause {
    /// It was started on a store that an earlier run had used.
    Start,
    /// This worker was replaced.
    WorkerReplaced(usize),
    /// The bolt of this name panicked, and had kept no copy of the tuple.
    Panic(String),
    /// The store had moved on from what a worker knew of it.
    Superseded,
}

impl fmt::Display for RestoreCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => f.write_str("it carried on from an earlier run"),
            Self::WorkerReplaced(worker) => write!(f, "worker {worker} was replaced"),
            Self::Panic(bolt) => write!(f, "`{bolt}` panicked"),
            Self::Superseded => f.write_str("the store had moved on from what a worker knew"),
        }
    }
}
