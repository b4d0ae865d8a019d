//! What a worker does with its peers' messages, and when one of them is replaced.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Weak};

use serde::{Deserialize, Serialize};
use storm_core::engine::{Batch, Outbox, Root, Watcher};
use storm_core::{Fault, TaskId};

use super::link::Session;
use super::message::Message;
use crate::runtime::control::attempt::Attempt;
use crate::runtime::queue::inbox::{Envelope, Item};
use crate::runtime::task::shared::TaskShared;

/// One life of a worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incarnation {
    /// When it began, by its own machine's clock.
    pub born: u64,
    /// Random.
    pub id: u64,
}

/// A peer, in one of its lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Its number.
    pub worker: usize,
    /// Which life.
    pub incarnation: Incarnation,
}

/// Why a connection cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// The peer is fenced off.
    #[error("a newer process has taken that worker's place")]
    Replaced,
    /// The message had no effect.
    #[error("it sent a malformed message")]
    Malformed,
}

impl Attempt {
    /// Recognises a peer, and returns how many of its messages have been applied.
    ///
    /// An incarnation that is new to this worker replaces the last. Clocks only settle a contest
    /// between two that are both alive, so a wrong one cannot lock a worker out.
    pub fn meet(&self, peer: Origin) -> Result<u64, LinkError> {
        let link = self.peers.others().find(|&(worker, _)| worker == peer.worker);
        let (_, link) = link.ok_or(LinkError::Malformed)?;
        let (mut received, mut state) = (link.received.lock(), link.state.lock());
        let is_outranked = |known: Incarnation| state.is_up && known.born > peer.incarnation.born;
        if state.peer == Some(peer.incarnation) {
            return Ok(*received);
        } else if state.fenced.contains(&peer.incarnation) || state.peer.is_some_and(is_outranked) {
            return Err(LinkError::Replaced);
        }
        *received = 0;
        if let Some(former) = state.peer.replace(peer.incarnation) {
            state.fenced.push(former);
            (state.is_up, state.changed_at) = (false, Some(self.now()));
            let session = std::mem::take(&mut state.session);
            self.stations_of(peer.worker).for_each(|station| station.inbox.forgive());
            drop(state);
            self.write_off(peer.worker, &session);
        } else {
            drop(state);
        }
        self.share_bulletin();
        Ok(0)
    }

    fn write_off(&self, worker: usize, session: &Session) {
        if self.has_begun() || session.progress.is_some_and(|it| it.has_started) {
            tracing::warn!(topology = self.layout.name, worker, "a worker has been restarted");
            self.peers.lost.lock().insert(worker);
        }
        for station in self.stations_of(worker) {
            station.mirror.lock().carry_over();
            station.inbox.done(None, 0, None);
        }
        // The trees of the tuples that it did have are left to time out.
        let mut outbox = Outbox::default();
        let outage = Fault::transient(format_args!("worker {worker} was restarted"));
        outbox.write_off(session.batches().flat_map(|(backlog, _)| backlog.roots()), &outage);
        outbox.drain(self.now(), |ledger, mail| self.post(ledger, mail));
        let watchers = session.watchers.values().flatten();
        watchers.filter_map(Weak::upgrade).for_each(|watcher| watcher.died());
        self.peers.replacements.fetch_add(1, SeqCst);
        self.announce();
    }

    /// Applies the peer's message of this number, unless an earlier connection has brought it.
    pub fn receive(
        self: &Arc<Self>,
        from: Origin,
        number: u64,
        bytes: &[u8],
    ) -> Result<(), LinkError> {
        let link = &self.peers.links[from.worker];
        let mut received = link.received.lock();
        if link.state.lock().peer != Some(from.incarnation) {
            return Err(LinkError::Replaced);
        } else if number >= *received {
            self.apply(from, bytes).ok_or(LinkError::Malformed)?;
            *received += 1;
        }
        Ok(())
    }

    fn apply(self: &Arc<Self>, from: Origin, bytes: &[u8]) -> Option<()> {
        let (message, rest) = postcard::take_from_bytes(bytes).ok()?;
        let ours = |task| self.station_in(self.peers.me?, task);
        let theirs = |task| self.station_in(from.worker, task);
        match message {
            Message::Batch { to, is_late } => {
                let (station, batch) = (ours(to)?, Batch::read(rest, &self.layout, to)?);
                let is_feedback = self.layout.graph.edges[batch.edge].feedback;
                let parcel = Envelope { batch, is_feedback, is_late, origin: Some(from) };
                station.inbox.push(Item::Envelope(parcel));
                station.signal.notify();
            }
            _ if !rest.is_empty() => return None,
            Message::Marker { to, marker } => ours(to).filter(|bolt| !bolt.is_spout)?.mark(marker),
            Message::AckBatch { ledger, mut mail } => {
                ours(self.layout.ledgers.get(ledger).filter(|_| mail.is_plausible())?.0)?;
                for (root, watcher) in mail.watchers() {
                    *watcher =
                        Some(Arc::new(RemoteWatcher { run: Arc::downgrade(self), from, root }));
                }
                mail.posted = self.now();
                self.post(ledger, mail);
            }
            Message::Died(root) => {
                let watchers =
                    self.peers.links[from.worker].state.lock().session.watchers.remove(&root);
                watchers
                    .iter()
                    .flatten()
                    .filter_map(Weak::upgrade)
                    .for_each(|watcher| watcher.died());
            }
            Message::Credits(credits) => {
                let owed = |task| theirs(task).map(|station| station.inbox.capacity().queued);
                let is_sorted = credits.is_sorted_by(|a, b| a.0 < b.0);
                let is_due = credits
                    .iter()
                    .all(|(task, it)| owed(*task) >= Some(it.tuples) && it.window > 0);
                (is_sorted && is_due).then_some(())?;
                for (task, credit) in credits {
                    let station = self.station(task);
                    station.last_credit.store(self.now(), Relaxed);
                    station.inbox.set_pace(credit.window, credit.cost);
                    station.inbox.done(None, credit.tuples, None);
                }
            }
            Message::TaskStats(task, figures) => {
                theirs(task)?.mirror.lock().update(*figures, self.now())
            }
            Message::WorkerStatus(bulletin) => self.read_bulletin(from.worker, *bulletin)?,
            Message::AskSample { task, restart } => self.answer_sample(from, ours(task)?, restart),
            Message::Sample(task, tuples) => *theirs(task)?.record.sampler.taken.lock() = tuples,
        }
        Some(())
    }

    fn station_in(&self, worker: usize, task: TaskId) -> Option<&TaskShared> {
        let station = self.stations().nth((task.number() as usize).checked_sub(1)?)?;
        (self.layout.placement(task).worker == worker).then_some(station)
    }

    pub(super) fn stations_of(&self, worker: usize) -> impl Iterator<Item = &TaskShared> {
        self.stations().filter(move |station| self.layout.placement(station.id).worker == worker)
    }
}

/// Stands in for a bolt of another worker that wants to know when a tree fails.
struct RemoteWatcher {
    run: Weak<Attempt>,
    from: Origin,
    root: Root,
}

impl Watcher for RemoteWatcher {
    fn died(&self) {
        if let Some(run) = self.run.upgrade() {
            let packet = Message::Died(self.root).encode().into();
            run.send_to(self.from, |state| state.session.urgent.push_back(packet));
        }
    }
}
