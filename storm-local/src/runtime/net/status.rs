//! What workers publish about themselves, and the orders that they pass around.
//!
//! There is no leader. Each worker sends its whole state whenever that changes, and each draws the
//! same conclusions. So a restarted worker catches up from one bulletin per peer.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use storm_core::End;
use storm_core::engine::{Layout, Nanos};

use crate::RunError;
use crate::runtime::control::attempt::Attempt;
use crate::runtime::control::supervisor::Event;

#[derive(Serialize, Deserialize)]
pub struct WorkerStatus {
    pub progress: Progress,
    /// With a kill's deadline counted from now.
    orders: Orders,
    lost: BTreeSet<usize>,
    error: Option<RunError>,
}

/// How far one worker's tasks have come.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub has_started: bool,
    pub input_has_ended: bool,
    /// Its spouts' input has ended, and their trees have settled.
    pub is_quiet: bool,
    /// The last round of `Flush` markers that it has taken part in.
    pub round: u64,
    /// Once its tasks have passed that round: whether they had nothing left to do.
    pub is_clean: Option<bool>,
    /// A task has had work since that round.
    pub wants_flush: bool,
    /// Set once it has sent `Finish` markers.
    pub end: Option<End>,
    pub has_finished: bool,
    /// Its tasks have cleaned up.
    pub has_ended: bool,
    /// A kill's deadline passed first.
    pub was_cut: bool,
    /// The [`Orders::edition`] that its tasks have carried out.
    pub obeyed: u64,
}

/// What the topology has been told to do. Of two values, that with the higher version holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Orders {
    pub active: (u64, bool),
    /// By component.
    pub executors: Vec<(u64, usize)>,
    pub kill_at: Option<Nanos>,
}

impl Orders {
    pub fn new(layout: &Layout, active: bool) -> Self {
        let executors =
            layout.graph.components.iter().map(|spec| (0, spec.options.executor_count()));
        Self { active: (0, active), executors: executors.collect(), kill_at: None }
    }

    /// Rises with every activation and rebalance.
    pub fn edition(&self) -> u64 {
        self.executors.iter().fold(self.active.0, |sum, &(version, _)| sum.saturating_add(version))
    }
}

impl Attempt {
    pub fn publish(&self, progress: Progress) {
        if std::mem::replace(&mut *self.peers.progress.lock(), progress) != progress {
            self.share_bulletin();
        }
    }

    pub fn share_bulletin(&self) {
        for (_, link) in self.peers.others() {
            link.update(|state| state.session.is_bulletin_due = true);
        }
    }

    /// Each other worker, whether its link is up, and its progress once it has told.
    pub fn peer_progress(&self) -> impl Iterator<Item = (usize, bool, Option<Progress>)> {
        self.peers.others().map(|(worker, link)| {
            let state = link.state.lock();
            (worker, state.is_up, state.session.progress)
        })
    }

    /// Whether every peer that can be reached knows that this worker has ended.
    pub fn is_end_delivered(&self) -> bool {
        self.peers.others().all(|(_, link)| {
            let state = link.state.lock();
            !state.is_up || (state.session.has_been_told_of_end && state.session.is_delivered())
        })
    }

    pub(super) fn bulletin(&self) -> WorkerStatus {
        // Read first, since the rest must be at least as new.
        let progress = *self.peers.progress.lock();
        let mut orders = self.peers.orders.lock().clone();
        orders.kill_at = orders.kill_at.map(|at| at.saturating_sub(self.now()));
        WorkerStatus {
            progress,
            orders,
            lost: self.peers.lost.lock().clone(),
            error: self.error.get().cloned(),
        }
    }

    pub(super) fn read_bulletin(
        self: &Arc<Self>,
        worker: usize,
        bulletin: WorkerStatus,
    ) -> Option<()> {
        let WorkerStatus { progress, orders, lost, error } = bulletin;
        let components = 0..self.layout.graph.components.len();
        let fits = |at: usize| (1..=self.layout.tasks(at).len()).contains(&orders.executors[at].1);
        (orders.executors.len() == components.len() && components.clone().all(fits))
            .then_some(())?;

        self.peers.lost.lock().extend(lost.range(..self.peers.links.len()));
        self.adopt_activation(orders.active);
        for (component, &order) in orders.executors.iter().enumerate() {
            if let Err(error) = self.adopt_executors(component, order) {
                tracing::error!(topology = self.layout.name, "{error}");
            }
        }
        if let Some(drain) = orders.kill_at {
            self.adopt_kill(Duration::from_nanos(drain));
        }
        if let Some(error) = error.filter(|error| self.error.set(error.clone()).is_ok()) {
            self.tell(Event::Abort(error));
        }
        self.peers.links[worker].state.lock().session.progress = Some(progress);
        self.announce();
        Some(())
    }
}
