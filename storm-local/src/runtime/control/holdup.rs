//! Finds what a checkpoint that is under way waits for.

use std::cmp::Reverse;
use std::time::Duration;

use storm_core::engine::{Layout, Nanos};

use crate::metrics::{Holdup, PendingCheckpoint};
use crate::runtime::stats::TaskStats;
use crate::runtime::task::attempt::Attempt;

/// Other workers' stats are up to half a second old, so they say little of anything shorter.
const LONG: Nanos = 1_000_000_000;

/// `tasks` has every task's stats, in the order of their ids.
pub fn pending(attempt: &Attempt, tasks: &[TaskStats], now: Nanos) -> Option<PendingCheckpoint> {
    let (barrier, began) = attempt.barriers.under_way()?;
    let age = now.saturating_sub(began);
    let waits_for = (age >= LONG).then(|| holdup(&attempt.layout, tasks, barrier));
    Some(PendingCheckpoint { age: Duration::from_nanos(age), waits_for })
}

/// A task may be late only because its receivers are full, or its senders are late. So the blame goes
/// to one in a long call, or else to the last that has tuples to work off, or else to the first.
fn holdup(layout: &Layout, tasks: &[TaskStats], barrier: u64) -> Holdup {
    let graph = &layout.graph;
    let below = |at| graph.downstream(at, |_| true).into_iter().filter(|&is_so| is_so).count();
    let heights: Vec<_> = (0..graph.components.len()).map(below).collect();
    let late = layout.all_tasks().zip(tasks).filter(|(_, task)| task.saved_barrier < barrier);
    let worst = late.max_by_key(|&(id, task)| {
        let height = heights[layout.placement(id).component];
        let call = (task.busy_for >= LONG).then_some(task.busy_for);
        let backlog = (task.queued > 0).then_some((Reverse(height), task.queued));
        (call, backlog, height)
    });
    worst.map_or(Holdup::Store, |(id, _)| Holdup::Task(id))
}
