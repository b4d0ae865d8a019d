//! The protocol with one peer, as a state machine with no lock, clock or waker.
//!
//! Its owner calls it in this order:
//!
//! 1. [`meet`](Session::meet), whenever a connection in either direction says who the peer is.
//! 2. For a connection from the peer, [`handle`](Session::handle) with each message. The effects must
//!    be applied in that order.
//! 3. For a connection to the peer, [`resume`](Session::resume). Then, until it breaks,
//!    [`poll_reports`](Session::poll_reports) and [`poll_transmit`](Session::poll_transmit) after
//!    every change, and [`confirm`](Session::confirm) with each count that comes back.
//! 4. [`disconnect`](Session::disconnect) when that connection has broken.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use storm_core::TaskId;
use storm_core::engine::{Nanos, Root, Watcher};

use super::effect::{Effect, Loss};
use super::exposure::Exposure;
use super::message::{Credit, Message};
use super::send_queue::{Packet, SendQueue, SentBatch};
use crate::runtime::peer::{Incarnation, LinkError};

/// How much a connection is given at a time. An ack waits behind no more than this.
const TRANSMIT_BYTES: usize = 128 * 1_024;
/// Stats pass the data, so on a busy link they are held to one part in this many.
const STATS_SHARE: usize = 8;

#[derive(Default)]
pub struct Session {
    peer: Option<Incarnation>,
    /// Whether there is a connection to the peer.
    is_up: bool,
    /// A peer that says nothing for longer is out of reach, though its connection has yet to break.
    longest_silence: Nanos,
    last_heard: Nanos,
    /// The last time that it was known to be out of reach.
    last_outage: Option<Nanos>,
    /// The attempt that this worker is in.
    attempt: u64,
    state: PeerState,
}

/// All that ends with the peer's incarnation.
#[derive(Default)]
struct PeerState {
    /// How many of its messages have been handled.
    received: u64,
    /// The attempt that its latest messages belong to.
    attempt: u64,
    outgoing: SendQueue,
    exposure: Exposure,
    /// Credits and reports are encoded only when they can be sent, so they never pile up.
    credits_due: BTreeMap<TaskId, Credit>,
    reports_due: Reports,
    is_heartbeat_due: bool,
    /// How many bytes must be sent before stats may go again on a busy link.
    stats_debt: usize,
    has_been_told_of_end: bool,
    /// Who here waits to hear that one of its trees has failed.
    watchers: HashMap<Root, Vec<Weak<dyn Watcher>>>,
}

/// What a worker tells its peers about itself.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Reports {
    pub status: bool,
    pub stats: bool,
}

impl Session {
    pub fn new(longest_silence: Nanos) -> Self {
        Self { longest_silence, ..Self::default() }
    }

    /// Recognises the peer. A newer incarnation replaces the last, and an older one is refused.
    pub fn meet(&mut self, peer: Incarnation, now: Nanos) -> Result<Option<Effect>, LinkError> {
        match self.peer.cmp(&Some(peer)) {
            Ordering::Equal => return Ok(None),
            Ordering::Greater => return Err(LinkError::Replaced),
            Ordering::Less => {}
        }
        let effect = self.peer.replace(peer).map(|_former| {
            (self.is_up, self.last_outage) = (false, Some(now));
            Effect::WriteOff(std::mem::take(&mut self.state).into_loss())
        });
        self.last_heard = now;
        // With the stats, a peer that has come late knows what was done before its time.
        self.state.reports_due = Reports { status: true, stats: true };
        Ok(effect)
    }

    /// Fails unless this is the peer's current incarnation.
    pub fn check(&self, peer: Incarnation) -> Result<(), LinkError> {
        if self.peer == Some(peer) { Ok(()) } else { Err(LinkError::Replaced) }
    }

    pub fn received(&self) -> u64 {
        self.state.received
    }

