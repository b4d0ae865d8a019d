//! Activation, rebalancing and killing. An order given to one worker reaches the others in its status.

use std::io;
use std::time::Duration;

use storm_core::engine::nanos;

use super::executors::Executors;
use super::job::Job;
use crate::runtime::events::Event;
use crate::runtime::inside::is_inside_run;
use crate::runtime::orders::{Leave, OrderSet, Versioned};
use crate::runtime::phase::Phase;
use crate::runtime::task::shared::TaskShared;
use crate::{ControlError, RunError};

pub fn set_active(job: &Job, active: bool) -> Result<(), ControlError> {
    check_steerable(job)?;
    job.orders.set_active(active);
    alert_spouts(job);
    pass_on_orders(job);
    Ok(())
}

/// Begins to move a component's tasks, and returns its position.
pub fn rebalance(job: &Job, name: &str, count: usize) -> Result<usize, ControlError> {
    let graph = &job.layout.graph;
    let component = graph.position(name).ok_or_else(|| {
        let known = graph.components.iter().map(|spec| format!("`{}`", spec.name)).collect();
        ControlError::UnknownComponent { name: name.to_owned(), known }
    })?;
    let tasks = job.layout.tasks(component).len();
    if !(1..=tasks).contains(&count) {
        let component = name.to_owned();
        return Err(ControlError::ExecutorCount { component, executors: count, tasks });
    }
    let mut executors = job.executors.lock();
    check_steerable(job)?;
    let order = job.orders.executors(component).next(count);
    replace_executors(job, &mut executors, component, order)?;
    Ok(component)
}

pub fn kill(job: &Job, drain: Duration) {
    set_kill_deadline(job, drain);
    job.attempt().network.share_status();
}

/// The supervisor decides what comes of it.
pub fn begin_leave(job: &Job, drain: Duration) {
    let attempt = job.attempt();
    if !attempt.processes.has_peers() {
        return kill(job, drain);
    }
    let given_at = attempt.now();
    job.orders.set_leave(Leave { given_at, deadline: given_at.saturating_add(nanos(drain)) });
    alert_spouts(job);
    // So that its return has the least to repeat.
    attempt.request_checkpoint();
    job.events.send(Event::Changed);
}

/// Ends this worker alone, at once.
pub fn leave(job: &Job, why: RunError) {
    if job.attempt().statuses.leave() {
        job.events.send(Event::Abort(why));
    }
}

/// Carries out whatever is new in another worker's orders.
pub fn adopt(job: &Job, orders: &OrderSet) {
    if job.orders.adopt_active(orders.active) {
        alert_spouts(job);
        pass_on_orders(job);
    }
    for (component, &order) in orders.executors.iter().enumerate() {
        let mut executors = job.executors.lock();
        if order > job.orders.executors(component)
            && !is_ending(job)
            && let Err(error) = replace_executors(job, &mut executors, component, order)
        {
            tracing::error!(topology = job.layout.name, "{}", ControlError::from(error));
        }
    }
    if let Some(drain) = orders.kill_at {
        set_kill_deadline(job, Duration::from_nanos(drain));
    }
}

/// Blocks until every spout has been told of the last `set_active`, or of a later one.
pub fn await_spouts(job: &Job) -> Result<(), ControlError> {
    let version = job.orders.spout_version();
    await_tasks(job, |task| task.spout.as_ref().is_none_or(|spout| spout.obeyed() >= version))
}

/// Blocks until a component's tasks have reached its present executors, or later ones.
pub fn await_moves(job: &Job, component: usize) -> Result<(), ControlError> {
    let generation = job.executors.lock().generation(component);
    let has_moved = |task: &TaskShared| {
        job.layout.placement(task.id).component != component
            || task.executor().generation >= generation
    };
    await_tasks(job, has_moved)?;
    if is_ending(job) && !job.attempt().tasks.all_local().all(has_moved) {
        return Err(ControlError::Ended(job.layout.name.clone()));
    }
    Ok(())
}

/// `is_done` must stay true of a task whatever is ordered next, since other threads may steer too.
///
/// A worker that is out of reach is not waited for. It gets the orders when it returns.
fn await_tasks(job: &Job, is_done: impl Fn(&TaskShared) -> bool) -> Result<(), ControlError> {
    // A task that steers its own topology would be waiting for itself.
    if is_inside_run() {
        return Ok(());
    }
    let (attempt, version) = (&job.attempt(), job.orders.version());
    let delay = || {
        if attempt.phase() == Phase::Exiting {
            return None;
        }
        if let Some(task) = attempt.tasks.all_local().find(|task| !is_done(task)) {
            return Some(ControlError::Delayed(task.as_stuck(&job.layout)));
        }
        let (worker, _) = attempt.statuses.peers().into_iter().find(|&(worker, told)| {
            told.is_some_and(|it| it.obeyed < version) && attempt.network.link(worker).is_up()
        })?;
        Some(ControlError::WorkerDelayed(worker))
    };
    let mut error = None;
    job.events.block_until(job.layout.config.settings().message_timeout, || {
        error = delay();
        error.is_none()
    });
    error.map_or(Ok(()), Err)
}

fn replace_executors(
    job: &Job,
    executors: &mut Executors,
    component: usize,
    order: Versioned<usize>,
) -> io::Result<()> {
    // Between two attempts there are none to replace, and the next starts as it is ordered.
    if job.attempt().phase() < Phase::Exiting {
        executors.replace(component, order.value)?;
    }
    job.history.note_rebalance(&job.attempt(), component);
    job.orders.set_executors(component, order);
    pass_on_orders(job);
    Ok(())
}

fn set_kill_deadline(job: &Job, drain: Duration) {
    let deadline = job.attempt().now().saturating_add(nanos(drain));
    if job.orders.kill_at(deadline) {
        alert_spouts(job);
        job.events.send(Event::Kill { deadline });
    }
}

fn alert_spouts(job: &Job) {
    job.attempt().tasks.spouts().for_each(TaskShared::alert);
}

fn pass_on_orders(job: &Job) {
    job.attempt().network.share_status();
    job.events.announce_change();
}

pub fn check_steerable(job: &Job) -> Result<(), ControlError> {
    if job.orders.is_killed() || is_ending(job) {
        return Err(ControlError::Ended(job.layout.name.clone()));
    }
    Ok(())
}

/// Tasks also exit for a rollback, after which the run goes on.
fn is_ending(job: &Job) -> bool {
    let attempt = job.attempt();
    job.history.ended_at().is_some()
        || (attempt.phase() == Phase::Exiting && !attempt.lifecycle.is_abandoned())
}
