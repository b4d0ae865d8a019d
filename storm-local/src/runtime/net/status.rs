//! What workers publish about themselves.
//!
//! Only checkpoints have a leader. Each worker sends its whole status whenever that changes, and each draws the
//! same conclusions. So a restarted worker catches up from one status per peer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use storm_core::End;

use super::board::Entry;
use crate::RunError;
use crate::runtime::orders::OrderSet;
use crate::runtime::peer::Processes;

#[derive(Serialize, Deserialize)]
pub struct WorkerStatus {
    pub progress: Progress,
    /// With a kill's deadline counted from now.
    pub orders: OrderSet,
    pub lost: BTreeSet<usize>,
    pub untracked_edges: Vec<usize>,
    pub error: Option<RunError>,
    pub checkpoints: Entry,
}

/// How far one worker's tasks have come.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Each rollback begins another, from nothing.
    pub attempt: u64,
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
    /// It no longer waits to hear that the others have ended.
    pub has_parted: bool,
    /// A kill's deadline passed first.
    pub was_cut: bool,
    /// It has been told to leave.
    pub is_leaving: bool,
    /// It is about to, and asks the others to let the trees that pass through it settle.
    pub asks_for_way: bool,
    /// Its spouts wait for such a worker to go, and have no tree left.
    pub has_made_way: bool,
    /// The version of the orders that its tasks have carried out.
    pub obeyed: u64,
}

/// What this worker has published, and what it has heard of the others.
pub struct Statuses {
    known: Mutex<Known>,
    /// The error that ends the run in every worker.
    error: OnceLock<RunError>,
    has_left: AtomicBool,
}

#[derive(Default)]
struct Known {
    own: Progress,
    /// `None` until the peer's current incarnation has told.
    peers: BTreeMap<usize, Option<Progress>>,
    lost: BTreeSet<usize>,
    replacements: u64,
}

impl Statuses {
    pub fn new(processes: &Processes) -> Self {
        let restarted = processes.membership().filter(|me| me.is_restart).map(|me| me.worker);
        let known = Known {
            peers: processes.others().map(|worker| (worker, None)).collect(),
            lost: restarted.into_iter().collect(),
            ..Known::default()
        };
        Self { known: Mutex::new(known), error: OnceLock::new(), has_left: false.into() }
    }

    pub fn own(&self) -> Progress {
        self.known.lock().own
    }

    /// Returns whether it has changed.
    pub fn set_own(&self, progress: Progress) -> bool {
        std::mem::replace(&mut self.known.lock().own, progress) != progress
    }

    /// Each peer, with its progress if it has told.
    pub fn peers(&self) -> Vec<(usize, Option<Progress>)> {
        self.known.lock().peers.iter().map(|(&worker, &progress)| (worker, progress)).collect()
    }

    /// The peers that have not said that they have ended.
    pub fn unended_peers(&self) -> Vec<usize> {
        let peers = self.peers().into_iter();
        peers.filter(|(_, told)| !told.is_some_and(|it| it.has_ended)).map(|it| it.0).collect()
    }

    pub fn set_peer(&self, worker: usize, progress: Progress) {
        self.known.lock().peers.insert(worker, Some(progress));
    }

    /// Forgets a peer's former incarnation. Returns whether that had begun the run, and so is lost.
    pub fn replace_peer(&self, worker: usize, has_begun_here: bool) -> bool {
        let mut known = self.known.lock();
        let former = known.peers.insert(worker, None).flatten();
        let is_lost = has_begun_here || former.is_some_and(|it| it.has_started);
        if is_lost {
            known.lost.insert(worker);
        }
        known.replacements += 1;
        is_lost
    }

    /// How many peers this worker has seen replaced.
    pub fn replacements(&self) -> u64 {
        self.known.lock().replacements
    }

    /// The workers that have died since the run began.
    pub fn lost(&self) -> BTreeSet<usize> {
        self.known.lock().lost.clone()
    }

    pub fn add_lost(&self, workers: BTreeSet<usize>) {
        self.known.lock().lost.extend(workers);
    }

    pub fn error(&self) -> Option<RunError> {
        self.error.get().cloned()
    }

    /// Returns whether it is the first.
    pub fn set_error(&self, error: &RunError) -> bool {
        self.error.set(error.clone()).is_ok()
    }

    /// Whether this worker is ending, and the others are not.
    pub fn has_left(&self) -> bool {
        self.has_left.load(SeqCst)
    }

    /// Returns whether it had yet to.
    pub fn leave(&self) -> bool {
        !self.has_left.swap(true, SeqCst)
    }
}
