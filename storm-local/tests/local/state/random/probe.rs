//! Watches one run, to say what it was doing when it crashed.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use storm_core::checkpoint::Store;
use storm_local::testkit::MemoryStore;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It is finding the latest checkpoint, and fencing earlier runs.
    Claiming,
    /// It is reading that checkpoint's parts.
    Loading,
    /// Its tasks are taking their state.
    Preparing,
    Running,
    /// A barrier has reached a bolt.
    Aligning,
    Uploading,
    /// A manifest has been sent, and the one before it is still there.
    Committing,
    /// The sinks have yet to write anything of the latest checkpoint.
    Committed,
    Publishing,
    Finishing,
    /// For a rollback, or at the end.
    Exiting,
}

/// It is the run's store, and its components' dice.
#[derive(Clone)]
pub struct Probe(Arc<Shared>);

struct Shared {
    store: MemoryStore,
    stage: Mutex<Stage>,
    dice: Mutex<Rng>,
    /// The rows that have used up a try by chance, with their nodes.
    tried: Mutex<BTreeSet<(usize, u64)>>,
}

impl Probe {
    pub fn new(store: MemoryStore, dice: Rng) -> Self {
        let (stage, dice) = (Mutex::new(Stage::Claiming), Mutex::new(dice));
        Self(Arc::new(Shared { store, stage, dice, tried: Mutex::default() }))
    }

    pub fn store(&self) -> &MemoryStore {
        &self.0.store
    }

    pub fn stage(&self) -> Stage {
        *self.0.stage.lock()
    }

    pub fn enter(&self, stage: Stage) {
        *self.0.stage.lock() = stage;
    }

    /// Unless it is in the midst of something else.
    pub fn note_input(&self) {
        if matches!(self.stage(), Stage::Preparing | Stage::Publishing) {
            self.enter(Stage::Running);
        }
    }

    pub fn chance(&self, share: f64) -> bool {
        self.0.dice.lock().f64() < share
    }

    pub fn is_first_mishap(&self, node: usize, number: u64) -> bool {
        self.0.tried.lock().insert((node, number))
    }
}

impl Store for Probe {
    fn create(&self, name: &str, chunks: &[&[u8]]) -> Result<bool, Fault> {
        if self.stage() > Stage::Loading {
            self.enter(if name.ends_with("parts") { Stage::Uploading } else { Stage::Committing });
        }
        self.store().create(name, chunks)
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        match self.stage() {
            Stage::Claiming if name.ends_with("parts") => self.enter(Stage::Loading),
            // Nothing has changed, so there is nothing to commit.
            Stage::Aligning => self.enter(Stage::Running),
            _ => {}
        }
        self.store().read(name)
    }

    fn list(&self) -> Result<Vec<String>, Fault> {
        if self.stage() == Stage::Exiting {
            self.enter(Stage::Claiming);
        }
        self.store().list()
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        if self.stage() == Stage::Committing {
            self.enter(Stage::Committed);
        }
        self.store().remove(name)
    }
}

impl Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.store().fmt(f)
    }
}
