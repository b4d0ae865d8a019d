//! What comes of asking a running topology for one key's state.

use std::time::Duration;

use storm_core::TaskId;

/// What a state has for a key, at the moment that its task was asked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lookup<V> {
    /// `None` if it has nothing.
    pub value: Option<V>,
    /// Whether a complete checkpoint in the store is known to have the same. If not, a crash or a
    /// rollback would take the key back to an earlier value, until the input had been processed again.
    pub is_checkpointed: bool,
}

/// Why a key was not looked up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LookupError {
    /// No bolt of that name has a state of that name.
    #[error(
        "there is no state `{name}`; {}",
        if .known.is_empty() { "this topology has none".into() } else { format!("choose from `{}`", .known.join("`, `")) }
    )]
    UnknownState {
        /// What was asked for, as `bolt.state`.
        name: String,
        /// Those that there are.
        known: Vec<String>,
    },
    /// The key, or the type that the value was to be read as, is not the state's.
    #[error("`{state}` {why}")]
    WrongType {
        /// As `bolt.state`.
        state: String,
        /// What it has, and what was given.
        why: String,
    },
    /// The value could not be encoded, or is too large.
    #[error("`{state}` cannot show that key's value: {cause}")]
    Unreadable {
        /// As `bolt.state`.
        state: String,
        /// Why.
        cause: String,
    },
    /// The task that has the key was starting, in a long call or out of reach.
    #[error(
        "task {task} of `{bolt}`, in worker {worker}, has not answered in {waited:?}. It may be \
         restoring, in a long call or out of reach; ask again"
    )]
    NoAnswer {
        /// The bolt's name.
        bolt: String,
        /// The task.
        task: TaskId,
        /// Its worker.
        worker: usize,
        /// How long it was waited for.
        waited: Duration,
    },
    /// The run has ended, and its state is no longer in memory.
    #[error(
        "topology `{0}` has ended; read its last checkpoint with `stormctl state` or an `Inspector`"
    )]
    Ended(String),
}
