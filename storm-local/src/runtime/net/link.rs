//! The shell around one session: it locks it, reads the clock and wakes the transport.

use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use storm_core::TaskId;
use storm_core::engine::{AckBatch, Layout, Root, Watcher, nanos};
use tokio::sync::Notify;

use super::effect::Effect;
use super::message::{Credit, Message};
use super::send_queue::{Packet, SentBatch};
use super::session::{Reports, Session};
use crate::runtime::clock::Clock;
use crate::runtime::peer::{Incarnation, LinkError, PeerId};
use crate::runtime::queue::inbox::Envelope;
use crate::runtime::queue::volume::Volume;

/// A worker says something on every timeout tick. This many make half a message timeout, so a peer
/// that stops is known to be silent before the trees that it has can expire.
const SILENT_TICKS: u64 = 4;

/// What joins this worker to one other, through all their connections.
pub struct Link {
    layout: Arc<Layout>,
    clock: Clock,
    own_worker: usize,
    peer_worker: usize,
    /// Held while an effect is applied, so that two connections cannot reorder them. It is taken
    /// before `session`, which the effect may need.
    applying: Mutex<()>,
    session: Mutex<Session>,
    /// There may be something to send.
    transport: Notify,
}

/// For the tasks.
impl Link {
    pub fn new(layout: Arc<Layout>, clock: Clock, own_worker: usize, peer_worker: usize) -> Self {
        let session = Mutex::new(Session::new(nanos(layout.timeout_tick) * SILENT_TICKS));
        let (applying, transport) = Default::default();
        Self { layout, clock, own_worker, peer_worker, applying, session, transport }
    }

    pub(super) fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock()
    }

    pub fn is_up(&self) -> bool {
        self.session.lock().is_up()
    }

    pub fn send(&self, message: &Message) {
        let packet = Packet::new(message);
        self.update(|session| session.send(packet));
    }

    pub fn send_batch(&self, to: TaskId, envelope: Envelope) {
        let Envelope { batch, is_feedback, is_late, .. } = envelope;
        let sent =
            SentBatch { to, volume: Volume::of(&batch), backlog: batch.backlog(), is_feedback };
        let mut packet = Packet::new(&Message::Batch { to, is_late, batch: Some(batch) });
        packet.batch = Some(sent);
        self.update(|session| session.send(packet));
    }

    /// Watchers cannot cross, so they wait in the session.
    pub fn send_acks(&self, ledger: usize, mut acks: AckBatch) {
        let watchers: Vec<_> =
            acks.watchers().filter_map(|(root, watcher)| Some((root, watcher.take()?))).collect();
        let packet = Packet::new(&Message::Acks { ledger, acks });
        self.update(|session| {
            for (root, watcher) in watchers {
                session.watch(root, Arc::downgrade(&watcher));
            }
            session.send(packet);
        });
    }

    pub fn send_credit(&self, to: Incarnation, task: TaskId, credit: Credit) {
        self.update_if_current(to, |session| session.credit(task, credit));
    }

    pub fn reply(&self, to: Incarnation, message: &Message) {
        let packet = Packet::new(message);
        self.update_if_current(to, |session| session.send(packet));
    }

    /// Stands in for a bolt of the peer's that wants to know when a tree fails.
    pub fn remote_watcher(self: &Arc<Self>, peer: Incarnation, root: Root) -> Arc<dyn Watcher> {
        Arc::new(RemoteWatcher { link: Arc::downgrade(self), peer, root })
    }

    /// Once this returns, no effect of the last attempt's messages is still being applied.
    pub(super) fn begin_attempt(&self, attempt: u64) {
        let _in_order = self.applying.lock();
        self.update(|session| session.begin_attempt(attempt));
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Session)) {
        change(&mut self.session.lock());
        self.transport.notify_one();
    }

    /// What was meant for a former incarnation is dropped.
    fn update_if_current(&self, peer: Incarnation, change: impl FnOnce(&mut Session)) {
        self.update(|session| {
            if session.check(peer).is_ok() {
                change(session);
            }
        });
    }
}

/// For the transport.
impl Link {
    /// Returns how many of the peer's messages have been applied.
    pub fn meet(&self, peer: PeerId, apply: impl FnMut(Effect)) -> Result<u64, LinkError> {
        let _in_order = self.applying.lock();
        let effect = self.session.lock().meet(peer.incarnation, self.clock.now())?;
        effect.into_iter().for_each(apply);
        self.transport.notify_one();
        Ok(self.session.lock().received())
    }

    pub fn receive(
        &self,
        from: PeerId,
        number: u64,
        bytes: &[u8],
        apply: impl FnMut(Effect),
    ) -> Result<(), LinkError> {
        let message = Message::decode(bytes, &self.layout, self.peer_worker, self.own_worker);
        let message = message.ok_or(LinkError::Malformed)?;
        let _in_order = self.applying.lock();
        let effect = self.session_with(from)?.handle(number, message, self.clock.now())?;
        effect.into_iter().for_each(apply);
        Ok(())
    }

    pub fn resume(&self, to: PeerId, received: u64) -> Result<(), LinkError> {
        self.session_with(to)?.resume(received, self.clock.now())
    }

    /// Returns whether the peer has been sent word of this worker's end, which waits for this.
    pub fn confirm(&self, to: PeerId, received: u64) -> Result<bool, LinkError> {
        let mut session = self.session_with(to)?;
        session.confirm(received)?;
        Ok(session.has_been_told_of_end())
    }

    pub fn disconnect(&self) {
        self.session.lock().disconnect(self.clock.now());
    }

    /// The next messages for the connection. `report` makes the reports that are due.
    pub fn poll_transmit(
        &self,
        to: PeerId,
        report: impl FnOnce(Reports) -> Vec<Message>,
    ) -> Result<Vec<Arc<Vec<u8>>>, LinkError> {
        let due = self.session_with(to)?.poll_reports();
        if let Some(reports) = due {
            let messages = report(reports);
            let is_final =
                matches!(messages.last(), Some(Message::Status(it)) if it.progress.has_ended);
            let packets = messages.iter().map(Packet::new).collect();
            self.session_with(to)?.send_reports(reports, packets, is_final);
        }
        Ok(self.session_with(to)?.poll_transmit())
    }

    /// Waits until [`poll_transmit`](Self::poll_transmit) may have more.
    pub async fn changed(&self) {
        self.transport.notified().await;
    }

    fn session_with(&self, peer: PeerId) -> Result<MutexGuard<'_, Session>, LinkError> {
        let session = self.session.lock();
        session.check(peer.incarnation)?;
        Ok(session)
    }
}

struct RemoteWatcher {
    link: Weak<Link>,
    peer: Incarnation,
    root: Root,
}

impl Watcher for RemoteWatcher {
    fn died(&self) {
        if let Some(link) = self.link.upgrade() {
            link.reply(self.peer, &Message::TreeFailed(self.root));
        }
    }
}
