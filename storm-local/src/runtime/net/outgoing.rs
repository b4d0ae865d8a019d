//! What a worker sends to its peers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use storm_core::engine::{AckBatch, Backlog, Nanos, Outbox, nanos};
use storm_core::{Fault, TaskId};

use super::incoming::{LinkError, Origin};
use super::link::{Packet, State};
use super::message::{Credit, Message};
use super::mirror::TaskStats;
use crate::runtime::control::attempt::Attempt;
use crate::runtime::control::supervisor::Event;
use crate::runtime::queue::inbox::{Envelope, Marker};

/// How much a connection is given at a time. An ack waits behind no more than this.
const WRITE_BYTES: usize = 128 * 1_024;

/// TaskStats take at most one part in this many of a busy link.
const FIGURES_SHARE: usize = 8;

impl Attempt {
    pub fn send_parcel(&self, worker: usize, to: TaskId, parcel: Envelope) {
        let Envelope { batch, is_feedback, is_late, .. } = parcel;
        let bytes = Arc::new(batch.write(Message::Batch { to, is_late }.encode()));
        let station = self.station(to);
        // Counted under the lock, so that a replacement of the peer undoes both or neither.
        self.peers.links[worker].update(|state| {
            if station.inbox.lend(batch.remaining()) == 0 {
                station.last_credit.store(self.now(), Relaxed);
            }
            state
                .session
                .data
                .push_back(Packet { bytes, batch: Some((batch.backlog(), is_feedback)) });
        });
    }

    pub fn send_marker(&self, worker: usize, to: TaskId, marker: Marker) {
        let packet = Message::Marker { to, marker }.encode().into();
        self.peers.links[worker].update(|state| state.session.data.push_back(packet));
    }

    pub fn send_mail(&self, worker: usize, ledger: usize, mut mail: AckBatch) {
        let watchers: Vec<_> =
            mail.watchers().filter_map(|(root, watcher)| Some((root, watcher.take()?))).collect();
        let packet = Message::AckBatch { ledger, mail }.encode().into();
        self.peers.links[worker].update(|State { session, .. }| {
            for (root, watcher) in watchers {
                session.watchers.entry(root).or_default().push(Arc::downgrade(&watcher));
            }
            session.urgent.push_back(packet);
        });
    }

    pub fn send_credit(&self, origin: Origin, task: TaskId, tuples: usize) {
        let station = self.station(task);
        let capacity = station.inbox.capacity();
        let window = (capacity.window / station.remote_senders.max(1)).max(capacity.window.min(2));
        self.send_to(origin, |state| {
            let credit = state.session.credits.entry(task).or_default();
            *credit = Credit { tuples: credit.tuples + tuples, window, cost: capacity.cost };
        });
    }

    /// Answers a worker, unless it has been replaced since.
    pub(super) fn send_to(&self, origin: Origin, send: impl FnOnce(&mut State)) {
        self.peers.links[origin.worker].update(|state| {
            if state.peer == Some(origin.incarnation) {
                send(state);
            }
        });
    }

    /// Waits for messages to write to a connection.
    pub async fn next_messages(&self, to: Origin) -> Result<Vec<Arc<Vec<u8>>>, LinkError> {
        let link = &self.peers.links[to.worker];
        loop {
            // What its tasks do on their way out is of no concern to a run that goes on without them.
            if self.has_left.load(Relaxed) {
                return std::future::pending().await;
            }
            let (wants_mirrors, wants_bulletin) = {
                let session = &link.state.lock().session;
                (session.wants_figures(), session.is_bulletin_due)
            };
            if wants_mirrors || wants_bulletin {
                self.write_reports(to, wants_mirrors, wants_bulletin)?;
            }
            let messages = self.with_session(to, |State { session, .. }| {
                if !session.credits.is_empty() {
                    let credits = std::mem::take(&mut session.credits).into_iter().collect();
                    session.urgent.push_back(Message::Credits(credits).encode().into());
                }
                session.write(WRITE_BYTES)
            })?;
            if !messages.is_empty() {
                return Ok(messages);
            }
            link.news.notified().await;
        }
    }

