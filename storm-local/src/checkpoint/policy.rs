use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use storm_core::checkpoint::{Policy, Store};

use super::folder::Folder;

/// Where and how often a topology's state is saved.
///
/// ```
/// # use std::time::Duration;
/// # use storm_core::Config;
/// # use storm_local::Checkpoints;
/// let checkpoints = Checkpoints::folder("state").every(Duration::from_secs(5));
/// let config = Config::default().checkpoints(checkpoints);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Checkpoints(Policy);

impl Checkpoints {
    /// Keeps checkpoints in a folder, which is made if need be. Other files in it are left alone.
    pub fn folder(path: impl AsRef<Path>) -> Self {
        Self::store(Folder::new(path.as_ref()))
    }

    /// Keeps checkpoints in any [`Store`].
    pub fn store(store: impl Store) -> Self {
        let mut policy = Policy::default();
        policy.store = Some(Arc::new(store));
        Self(policy)
    }

    /// Saves nothing, so state ends with the process. Sinks still commit at each checkpoint.
    pub fn memory() -> Self {
        Self(Policy::default())
    }

    /// The time from the start of one checkpoint to that of the next (1 s).
    pub fn every(mut self, period: Duration) -> Self {
        self.0.period = period;
        self
    }

    /// Says what the state is about, such as the names of the inputs. From then on, the store
    /// refuses a run that does not say the same.
    pub fn owner(mut self, owner: impl Into<String>) -> Self {
        self.0.owner = Some(owner.into());
        self
    }

    /// Lets the saved state of a `"component"`, or one `"component.state"`, be dropped if the
    /// topology no longer has it, or its type has changed. State that still fits is kept.
    pub fn discard(mut self, name: impl Into<String>) -> Self {
        self.0.discarded.push(name.into());
        self
    }
}

impl From<Checkpoints> for Policy {
    fn from(checkpoints: Checkpoints) -> Self {
        checkpoints.0
    }
}
