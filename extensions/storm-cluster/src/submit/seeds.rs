//! Finds the leading Nimbus, and gives it the orders that steer a topology.

use std::time::Duration;

use storm_local::ControlError;

use crate::ClusterError;
use crate::hosted::is_retracing;
use crate::nimbus::Nimbus;
use crate::nimbus::notes::{self, Notes, Parallelism};

/// A standby leads about one ZooKeeper session timeout after the leader dies.
const ELECTION_PATIENCE: Duration = Duration::from_secs(45);

/// The address of each Nimbus.
#[derive(Clone, Debug)]
pub struct Seeds(pub Vec<String>);

impl Seeds {
    pub fn leader(&self) -> Result<Nimbus, ClusterError> {
        Nimbus::leader(&self.0, ELECTION_PATIENCE)
    }

    pub fn set_active(&self, name: &str, active: bool) -> Result<(), ClusterError> {
        self.order(|nimbus| nimbus.set_active(name, active))
    }

    pub fn rebalance(
        &self,
        name: &str,
        component: &str,
        executors: usize,
    ) -> Result<(), ClusterError> {
        self.order(|nimbus| rebalance(nimbus, name, component, executors))
    }

    pub fn kill(&self, name: &str, wait: Duration) -> Result<(), ClusterError> {
        self.order(|nimbus| nimbus.kill(name, wait))
    }

    /// A `main` that kills the last deployment before it submits must not do so again in each worker.
    fn order(
        &self,
        give: impl FnOnce(&mut Nimbus) -> Result<(), ClusterError>,
    ) -> Result<(), ClusterError> {
        if is_retracing() { Ok(()) } else { give(&mut self.leader()?) }
    }
}

fn rebalance(
    nimbus: &mut Nimbus,
    name: &str,
    component: &str,
    executors: usize,
) -> Result<(), ClusterError> {
    let id = nimbus.summary(name)?.id;
    let notes: Notes =
        serde_json::from_value(nimbus.conf(&id)?[notes::CONF_KEY].take()).map_err(|_| {
            ClusterError::Setting(format!("`{name}` is not a Rust topology; use `storm rebalance`"))
        })?;
    let mut sizes: Parallelism = notes.read(nimbus)?;
    let known = sizes.keys().map(|name| format!("`{name}`")).collect();
    let problem = match sizes.get_mut(component) {
        None => ControlError::UnknownComponent { name: component.to_owned(), known },
        Some(size) if !(1..=size.tasks).contains(&executors) => ControlError::ExecutorCount {
            component: component.to_owned(),
            executors,
            tasks: size.tasks,
        },
        Some(size) => {
            (size.executors, size.edition) = (executors, size.edition + 1);
            return notes.write(nimbus, &sizes);
        }
    };
    Err(ClusterError::Setting(problem.to_string()))
}
