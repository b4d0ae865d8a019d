use std::sync::Arc;

use storm_core::engine::{Layout, Task};
use storm_core::topology::InvalidTopology;
use storm_core::{Config, Topology};
use tokio::sync::mpsc;

use super::Supervisor;
use crate::runtime::control::attempt::Attempt;
use crate::runtime::net::{Membership, Peers};
use crate::runtime::platform::Platform;
use crate::runtime::task::error_log::limit_panic_messages;
use crate::runtime::task::host::TaskHost;
use crate::runtime::task::runner::Runner;

/// What a run is made from.
pub struct Launch<'a> {
    pub name: &'a str,
    pub config: Config,
    pub topology: Topology,
    pub platform: Arc<dyn Platform>,
    pub seed: u64,
    pub active: bool,
    /// `None` puts every worker in this process.
    pub membership: Option<Membership>,
}

impl Launch<'_> {
    /// Makes the tasks. Nothing runs until [`Supervisor::supervise`] does.
    pub fn prepare(self) -> Result<Supervisor, InvalidTopology> {
        limit_panic_messages();
        let clock = self.platform.clock();
        let (layout, factory) =
            Layout::new(self.name, self.config, self.topology, clock.epoch(), self.seed)?;
        let (sender, events) = mpsc::unbounded_channel();
        let peers = Peers::new(&layout, self.membership, self.active);
        let run = Arc::new(Attempt::new(layout, peers, self.platform, clock, sender));
        let (mut runners, mut holdings) = (Vec::new(), Vec::new());
        for station in run.local_stations() {
            let host = Arc::new(TaskHost { run: run.clone(), id: station.id });
            let task = factory.task(&run.layout, station.id, host, station.record.clone());
            if let Task::Bolt(bolt) = &task {
                holdings.push(bolt.holdings().clone());
            }
            runners.push(Runner::new(run.clone(), station.id, task));
        }
        Ok(Supervisor::new(run, events, runners, holdings))
    }
}
