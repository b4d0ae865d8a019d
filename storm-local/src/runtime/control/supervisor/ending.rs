//! The end of an attempt: its tasks finish and clean up, or are named for not doing so.

use std::sync::Arc;

use storm_core::End;
use storm_core::engine::{Claims, Nanos, nanos};

use super::monitor::{GRACE, Monitor, Stopped};
use crate::StuckTask;
use crate::runtime::marker::Marker;
use crate::runtime::phase::Phase;
use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::shared::{Milestone, TaskShared};

const STRAGGLER_POLL: Nanos = 5_000_000;
/// How long a complete run waits for a lost worker, which can learn of the end only from its peers.
/// It is the longest that Kubernetes waits to restart a container.
const RETURN_PATIENCE: Nanos = 300_000_000_000;

/// The tasks that were waited for in vain.
#[derive(Default)]
pub struct LateTasks {
    /// Those that are in a call.
    pub busy: Vec<StuckTask>,
    /// The others, which are held up by some other task.
    pub waiting: Vec<StuckTask>,
}

impl LateTasks {
    fn find(attempt: &Attempt, is_late: impl Fn(&TaskShared) -> bool) -> Self {
        let mut late = Self::default();
        for task in attempt.tasks.all_local().filter(|task| is_late(task)) {
            let is_busy = task.busy_since().is_some() || task.is_starting();
            let list = if is_busy { &mut late.busy } else { &mut late.waiting };
            list.push(task.as_stuck(&attempt.layout));
        }
        late
    }
}

/// Sends a `Finish` marker through the graph, once, and waits for every task to pass it.
pub async fn finish(monitor: &mut Monitor) -> Result<(), Stopped> {
    if monitor.progress.end.is_none() {
        let attempt = &monitor.attempt;
        let why = if attempt.orders.is_killed() { End::Killed } else { End::InputEnded };
        monitor.progress.end = Some(why);
        attempt.markers.inject(Marker::Finish(why, false), &attempt.tasks);
    }
    monitor.until(|it| it.all(|worker| worker.has_finished)).await
}

/// Gives up on the tuples in flight, but still has the bolts finish.
pub async fn cut(monitor: &mut Monitor) -> LateTasks {
    (monitor.progress.was_cut, monitor.may_roll_back) = (true, false);
    monitor.deadline = monitor.attempt.now() + GRACE;
    if monitor.until(|it| it.progress.has_started).await.is_ok() {
        monitor.attempt.enter(Phase::Cut);
        if finish(monitor).await.is_ok() {
            return LateTasks::default();
        }
    }
    LateTasks::find(&monitor.attempt, |task| !task.has_reached(Milestone::Finished))
}

/// Has the tasks clean up. Returns those that do not, other than the `known` ones.
pub async fn exit(monitor: &mut Monitor, known: &[StuckTask]) -> Vec<StuckTask> {
    let attempt = monitor.attempt.clone();
    let grace = attempt.now() + GRACE;
    monitor.deadline = if monitor.error.is_some() { grace } else { monitor.deadline.max(grace) };
    attempt.enter(Phase::Exiting);
    // A stuck task also holds up those that share its executor.
    let is_behind_known = |task: &TaskShared| {
        let turn = task.executor().open_turn();
        turn.is_some_and(|turn| known.iter().any(|stuck| turn.is_of(stuck.task)))
    };
    let is_awaited =
        |task: &TaskShared| !task.has_reached(Milestone::Ended) && !is_behind_known(task);
    while attempt.tasks.all_local().any(is_awaited) && attempt.now() < monitor.deadline {
        monitor.listen(monitor.deadline).await;
    }
    let late = LateTasks::find(&attempt, is_awaited);
    monitor.catch_up();
    if late.busy.is_empty() { late.waiting } else { late.busy }
}

/// A bolt may have handed untracked tuples to a thread of its own. Those that it does not settle in
/// time count as lost.
pub async fn await_stragglers(monitor: &mut Monitor, claims: &[Arc<Claims>]) {
    let patience = monitor.attempt.now().saturating_add(message_timeout(monitor));
    while claims.iter().any(|claims| claims.untracked() > 0)
        && monitor.attempt.now() < patience.min(monitor.deadline)
    {
        monitor.within(STRAGGLER_POLL, |_| false).await;
    }
    claims.iter().for_each(|claims| claims.write_off());
}

/// Tells the other workers that this one has ended, and waits to hear the same of them.
pub async fn part_from_peers(monitor: &mut Monitor) {
    let attempt = monitor.attempt.clone();
    let Attempt { statuses, network, .. } = &*attempt;
    monitor.progress.has_ended = true;
    let is_over = |it: &Monitor| statuses.has_left() || it.all(|worker| worker.has_ended);
    let mut last_contact = attempt.now();
    while !is_over(monitor) {
        let now = attempt.now();
        if statuses.unended_peers().iter().all(|&worker| network.link(worker).is_up()) {
            last_contact = now;
        }
        let is_hurried = monitor.error.is_some() || now >= monitor.deadline;
        let patience = if is_hurried {
            GRACE / 2
        } else if attempt.completion().is_some() && attempt.lifecycle.has_begun() {
            RETURN_PATIENCE
        } else {
            message_timeout(monitor)
        };
        if now - last_contact >= patience {
            break;
        }
        monitor.within(GRACE / 8, is_over).await;
    }
    monitor.progress.has_parted = true;
    // A peer that never hears of this end must report an error, so a short outage is sat out.
    if monitor.error.is_none() && monitor.all(|worker| worker.has_ended) {
        let patience = message_timeout(monitor).min(monitor.deadline.saturating_sub(attempt.now()));
        let has_parted = |it: &Monitor| statuses.has_left() || it.all(|it| it.has_parted);
        // Past a kill's deadline too, since the link to a worker that has just returned may be down yet.
        monitor.within(patience.max(GRACE), has_parted).await;
    }
    monitor.within(5 * GRACE, |_| statuses.has_left() || network.is_end_delivered()).await;
    monitor.catch_up();
}

fn message_timeout(monitor: &Monitor) -> Nanos {
    nanos(monitor.attempt.layout.config.settings().message_timeout)
}
