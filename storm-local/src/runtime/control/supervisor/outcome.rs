//! Decides whether a run that has ended was a success.

use storm_core::End;

use super::monitor::Monitor;
use crate::runtime::control::job::Job;
use crate::runtime::control::snapshot;
use crate::runtime::task::attempt::Attempt;
use crate::{Report, RunError, StuckTask};

/// `unfinished` are the tasks that did not finish, though none of them was stuck itself.
pub fn judge(job: &Job, monitor: &Monitor, unfinished: Vec<StuckTask>) -> Result<Report, RunError> {
    let attempt = &job.attempt();
    if let Some(error) = &monitor.error {
        return Err(error.clone());
    }
    let silent = attempt.statuses.unended_peers();
    if !silent.is_empty() && attempt.completion().is_none() && !monitor.has_departed {
        return Err(RunError::Unreachable { workers: silent });
    }
    // With a store, the next start takes up whatever a kill has left.
    if !attempt.has_store() {
        if !unfinished.is_empty() {
            return Err(RunError::Stuck(unfinished));
        }
        check_lost_tuples(attempt)?;
        check_lost_untracked(attempt)?;
    }
    let end = monitor.progress.end.unwrap_or(End::Killed);
    let is_drained = !monitor.any(|worker| worker.was_cut);
    let report = Report::new(end, is_drained, snapshot::of_whole_run(job));
    Ok(Report { has_left: monitor.has_departed, ..report })
}

/// Nothing has replayed the untracked tuples that were lost with a worker.
fn check_lost_untracked(attempt: &Attempt) -> Result<(), RunError> {
    let had_untracked = |&worker: &usize| {
        !attempt.layout.config.settings().acking
            || attempt.untracked_edges.touch(worker, &attempt.layout, &attempt.processes)
    };
    if attempt.statuses.lost().iter().any(had_untracked) {
        check_lost_workers(attempt)
    } else {
        Ok(())
    }
}

pub fn check_lost_workers(attempt: &Attempt) -> Result<(), RunError> {
    let workers: Vec<_> = attempt.statuses.lost().into_iter().collect();
    if workers.is_empty() { Ok(()) } else { Err(RunError::WorkerLost { workers }) }
}

/// Fails if a task, in any worker, has lost untracked tuples.
fn check_lost_tuples(attempt: &Attempt) -> Result<(), RunError> {
    let (mut tuples, mut first) = (0, None);
    for task in attempt.tasks.all() {
        let counters = task.stats(attempt.now()).totals.built_in;
        tuples += counters.lost;
        first = first.or(counters.first_loss.map(|cause| (task.id(), cause)));
    }
    let Some((task, cause)) = first else { return Ok(()) };
    Err(RunError::Lost { tuples, component: attempt.layout.spec(task).name.to_string(), cause })
}
