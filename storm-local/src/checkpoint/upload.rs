//! What one worker adds to a checkpoint.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use storm_core::engine::{Snapshot, StateSpec};

use super::log::Part;
use super::names::FileId;
use super::part_file::NewParts;

/// A part of up to this size that replaces its log goes in the manifest, which saves positions a
/// request each. Every manifest repeats it, whether or not it has changed.
const LARGEST_INLINE: usize = 2_048;

/// Every state of one task, at one barrier.
pub struct TaskSnapshots {
    pub component: Arc<str>,
    /// The task is at `index` of its component's `count`.
    pub index: usize,
    pub count: usize,
    pub states: Vec<Snapshot>,
}

/// Tells worker 0 what a worker has stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    pub(super) generation: u64,
    pub(super) barrier: u64,
    pub(super) states: Vec<StateChanges>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StateChanges {
    pub component: String,
    pub spec: StateSpec,
    /// How many tasks the component has.
    pub tasks: usize,
    pub logs: Vec<LogChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LogChange {
    pub task: usize,
    pub keeps: usize,
    pub part: Option<Part>,
}

impl Upload {
    /// Also returns the files that must exist before it is committed.
    pub(super) fn plan(
        generation: u64,
        barrier: u64,
        worker: usize,
        mut tasks: Vec<TaskSnapshots>,
    ) -> (Self, BTreeMap<FileId, NewParts>) {
        // A state keeps its number from one barrier to the next, whichever task reported first.
        tasks.sort_by(|a, b| (&a.component, a.index).cmp(&(&b.component, b.index)));
        let (mut states, mut files) = (Vec::<StateChanges>::new(), BTreeMap::<_, NewParts>::new());
        for TaskSnapshots { component, index, count, states: snapshots } in tasks {
            for snapshot in snapshots {
                let (size, Snapshot { spec, keeps, part }) = (snapshot.size(), snapshot);
                let is_this =
                    |it: &StateChanges| *it.component == *component && it.spec.name == spec.name;
                let state = states.iter().rposition(is_this).unwrap_or_else(|| {
                    let (component, spec) = (component.to_string(), StateSpec::clone(&spec));
                    states.push(StateChanges { component, spec, tasks: count, logs: Vec::new() });
                    states.len() - 1
                });
                let part = if size == 0 {
                    None
                } else if keeps == 0 && size <= LARGEST_INLINE {
                    Some(Part::Inline(part.concat()))
                } else {
                    let id = FileId { generation, barrier, worker, state };
                    files.entry(id).or_default().insert(index, part);
                    Some(Part::Stored(id))
                };
                states[state].logs.push(LogChange { task: index, keeps, part });
            }
        }
        (Self { generation, barrier, states }, files)
    }
}
