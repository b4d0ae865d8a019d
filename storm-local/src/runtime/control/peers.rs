//! Joins the protocol to the job: applies the effects of peers' messages, and reports to them.

use std::sync::Weak;

use storm_core::Fault;
use storm_core::engine::{Outbox, Watcher};

use super::job::Job;
use super::{sample, steering};
use crate::runtime::events::Event;
use crate::runtime::net::effect::{Effect, Loss};
use crate::runtime::net::message::Message;
use crate::runtime::net::session::Reports;
use crate::runtime::net::status::WorkerStatus;
use crate::runtime::peer::{LinkError, PeerId};
use crate::runtime::queue::inbox::{Envelope, Item};
use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::questions::Question;
use crate::runtime::task::tasks::TaskEntry;

pub fn apply(job: &Job, peer: PeerId, effect: Effect) {
    let attempt = &*job.attempt();
    let (tasks, link) = (&attempt.tasks, attempt.network.link(peer.worker));
    match effect {
        Effect::QueueBatch { to, batch, is_late } => {
            let is_feedback = job.layout.graph.edges[batch.edge()].feedback;
            let envelope = Envelope { batch, is_feedback, is_late, origin: Some(peer) };
            tasks.local(to).push(Item::Envelope(envelope));
        }
        Effect::QueueMarker { to, marker, from } => tasks.local(to).push_marker(marker, from),
        Effect::PostAcks { ledger, mut acks } => {
            for (root, watcher) in acks.watchers() {
                *watcher = Some(link.remote_watcher(peer.incarnation, root));
            }
            attempt.post_acks(ledger, acks);
        }
        Effect::TellWatchers(watchers) => tell_of_failure(&watchers),
        Effect::GrantCredits(credits) => {
            for (task, credit) in credits {
                tasks.remote(task).grant(credit, attempt.now());
            }
        }
        Effect::UpdateStats(task, stats) => tasks.remote(task).update_stats(*stats, attempt.now()),
        Effect::AdoptStatus(status) => adopt_status(job, peer.worker, *status),
        Effect::AnswerSample { task, restart } => {
            link.reply(peer.incarnation, &sample::answer(tasks.local(task), restart));
        }
        Effect::StoreSample(task, tuples) => *tasks.remote(task).sample.lock() = tuples,
        Effect::AnswerLookup { ticket, task, state, key } => {
            let link = link.clone();
            let reply = move |answer| link.reply(peer.incarnation, &Message::State(ticket, answer));
            tasks.local(task).ask(Question { state, key, reply: Box::new(reply) });
        }
        Effect::EndLookup(ticket, answer) => job.askers.deliver(ticket, answer),
        Effect::WriteOff(loss) => write_off(attempt, peer.worker, loss),
    }
}

/// The peer has this many of this worker's messages.
pub fn confirm(job: &Job, peer: PeerId, received: u64) -> Result<(), LinkError> {
    let is_awaited = job.attempt().network.checked_link(peer.worker)?.confirm(peer, received)?;
    if is_awaited {
        job.events.send(Event::Changed);
    }
    Ok(())
}

/// A status which says that the worker has ended always comes after its final stats.
pub fn report(job: &Job, due: Reports) -> Vec<Message> {
    let attempt = job.attempt();
    let status = due.status.then(|| own_status(&attempt));
    let is_final = status.as_ref().is_some_and(|status| status.progress.has_ended);
    let mut messages = Vec::new();
    if due.stats || is_final {
        let now = job.history.ended_at().unwrap_or_else(|| attempt.now());
        let tasks = attempt.tasks.all_local();
        messages.extend(tasks.map(|task| Message::Stats(task.id, Box::new(task.stats(now)))));
    }
    messages.extend(status.map(|status| Message::Status(Box::new(status))));
    messages
}

fn own_status(attempt: &Attempt) -> WorkerStatus {
    // Read first, since the rest must be at least as new.
    let progress = attempt.statuses.own();
    let mut orders = attempt.orders.snapshot();
    orders.kill_at = orders.kill_at.map(|at| at.saturating_sub(attempt.now()));
    WorkerStatus {
        progress,
        orders,
        lost: attempt.statuses.lost(),
        untracked_edges: attempt.untracked_edges.to_vec(),
        error: attempt.statuses.error(),
        checkpoints: attempt.board.read().own().clone(),
    }
}

fn adopt_status(job: &Job, worker: usize, status: WorkerStatus) {
    let (statuses, board) = (job.attempt().statuses.clone(), job.attempt().board.clone());
    let change = board.update(worker, |entry| *entry = status.checkpoints);
    // Read after the board, so that the tasks of a new attempt either see the change or hear of it.
    let attempt = job.attempt();
    attempt.barriers.announce(change, &attempt.tasks);
    statuses.add_lost(status.lost);
    status.untracked_edges.into_iter().for_each(|edge| attempt.untracked_edges.insert(edge));
    steering::adopt(job, &status.orders);
    if let Some(error) = status.error
        && statuses.set_error(&error)
    {
        job.events.send(Event::Abort(error));
    }
    // Last, since the supervisor may end the run on seeing it.
    statuses.set_peer(worker, status.progress);
    job.events.announce_change();
}

fn write_off(attempt: &Attempt, worker: usize, loss: Loss) {
    if attempt.statuses.replace_peer(worker, attempt.lifecycle.has_begun()) {
        tracing::warn!(topology = attempt.layout.name, worker, "a worker has been restarted");
    }
    if attempt.is_stateful() {
        attempt.barriers.spoil();
        attempt.board.write_off(worker);
        attempt.network.share_status();
    }
    let remote = attempt.tasks.all().filter_map(TaskEntry::as_remote);
    for task in remote.filter(|task| attempt.processes.of_task(task.id) == worker) {
        task.carry_over_stats();
    }
    for (task, volume) in loss.uncredited {
        attempt.tasks.remote(task).occupancy.remove(volume);
    }
    let mut outbox = Outbox::default();
    let outage = Fault::transient(format_args!("worker {worker} was restarted"));
    outbox.write_off(loss.trees.into_iter(), &outage);
    outbox.drain(attempt.now(), |ledger, acks| attempt.post_acks(ledger, acks));
    tell_of_failure(&loss.watchers);
    attempt.events.announce_change();
}

fn tell_of_failure(watchers: &[Weak<dyn Watcher>]) {
    watchers.iter().filter_map(Weak::upgrade).for_each(|watcher| watcher.died());
}
