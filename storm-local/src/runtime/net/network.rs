//! This worker's links to all the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::MutexGuard;
use storm_core::engine::{Layout, Nanos, Outbox};

use super::link::Link;
use super::session::{Reports, Session};
use crate::runtime::clock::Clock;
use crate::runtime::peer::{LinkError, Processes};

/// A run in one process has one of these too, with no link.
pub struct Network {
    /// By worker.
    links: BTreeMap<usize, Arc<Link>>,
}

impl Network {
    pub fn new(layout: &Arc<Layout>, processes: &Processes, clock: Clock) -> Self {
        let link = |worker| Arc::new(Link::new(layout.clone(), clock, processes.own(), worker));
        Self { links: processes.others().map(|worker| (worker, link(worker))).collect() }
    }

    pub fn link(&self, worker: usize) -> &Arc<Link> {
        &self.links[&worker]
    }

    /// As [`link`](Self::link), for a number that came from outside.
    pub fn checked_link(&self, worker: usize) -> Result<&Arc<Link>, LinkError> {
        self.links.get(&worker).ok_or(LinkError::Malformed)
    }

    pub fn begin_attempt(&self, attempt: u64) {
        self.links.values().for_each(|link| link.begin_attempt(attempt));
    }

    pub fn share_status(&self) {
        self.invalidate(Reports { status: true, stats: false });
    }

    pub fn share_stats(&self) {
        self.invalidate(Reports { status: false, stats: true });
    }

    fn invalidate(&self, reports: Reports) {
        self.links.values().for_each(|link| link.update(|session| session.invalidate(reports)));
    }

    pub fn send_heartbeats(&self) {
        self.links.values().for_each(|link| link.update(Session::request_heartbeat));
    }

    /// Tuples on a link that moves are only waiting their turn.
    pub fn keep_alive(&self, outbox: &mut Outbox) {
        for mut session in self.sessions() {
            if session.is_up() {
                outbox.keep_alive(session.batches_in_transit().flat_map(|it| it.backlog.roots()));
            }
            session.forget_dropped_watchers();
        }
    }

    pub fn has_feedback_in_transit(&self) -> bool {
        self.sessions().any(|session| session.batches_in_transit().any(|batch| batch.is_feedback))
    }

    /// Whether every peer that can be reached knows that this worker has ended.
    pub fn is_end_delivered(&self) -> bool {
        self.sessions().all(|session| !session.is_up() || session.knows_of_end())
    }

    /// A peer that is out of reach, or has been at any time in the last `span`.
    pub fn outage(&self, span: Nanos, now: Nanos) -> Option<usize> {
        let mut links = self.links.iter();
        links.find(|(_, link)| link.session().has_had_outage(span, now)).map(|(&worker, _)| worker)
    }

    fn sessions(&self) -> impl Iterator<Item = MutexGuard<'_, Session>> {
        self.links.values().map(|link| link.session())
    }
}
