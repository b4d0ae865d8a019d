//! Takes a topology to its end through crashes.

use std::sync::Arc;

use storm_core::engine::Shares;
use storm_core::{Config, Topology};

use super::{MemoryStore, Simulator};
use crate::{Report, RunError};

/// The first run has at most this many steps, which ends it within its restore.
const FIRST_LIMIT: u64 = 8;

impl Simulator {
    /// Starts the topology, [crashes](super::Simulation::crash) it at a random step and starts it
    /// again, until a run ends by itself. Runs grow longer, so that takes some tens of crashes.
    ///
    /// `topology` is given the number of crashes so far, by which it can vary its parallelism. A
    /// configuration that names no store gets a [`MemoryStore`]. The report is that of the last run.
    ///
    /// # Errors
    /// If a run ends with one.
    ///
    /// # Panics
    /// If the topology or the configuration is invalid, as with a spout that cannot go back.
    #[track_caller]
    pub fn run_through_crashes(
        mut self,
        config: Config,
        mut topology: impl FnMut(usize) -> Topology,
    ) -> Result<Report, RunError> {
        let mut policy = config.checkpoint_policy().cloned().unwrap_or_default();
        policy.store.get_or_insert_with(|| Arc::new(MemoryStore::new()));
        let config = config.checkpoints(policy);
        let (mut dice, mut limit, mut crashes) = (Shares::from_seed(self.seed), FIRST_LIMIT, 0);
        loop {
            let simulation = match self.start(config.clone(), topology(crashes)) {
                Ok(simulation) => simulation,
                Err(error) => panic!("{error}"),
            };
            if !simulation.step(1 + dice.draw() % limit) {
                return simulation.wait();
            }
            self = simulation.successor();
            simulation.crash();
            (limit, crashes) = (limit.saturating_add(limit / 4), crashes + 1);
        }
    }
}
