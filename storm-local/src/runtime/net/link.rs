//! The messages for one other worker, kept until it confirms that it has them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Backlog, Nanos, Root, Watcher};
use tokio::sync::Notify;

use super::incoming::Incarnation;
use super::message::Credit;
use super::status::Progress;

#[derive(Default)]
pub struct Link {
    /// How many of the peer's messages have been applied. It is held while one is, and is taken
    /// before `state`.
    pub received: Mutex<u64>,
    pub state: Mutex<State>,
    /// There may be something to send.
    pub news: Notify,
}

#[derive(Default)]
pub struct State {
    pub peer: Option<Incarnation>,
    /// Its earlier incarnations, which are refused.
    pub fenced: Vec<Incarnation>,
    pub is_up: bool,
    /// When it last went down or came back, once it has been up.
    pub changed_at: Option<Nanos>,
    pub session: Session,
}

/// All that ends with the peer's incarnation.
#[derive(Default)]
pub struct Session {
    /// The peer's, once it has told.
    pub progress: Option<Progress>,
    /// Acks and the like, which pass the data.
    pub urgent: VecDeque<Packet>,
    /// Batches and markers. Credit bounds these, except on feedback edges.
    pub data: VecDeque<Packet>,
    /// These three are written only when they can be sent, so they never pile up.
    pub credits: BTreeMap<TaskId, Credit>,
    pub is_bulletin_due: bool,
    pub are_mirrors_due: bool,
    /// How much must be written before figures may go again on a link that is busy.
    pub figures_debt: usize,
    pub has_been_told_of_end: bool,
    /// Who here waits to hear that one of the peer's trees has failed.
    pub watchers: HashMap<Root, Vec<Weak<dyn Watcher>>>,
    /// Numbered on from `confirmed`. The current connection has had the first `written`.
    sent: VecDeque<Packet>,
    written: usize,
    confirmed: u64,
}

pub struct Packet {
    pub bytes: Arc<Vec<u8>>,
    /// For a batch, its trees, and whether it is on a feedback edge.
    pub batch: Option<(Backlog, bool)>,
}

impl From<Vec<u8>> for Packet {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes: Arc::new(bytes), batch: None }
    }
}

impl Link {
    /// Changes the session, and has the transport look at it.
    pub fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let result = change(&mut self.state.lock());
        self.news.notify_one();
        result
    }
}

impl Session {
    /// The next messages for the connection: at least one if there is any, and about `bytes` in all.
    pub fn write(&mut self, bytes: usize) -> Vec<Arc<Vec<u8>>> {
        let (mut messages, mut total) = (Vec::new(), 0);
        while total < bytes {
            if self.written == self.sent.len() {
                self.sent.extend(self.urgent.pop_front().or_else(|| self.data.pop_front()));
            }
            let Some(packet) = self.sent.get(self.written) else { break };
            total += packet.bytes.len();
            messages.push(packet.bytes.clone());
            self.written += 1;
        }
        self.figures_debt = self.figures_debt.saturating_sub(total);
        messages
    }

    /// The peer has this many messages. Returns `false` if it cannot have.
    pub fn confirm(&mut self, received: u64) -> bool {
        let newly = received.checked_sub(self.confirmed).filter(|&n| n <= self.sent.len() as u64);
        let Some(newly) = newly.map(|newly| newly as usize) else { return false };
        self.sent.drain(..newly);
        (self.written, self.confirmed) = (self.written.saturating_sub(newly), received);
        true
    }

    /// A new connection starts with the first message that is unconfirmed.
    pub fn rewind(&mut self) {
        self.written = 0;
    }

    /// TaskStats pass the data, so on a slow link they must be kept from crowding it out.
    pub fn wants_figures(&self) -> bool {
        let is_idle = self.sent.is_empty() && self.data.is_empty();
        self.are_mirrors_due && (is_idle || self.figures_debt == 0)
    }

    /// The batches that the peer may not have.
    pub fn batches(&self) -> impl Iterator<Item = &(Backlog, bool)> {
        self.sent.iter().chain(&self.data).filter_map(|packet| packet.batch.as_ref())
    }

    /// Whether the peer has all that was for it, other than data that is yet to be sent.
    pub fn is_delivered(&self) -> bool {
        !self.is_bulletin_due && self.urgent.is_empty() && self.sent.is_empty()
    }
}