    /// Takes the peer's message of this number, unless an earlier connection has brought it.
    pub fn handle(
        &mut self,
        number: u64,
        message: Message,
        now: Nanos,
    ) -> Result<Option<Effect>, LinkError> {
        if number < self.state.received {
            return Ok(None);
        } else if number > self.state.received {
            return Err(LinkError::Malformed);
        }
        let effect = self.state.effect_of(message, self.attempt, now)?;
        self.state.received += 1;
        if self.is_silent(now) {
            self.last_outage = Some(now);
        }
        self.last_heard = now;
        Ok(effect)
    }

    /// This worker has rolled back, and the tasks of its last attempt have ended. What they sent is
    /// dropped, and so is what the peer's send until it has done the same.
    pub fn begin_attempt(&mut self, attempt: u64) {
        let state = &mut self.state;
        (self.attempt, state.exposure, state.credits_due) =
            (attempt, <_>::default(), <_>::default());
        state.outgoing.drop_data();
        state.outgoing.push(Packet::new(&Message::Attempt(attempt)));
    }

    pub fn send(&mut self, packet: Packet) {
        if let Some(batch) = &packet.batch {
            self.state.exposure.add(batch.clone());
        }
        self.state.outgoing.push(packet);
    }

    /// Adds to the credit that the peer has yet to be sent for one of this worker's tasks.
    pub fn credit(&mut self, task: TaskId, mut credit: Credit) {
        let due = self.state.credits_due.entry(task).or_default();
        credit.volume += due.volume;
        *due = credit;
    }

    /// Notes who is to be told if one of the peer's trees fails.
    pub fn watch(&mut self, root: Root, watcher: Weak<dyn Watcher>) {
        self.state.watchers.entry(root).or_default().push(watcher);
    }

    pub fn forget_dropped_watchers(&mut self) {
        self.state.watchers.retain(|_, watchers| {
            watchers.retain(|watcher| watcher.strong_count() > 0);
            !watchers.is_empty()
        });
    }

    /// These reports have changed, so the peer should have them again.
    pub fn invalidate(&mut self, reports: Reports) {
        self.state.reports_due.status |= reports.status;
        self.state.reports_due.stats |= reports.stats;
    }

    /// Has the peer hear from this worker, even if there is nothing to say.
    pub fn request_heartbeat(&mut self) {
        self.state.is_heartbeat_due = !self.state.has_been_told_of_end;
    }

    /// The reports to make now, for [`send_reports`](Self::send_reports).
    pub fn poll_reports(&mut self) -> Option<Reports> {
        let PeerState { reports_due: due, outgoing, stats_debt, .. } = &mut self.state;
        let has_room_for_stats = outgoing.is_idle() || *stats_debt == 0;
        let reports = Reports { status: due.status, stats: due.stats && has_room_for_stats };
        *due = Reports { status: false, stats: due.stats && !has_room_for_stats };
        (reports != Reports::default()).then_some(reports)
    }

    /// `is_final` if they say that this worker has ended.
    pub fn send_reports(&mut self, reports: Reports, packets: Vec<Packet>, is_final: bool) {
        if reports.stats {
            let bytes: usize = packets.iter().map(|packet| packet.bytes.len()).sum();
            self.state.stats_debt = STATS_SHARE * bytes;
        }
        packets.into_iter().for_each(|packet| self.send(packet));
        self.state.has_been_told_of_end |= is_final;
    }

    /// The next messages for the connection, if there are any.
    pub fn poll_transmit(&mut self) -> Vec<Arc<Vec<u8>>> {
        let state = &mut self.state;
        if !state.credits_due.is_empty() {
            let credits = std::mem::take(&mut state.credits_due).into_iter().collect();
            state.outgoing.push(Packet::new(&Message::Credits(credits)));
        }
        if std::mem::take(&mut state.is_heartbeat_due) && state.outgoing.is_idle() {
            state.outgoing.push(Packet::new(&Message::Heartbeat));
        }
        let (mut messages, mut bytes) = (Vec::new(), 0);
        while bytes < TRANSMIT_BYTES
            && let Some(message) = state.outgoing.write()
        {
            bytes += message.len();
            messages.push(message);
        }
        state.stats_debt = state.stats_debt.saturating_sub(bytes);
        messages
    }

