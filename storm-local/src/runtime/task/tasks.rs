//! Every task of the topology, as this process sees it.

use std::sync::Arc;

use storm_core::TaskId;
use storm_core::engine::{Layout, Nanos, SampledTuple};

use super::shared::TaskShared;
use crate::runtime::clock::Clock;
use crate::runtime::net::network::Network;
use crate::runtime::net::remote_task::RemoteTask;
use crate::runtime::peer::Processes;
use crate::runtime::queue::occupancy::Occupancy;
use crate::runtime::stats::TaskStats;

pub struct Tasks {
    /// In the order of their ids.
    entries: Vec<TaskEntry>,
    spouts: Vec<TaskId>,
}

pub enum TaskEntry {
    Local(Box<TaskShared>),
    Remote(Box<RemoteTask>),
}

impl Tasks {
    pub fn new(
        layout: &Arc<Layout>,
        processes: &Processes,
        network: &Network,
        clock: Clock,
        former: Option<&Self>,
    ) -> Self {
        // Metrics carry on from the former attempt.
        let entry = |id| match (processes.of_task(id), former) {
            (own, _) if own == processes.own() => {
                let mut task = TaskShared::new(layout, processes, id, clock);
                if let Some(TaskShared { record, errors, .. }) = former.map(|it| it.local(id)) {
                    (task.record, task.errors) = (record.clone(), errors.clone());
                }
                TaskEntry::Local(Box::new(task))
            }
            (_, Some(former)) => TaskEntry::Remote(Box::new(former.remote(id).successor(layout))),
            (other, None) => TaskEntry::Remote(Box::new(RemoteTask::new(
                layout,
                id,
                network.link(other).clone(),
            ))),
        };
        let entries: Vec<_> = layout.all_tasks().map(entry).collect();
        let local = entries.iter().filter_map(TaskEntry::as_local);
        let spouts = local.filter(|task| task.spout.is_some()).map(|task| task.id).collect();
        Self { entries, spouts }
    }

    pub fn get(&self, task: TaskId) -> &TaskEntry {
        &self.entries[Layout::index(task)]
    }

    pub fn local(&self, task: TaskId) -> &TaskShared {
        self.get(task).as_local().expect("a task of this process")
    }

    pub fn remote(&self, task: TaskId) -> &RemoteTask {
        self.get(task).as_remote().expect("a task of another process")
    }

    pub fn all(&self) -> impl Iterator<Item = &TaskEntry> {
        self.entries.iter()
    }

    pub fn all_local(&self) -> impl Iterator<Item = &TaskShared> {
        self.all().filter_map(TaskEntry::as_local)
    }

    /// Those in this process.
    pub fn spouts(&self) -> impl ExactSizeIterator<Item = &TaskShared> {
        self.spouts.iter().map(|&task| self.local(task))
    }
}

impl TaskEntry {
    pub fn id(&self) -> TaskId {
        match self {
            Self::Local(task) => task.id,
            Self::Remote(task) => task.id,
        }
    }

    pub fn as_local(&self) -> Option<&TaskShared> {
        match self {
            Self::Local(task) => Some(task),
            Self::Remote(_) => None,
        }
    }

    pub fn as_remote(&self) -> Option<&RemoteTask> {
        match self {
            Self::Local(_) => None,
            Self::Remote(task) => Some(task),
        }
    }

    pub fn occupancy(&self) -> &Occupancy {
        match self {
            Self::Local(task) => &task.inbox.occupancy,
            Self::Remote(task) => &task.occupancy,
        }
    }

    /// Since when its queue has waited for one turn to end, or for credit.
    pub fn unmoved_since(&self) -> Option<Nanos> {
        match self {
            Self::Local(task) => Some(task.executor().working_turn()?.began),
            Self::Remote(task) => Some(task.unmoved_since()),
        }
    }

    /// How long its current turn has lasted.
    pub fn busy_for(&self, now: Nanos) -> Nanos {
        match self {
            Self::Local(task) => task.busy_for(now),
            Self::Remote(task) => task.busy_for(),
        }
    }

    pub fn stats(&self, now: Nanos) -> TaskStats {
        match self {
            Self::Local(task) => task.stats(now),
            Self::Remote(task) => task.stats(),
        }
    }

    pub fn sample(&self) -> Vec<SampledTuple> {
        match self {
            Self::Local(task) => task.record.sampler.taken.lock().clone(),
            Self::Remote(task) => task.sample.lock().clone(),
        }
    }
}
