//! Who the workers are, and which process has which task.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use storm_core::TaskId;
use storm_core::engine::Layout;

/// Which worker a process is.
#[derive(Clone, Copy, Debug)]
pub struct Membership {
    /// Its number, from 0.
    pub worker: usize,
    /// It is known to replace a process that had begun the run. Peers that outlived that process
    /// find this out for themselves.
    pub is_restart: bool,
}

/// One life of a worker. Each process makes its own when it starts. Of two, the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Incarnation {
    /// When it began, in nanoseconds since 1970 by its own machine's clock.
    pub born: u64,
    /// Random.
    pub id: u64,
}

/// A worker, in one of its lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PeerId {
    /// Its number, from 0.
    pub worker: usize,
    /// Which life.
    pub incarnation: Incarnation,
}

/// Why a connection cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// The peer is fenced off.
    #[error("a newer process has taken that worker's place")]
    Replaced,
    /// No worker of this topology would have sent that. It had no effect.
    #[error("it sent a malformed message")]
    Malformed,
}

/// The processes of a topology, by the numbers of their workers. If one process holds every worker,
/// its number is zero.
pub struct Processes {
    layout: Arc<Layout>,
    membership: Option<Membership>,
    /// Those that have tasks of each component.
    by_component: Vec<BTreeSet<usize>>,
}

impl Processes {
    pub fn new(layout: Arc<Layout>, membership: Option<Membership>) -> Self {
        let mut by_component = vec![BTreeSet::new(); layout.graph.components.len()];
        let mut processes = Self { layout: layout.clone(), membership, by_component: Vec::new() };
        for task in layout.all_tasks() {
            by_component[layout.placement(task).component].insert(processes.of_task(task));
        }
        processes.by_component = by_component;
        processes
    }

    /// `None` if every worker is in this process.
    pub fn membership(&self) -> Option<Membership> {
        self.membership
    }

    pub fn own(&self) -> usize {
        self.membership.map_or(0, |me| me.worker)
    }

    pub fn count(&self) -> usize {
        self.membership.map_or(1, |_| self.layout.config.settings().workers)
    }

    pub fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).filter(|&process| process != self.own())
    }

    pub fn has_peers(&self) -> bool {
        self.count() > 1
    }

    pub fn of_task(&self, task: TaskId) -> usize {
        self.membership.map_or(0, |_| self.layout.placement(task).worker)
    }

    pub fn of_component(&self, component: usize) -> &BTreeSet<usize> {
        &self.by_component[component]
    }

    /// Divides a component's tasks among executors. A task stays in its process, with its state, so
    /// an executor that would span two becomes two.
    pub fn executors(&self, component: usize, count: usize) -> impl Iterator<Item = &[TaskId]> {
        Layout::split(self.layout.tasks(component), count)
            .flat_map(|tasks| tasks.chunk_by(|&a, &b| self.of_task(a) == self.of_task(b)))
    }
}
