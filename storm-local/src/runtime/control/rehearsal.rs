//! Goes through a start as far as each task's restore, on a store that it only reads.

use std::sync::Arc;

use storm_core::engine::{Restore, Task};
use storm_core::{TaskId, catch_panic};

use super::job::Job;
use crate::checkpoint::{Inspector, Preview, block_on};
use crate::{Rehearsal, RunError};

pub fn rehearse(job: &Job) -> Rehearsal {
    let rehearsal = block_on(async || {
        let inspector = Inspector::new(job.layout.checkpoints.clone().unwrap_or_default())?;
        Ok(restore_tasks(job, inspector.preview(&job.layout.graph).await?))
    });
    rehearsal.unwrap_or_else(|error| Rehearsal { changes: Vec::new(), refusals: vec![error] })
}

/// One at a time, so that only one's state is in memory.
fn restore_tasks(job: &Job, preview: Preview) -> Rehearsal {
    let Preview { store_id, generation, mut states, remarks } = preview;
    let mut rehearsal = Rehearsal { changes: remarks, refusals: Vec::new() };
    for (component, spec) in job.layout.graph.components.iter().enumerate() {
        let states: Arc<[_]> = states.remove(&*spec.name).unwrap_or_default().into();
        let restore = Restore { store_id, generation, states };
        let restored = job.layout.tasks(component).iter().try_for_each(|&task| {
            let mut changes = restore_task(job, task, restore.clone())?;
            changes.retain(|change| !rehearsal.changes.contains(change));
            rehearsal.changes.extend(changes);
            Ok(())
        });
        rehearsal.refusals.extend(restored.err());
    }
    rehearsal
}

fn restore_task(job: &Job, task: TaskId, restore: Restore) -> Result<Vec<String>, RunError> {
    let attempt = job.attempt();
    attempt.barriers.restores.lock().insert(task, restore);
    let changes = catch_panic(|| match job.make_task(task) {
        Task::Spout(mut spout) => spout.rehearse(),
        Task::Bolt(mut bolt) => bolt.rehearse(),
    });
    changes.map_err(|cause| attempt.task_error(task, "restore", cause))
}
