//! Finds what is holding up a spout's trees.

use std::collections::HashMap;
use std::sync::Arc;

use storm_core::engine::{Backlog, Nanos, Root, nanos};
use storm_core::{Fault, TaskId};

use super::attempt::Attempt;
use super::tasks::TaskEntry;

/// For each of a spout's expired trees, the bolt that has one of its tuples unsettled, or else in
/// the queue of a stalled task.
pub fn holders(attempt: &Attempt, spout: TaskId, roots: &[Root]) -> Vec<Option<Arc<str>>> {
    let mut holders: HashMap<Root, Option<TaskId>> =
        roots.iter().map(|&root| (root, None)).collect();
    let mut blame = |root, task| _ = holders.entry(root).and_modify(|holder| *holder = Some(task));
    let local = || downstream_of(attempt, spout).filter_map(TaskEntry::as_local);
    for task in local() {
        task.inbox.backlogs().iter().flat_map(Backlog::roots).for_each(|root| blame(root, task.id));
    }
    for task in local() {
        task.claimed_roots(false).into_iter().for_each(|root| blame(root, task.id));
    }
    // Of another worker, all that is known is whether a call there has outlasted the timeout.
    let timeout = nanos(attempt.layout.message_timeout(spout));
    let mut remote = downstream_of(attempt, spout).filter_map(TaskEntry::as_remote);
    let stalled = remote.find(|task| task.busy_for() > timeout).map(|task| task.id);
    let holder = |root| Some(attempt.layout.spec(holders[root].or(stalled)?).name.clone());
    roots.iter().map(holder).collect()
}

/// Whether a tuple of one of the spout's trees is in a queue. Another worker's may be anyone's.
pub fn has_queued_tuples(attempt: &Attempt, spout: TaskId) -> bool {
    let is_own = |root: Root| attempt.layout.ledgers[root.ledger()].0 == spout;
    downstream_of(attempt, spout).any(|task| match task {
        TaskEntry::Local(task) => task.inbox.backlogs().iter().flat_map(Backlog::roots).any(is_own),
        TaskEntry::Remote(task) => task.occupancy.queued() + task.stats().queued > 0,
    })
}

/// Whether a task downstream of the spout has been in one call since before `time`.
pub fn is_stalled_below(attempt: &Attempt, spout: TaskId, time: Nanos) -> bool {
    let now = attempt.now();
    downstream_of(attempt, spout).any(|task| task.busy_for(now) > now - time)
}

/// A peer that is out of reach, or was within two of the spout's message timeouts.
pub fn outage(attempt: &Attempt, spout: TaskId) -> Option<Fault> {
    let memory = nanos(attempt.layout.message_timeout(spout)).saturating_mul(2);
    let worker = attempt.network.outage(memory, attempt.now())?;
    Some(Fault::transient(format_args!("worker {worker} has been out of reach")))
}

fn downstream_of(attempt: &Attempt, spout: TaskId) -> impl Iterator<Item = &TaskEntry> {
    let layout = &attempt.layout;
    let reached = layout.graph.downstream(layout.placement(spout).component, |_| true);
    attempt.tasks.all().filter(move |task| reached[layout.placement(task.id()).component])
}
