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
    /// topology no longer has it, or cannot convert it. State that still fits is kept.
    pub fn discard(mut self, name: impl Into<String>) -> Self {
        self.0.discarded.push(name.into());
        self
    }

    /// Says that a bolt's keys are what they were, though its edge names another field. `was` is what
    /// the edge had in its `fields(..)`, such as `"card"` or `"site, user"`.
    pub fn renamed_key(mut self, bolt: impl Into<String>, was: impl Into<String>) -> Self {
        self.0.renamed_keys.push((bolt.into(), was.into()));
        self
    }

    /// Goes back to a [savepoint](crate::Running::savepoint), in place of the latest checkpoint.
    /// Every start that is given this goes back, but no rollback does.
    ///
    /// It is refused if an exactly-once sink has had output since, unless
    /// [`repeat_output`](Self::repeat_output) is set.
    pub fn start_from(mut self, savepoint: impl Into<String>) -> Self {
        self.0.savepoint = Some(savepoint.into());
        self
    }

    /// Lets [`start_from`](Self::start_from) go behind what sinks have published, so that they publish it again.
    pub fn repeat_output(mut self) -> Self {
        self.0.repeats_output = true;
        self
    }
}

impl From<Checkpoints> for Policy {
    fn from(checkpoints: Checkpoints) -> Self {
        checkpoints.0
    }
}