    /// A connection to the peer has been made, and it has `received` messages so far.
    pub fn resume(&mut self, received: u64, now: Nanos) -> Result<(), LinkError> {
        if !self.state.outgoing.resume(received) {
            return Err(LinkError::Malformed);
        }
        // The first connection does not end an outage.
        if !self.is_up && self.last_outage.is_some() {
            self.last_outage = Some(now);
        }
        self.is_up = true;
        Ok(())
    }

    pub fn confirm(&mut self, received: u64) -> Result<(), LinkError> {
        if self.state.outgoing.confirm(received) { Ok(()) } else { Err(LinkError::Malformed) }
    }

    pub fn disconnect(&mut self, now: Nanos) {
        if self.is_up {
            (self.is_up, self.last_outage) = (false, Some(now));
        }
    }

    pub fn is_up(&self) -> bool {
        self.is_up
    }

    /// Whether the peer is out of reach, or has been at any time in the last `span`.
    pub fn has_had_outage(&self, span: Nanos, now: Nanos) -> bool {
        let is_recent = |at: Nanos| now.saturating_sub(at) < span;
        !self.is_up || self.is_silent(now) || self.last_outage.is_some_and(is_recent)
    }

    fn is_silent(&self, now: Nanos) -> bool {
        now.saturating_sub(self.last_heard) > self.longest_silence
    }

    /// The batches that the peer may not have.
    pub fn batches_in_transit(&self) -> impl Iterator<Item = &SentBatch> {
        self.state.outgoing.batches()
    }

    pub fn has_been_told_of_end(&self) -> bool {
        self.state.has_been_told_of_end
    }

    /// Whether the peer is known to have heard that this worker has ended.
    pub fn knows_of_end(&self) -> bool {
        let state = &self.state;
        state.has_been_told_of_end && !state.reports_due.status && state.outgoing.is_delivered()
    }
}

impl PeerState {
    fn effect_of(
        &mut self,
        message: Message,
        attempt: u64,
        now: Nanos,
    ) -> Result<Option<Effect>, LinkError> {
        Ok(Some(match message {
            Message::Batch { .. }
            | Message::Marker { .. }
            | Message::Acks { .. }
            | Message::Credits(_)
                if self.attempt != attempt =>
            {
                return Ok(None);
            }
            Message::Attempt(attempt) => {
                self.attempt = attempt;
                return Ok(None);
            }
            Message::Batch { to, is_late, batch } => {
                Effect::QueueBatch { to, batch: batch.ok_or(LinkError::Malformed)?, is_late }
            }
            Message::Marker { to, marker, from } => Effect::QueueMarker { to, marker, from },
            Message::Acks { ledger, mut acks } => {
                self.exposure.note_holds(&acks);
                acks.posted = now;
                Effect::PostAcks { ledger, acks }
            }
            Message::TreeFailed(root) => {
                Effect::TellWatchers(self.watchers.remove(&root).unwrap_or_default())
            }
            Message::Credits(credits) => {
                self.exposure.credit(&credits)?;
                Effect::GrantCredits(credits)
            }
            Message::Stats(task, stats) => Effect::UpdateStats(task, stats),
            Message::Status(status) => Effect::AdoptStatus(status),
            Message::AskSample { task, restart } => Effect::AnswerSample { task, restart },
            Message::Sample(task, tuples) => Effect::StoreSample(task, tuples),
            Message::AskState { ticket, task, state, key } => {
                Effect::AnswerLookup { ticket, task, state, key }
            }
            Message::State(ticket, answer) => Effect::EndLookup(ticket, answer),
            Message::Heartbeat => return Ok(None),
        }))
    }

    fn into_loss(self) -> Loss {
        Loss {
            uncredited: self.exposure.uncredited(),
            trees: self.exposure.trees(),
            watchers: self.watchers.into_values().flatten().collect(),
        }
    }
}