    /// TaskStats go first, since those of a bulletin which says that the worker has ended are final.
    fn write_reports(
        &self,
        to: Origin,
        wants_mirrors: bool,
        wants_bulletin: bool,
    ) -> Result<(), LinkError> {
        self.with_session(to, |State { session, .. }| {
            session.is_bulletin_due &= !wants_bulletin;
            session.are_mirrors_due &= !wants_mirrors;
        })?;
        let bulletin = wants_bulletin.then(|| Box::new(self.bulletin()));
        let is_final = bulletin.as_ref().is_some_and(|bulletin| bulletin.progress.has_ended);
        let now = self.history.ended_at().unwrap_or_else(|| self.now());
        let stations = self.local_stations().filter(|_| wants_mirrors || is_final);
        let figures = stations
            .map(|station| Message::TaskStats(station.id, Box::new(TaskStats::of(station, now))));
        let messages = figures.chain(bulletin.map(Message::WorkerStatus));
        let packets: Vec<Packet> = messages.map(|message| message.encode().into()).collect();
        self.with_session(to, |state| {
            if wants_mirrors {
                state.session.figures_debt =
                    FIGURES_SHARE * packets.iter().map(|it| it.bytes.len()).sum::<usize>();
            }
            state.session.urgent.extend(packets);
            state.session.has_been_told_of_end |= is_final;
        })
    }

    /// A connection to the peer has been made, and it has `received` messages so far.
    pub fn resume(&self, to: Origin, received: u64) -> Result<(), LinkError> {
        self.confirm(to, received)?;
        self.with_session(to, |state| state.session.rewind())?;
        self.set_up(to.worker, true);
        Ok(())
    }

    pub fn confirm(&self, to: Origin, received: u64) -> Result<(), LinkError> {
        let (is_possible, is_awaited) = self.with_session(to, |State { session, .. }| {
            (session.confirm(received), session.has_been_told_of_end)
        })?;
        if is_awaited {
            self.tell(Event::Changed);
        }
        if is_possible { Ok(()) } else { Err(LinkError::Malformed) }
    }

    pub fn set_up(&self, worker: usize, is_up: bool) {
        let mut state = self.peers.links[worker].state.lock();
        if std::mem::replace(&mut state.is_up, is_up) != is_up
            && (!is_up || state.changed_at.is_some())
        {
            state.changed_at = Some(self.now());
        }
        drop(state);
        self.announce();
    }

    fn with_session<R>(
        &self,
        to: Origin,
        act: impl FnOnce(&mut State) -> R,
    ) -> Result<R, LinkError> {
        let mut state = self.peers.links[to.worker].state.lock();
        let is_current = state.peer == Some(to.incarnation);
        if is_current { Ok(act(&mut state)) } else { Err(LinkError::Replaced) }
    }

    pub fn share_figures(&self) {
        for (_, link) in self.peers.others() {
            link.update(|state| state.session.are_mirrors_due = true);
        }
    }

    /// Tuples on a link that moves are only waiting their turn.
    pub fn keep_links_alive(&self, outbox: &mut Outbox) {
        for (_, link) in self.peers.others() {
            let State { is_up, session, .. } = &mut *link.state.lock();
            let batches = session.batches().filter(|_| *is_up);
            outbox.keep_alive(batches.flat_map(|(backlog, _)| Backlog::roots(backlog)));
            session.watchers.retain(|_, watchers| {
                watchers.retain(|watcher| watcher.strong_count() > 0);
                !watchers.is_empty()
            });
        }
    }

    pub fn is_reachable(&self, task: TaskId) -> bool {
        let worker = self.peers.host_of(&self.layout, task);
        worker.is_none_or(|worker| self.peers.links[worker].state.lock().is_up)
    }

    pub fn has_feedback_in_transit(&self) -> bool {
        let mut links = self.peers.others();
        links.any(|(_, link)| link.state.lock().session.batches().any(|&(_, feedback)| feedback))
    }

    /// A peer whose link is down, or was within a message timeout or two.
    pub fn outage(&self, spout: TaskId) -> Option<Fault> {
        let memory = nanos(self.layout.message_timeout(spout)).saturating_mul(2);
        let is_recent = |at: Nanos| self.now().saturating_sub(at) < memory;
        let (worker, _) = self.peers.others().find(|(_, link)| {
            let state = link.state.lock();
            !state.is_up || state.changed_at.is_some_and(is_recent)
        })?;
        Some(Fault::transient(format_args!("worker {worker} has been out of reach")))
    }
}
