//! The messages for one peer, kept until it confirms that it has them.

use std::collections::VecDeque;
use std::sync::Arc;

use storm_core::TaskId;
use storm_core::engine::Backlog;

use super::message::Message;
use crate::runtime::queue::volume::Volume;

/// An encoded message.
pub struct Packet {
    pub bytes: Arc<Vec<u8>>,
    /// Batches and markers keep their order. All else passes them.
    is_data: bool,
    pub batch: Option<SentBatch>,
}

#[derive(Clone)]
pub struct SentBatch {
    pub to: TaskId,
    pub volume: Volume,
    pub backlog: Backlog,
    pub is_feedback: bool,
}

impl Packet {
    pub fn new(message: &Message) -> Self {
        let is_data = matches!(message, Message::Batch { .. } | Message::Marker { .. });
        Self { bytes: Arc::new(message.encode()), is_data, batch: None }
    }
}

#[derive(Default)]
pub struct SendQueue {
    urgent: VecDeque<Packet>,
    /// Credit bounds these, except on feedback edges.
    data: VecDeque<Packet>,
    /// Numbered on from `confirmed`. The current connection has had the first `written` of them.
    unconfirmed: VecDeque<Packet>,
    written: usize,
    confirmed: u64,
}

impl SendQueue {
    pub fn push(&mut self, packet: Packet) {
        if packet.is_data { self.data.push_back(packet) } else { self.urgent.push_back(packet) }
    }

    /// Drops the batches and markers that no connection has had.
    pub fn drop_data(&mut self) {
        self.data.clear();
    }

    /// The next message for the connection.
    pub fn write(&mut self) -> Option<Arc<Vec<u8>>> {
        if self.written == self.unconfirmed.len() {
            let next = self.urgent.pop_front().or_else(|| self.data.pop_front())?;
            self.unconfirmed.push_back(next);
        }
        self.written += 1;
        Some(self.unconfirmed[self.written - 1].bytes.clone())
    }

    /// The peer has this many messages. Returns `false` if it cannot have.
    pub fn confirm(&mut self, received: u64) -> bool {
        let Some(newly) = self.newly_confirmed(received) else { return false };
        // A former connection may have brought some that this one has yet to. It must still write
        // them, since a message's number is its position.
        let newly = newly.min(self.written);
        self.unconfirmed.drain(..newly);
        self.written -= newly;
        self.confirmed += newly as u64;
        true
    }

    /// Starts a new connection after the first `received` messages. Returns `false` if the peer
    /// cannot have that many.
    pub fn resume(&mut self, received: u64) -> bool {
        let Some(newly) = self.newly_confirmed(received) else { return false };
        self.unconfirmed.drain(..newly);
        (self.written, self.confirmed) = (0, received);
        true
    }

    fn newly_confirmed(&self, received: u64) -> Option<usize> {
        let newly = usize::try_from(received.checked_sub(self.confirmed)?).ok()?;
        (newly <= self.unconfirmed.len()).then_some(newly)
    }

    /// The batches that the peer may not have.
    pub fn batches(&self) -> impl Iterator<Item = &SentBatch> {
        self.unconfirmed.iter().chain(&self.data).filter_map(|packet| packet.batch.as_ref())
    }

    /// Whether nothing is on its way, and no data waits to be.
    pub fn is_idle(&self) -> bool {
        self.unconfirmed.is_empty() && self.data.is_empty()
    }

    /// Whether the peer has all that was for it, other than data that is yet to be written.
    pub fn is_delivered(&self) -> bool {
        self.unconfirmed.is_empty() && self.urgent.is_empty()
    }
}
