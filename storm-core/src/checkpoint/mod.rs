//! Where a stateful topology keeps its checkpoints.
//!
//! Most programs need only `storm_local::Checkpoints`. Implement [`Store`] to keep them elsewhere.

pub(crate) mod lookup;
pub(crate) mod snapshot;

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use crate::Fault;

/// A flat set of named files, which never change once they exist.
///
/// Names are short, and made of ASCII letters, digits, `-`, `_` and `.`. Calls may block, and several may
/// run at once. A [transient](Fault::transient) error is an outage: the call is made again, for as
/// long as it takes. Any other error ends the run. Its `Display` names it in errors.
pub trait Store: Display + Send + Sync + 'static {
    /// Makes a file of the chunks, end to end, unless one of that name exists. Returns whether it did.
    ///
    /// Of two calls with one name, from any processes, only one may succeed. The file must appear
    /// whole or not at all, and must survive a crash once this has returned `true`.
    fn create(&self, name: &str, chunks: &[&[u8]]) -> Result<bool, Fault>;

    /// The whole of a file, or `None` if there is none.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault>;

    /// The name of every file, in any order. It must include all that were created before the call.
    fn list(&self) -> Result<Vec<String>, Fault>;

    /// Removes a file, if it exists.
    fn remove(&self, name: &str) -> Result<(), Fault>;
}

/// What [`Config::checkpoints`](crate::Config::checkpoints) was given.
#[derive(Clone)]
#[non_exhaustive]
pub struct Policy {
    /// Without one, nothing outlasts the process.
    pub store: Option<Arc<dyn Store>>,
    /// The time from the start of one checkpoint to that of the next.
    pub period: Duration,
    /// What the state is about. A store that was given another is refused.
    pub owner: Option<String>,
    /// Components, or `component.state`s, whose saved state is dropped if it no longer fits.
    pub discarded: Vec<String>,
    /// Bolts whose keys are as they were, each with the fields that its edge used to name.
    pub renamed_keys: Vec<(String, String)>,
    /// The savepoint to start from, in place of the latest checkpoint.
    pub savepoint: Option<String>,
    /// Whether that may be behind what sinks have published.
    pub repeats_output: bool,
}

impl Policy {
    /// Whether [`discarded`](Self::discarded) names this state, or its whole component.
    pub fn discards(&self, component: &str, state: &str) -> bool {
        let names = |name: &String| {
            name.strip_prefix(component)
                .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('.') == Some(state))
        };
        self.discarded.iter().any(names)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            store: None,
            period: Duration::from_secs(1),
            owner: None,
            discarded: Vec::new(),
            renamed_keys: Vec::new(),
            savepoint: None,
            repeats_output: false,
        }
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut policy = f.debug_struct("Policy");
        policy.field("store", &self.store.as_ref().map(ToString::to_string));
        policy.field("period", &self.period).finish_non_exhaustive()
    }
}
