//! What the workers of a stateful topology tell each other of checkpoints and rollbacks.
//!
//! Each worker has one entry on the board, which only it writes, and which travels in its status. Worker
//! 0's also says what all are to do. A topology in one process has a board with one entry.

use serde::{Deserialize, Serialize};
use storm_core::End;
use storm_core::engine::{Layout, Nanos};
use tokio::sync::watch;

use crate::checkpoint::Upload;
use crate::metrics::RestoreCause;
use crate::runtime::peer::Processes;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    /// The number of the attempt that the rest is about.
    pub attempt: u64,
    /// If this is greater on any entry, every worker rolls back, and begins that attempt.
    pub next_attempt: u64,
    /// Why that attempt was asked for.
    pub cause: Option<RestoreCause>,
    /// By component: the last barrier that has come to all its tasks here, from all their senders.
    pub aligned: Vec<u64>,
    pub saved: Option<Saved>,
    /// A barrier that a task here wants at once.
    pub wanted: u64,
    /// Those that have been asked for here, until the answer has been seen.
    pub savepoints: Vec<SavepointRequest>,
    /// On worker 0's: the id of each request that it has dealt with, and whether its name was free.
    pub savepoint_answers: Vec<(u64, bool)>,
    /// Whether the spouts here that are read first have ended their backlog.
    pub has_read_backlog: bool,
    /// Whether it has found that no tuple is left in flight.
    pub is_settled: bool,
    /// Set once every bolt has finished.
    pub end: Option<End>,
    /// Set once it knows that the run's last checkpoint is complete. No rollback follows that.
    pub completion: Option<End>,
    pub lead: Lead,
    /// For each component with a spout task here that is catching up, the one that is furthest behind.
    pub leases: Vec<(usize, Lease)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavepointRequest {
    pub id: u64,
    pub name: String,
    /// Whether it is to be of the checkpoint that ends the run.
    pub is_last: bool,
}

/// A spout task's claim that those far ahead of it in event time should wait.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Lease {
    /// How far it has come.
    pub millis: i64,
    /// By its own worker's clock.
    pub renewed: Nanos,
}

/// One worker's part of a checkpoint.
#[derive(Clone, Serialize, Deserialize)]
pub struct Saved {
    pub barrier: u64,
    /// `None` if there is no store.
    pub upload: Option<Upload>,
    /// Whether a task has executed or emitted anything since the barrier before.
    pub was_busy: bool,
    /// Whether a spout has emitted anything new since then.
    pub has_progressed: bool,
}

/// What worker 0 has decided.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Lead {
    /// The store's id, and the generation that it has claimed.
    pub claim: Option<(u64, u64)>,
    /// Barriers count from 1 in each attempt. One begins only when the last has been completed.
    pub begun: u64,
    pub completed: u64,
    /// How long that one took.
    pub took: Nanos,
    /// Whether the spouts that are not read first may begin.
    pub is_backlog_processed: bool,
    /// Whether all that came before `finish` has been saved and published.
    pub may_finish: bool,
    /// Whether what `finish` makes of the state has been committed, and no input has come since.
    pub is_finished: bool,
}

pub struct Board {
    entries: watch::Sender<Entries>,
}

/// By worker.
pub struct Entries {
    all: Vec<Entry>,
    own: usize,
}

impl Entries {
    pub fn own(&self) -> &Entry {
        &self.all[self.own]
    }

    /// A worker's entry, if it is about the attempt that this worker is in.
    pub fn of(&self, worker: usize) -> Option<&Entry> {
        Some(&self.all[worker]).filter(|entry| entry.attempt == self.own().attempt)
    }

    pub fn each(&self) -> impl Iterator<Item = Option<&Entry>> {
        (0..self.all.len()).map(|worker| self.of(worker))
    }

    pub fn all(&self, holds: impl Fn(&Entry) -> bool) -> bool {
        self.each().all(|entry| entry.is_some_and(&holds))
    }

    pub fn any(&self, holds: impl Fn(&Entry) -> bool) -> bool {
        self.each().flatten().any(holds)
    }

    pub fn lead(&self) -> Lead {
        self.of(0).map(|entry| entry.lead).unwrap_or_default()
    }

    pub fn savepoints(&self) -> impl Iterator<Item = &SavepointRequest> {
        self.each().flatten().flat_map(|entry| &entry.savepoints)
    }

    /// For worker 0: the requests that it has yet to answer.
    pub fn savepoints_due(&self, is_last: bool) -> impl Iterator<Item = &SavepointRequest> {
        let is_answered = |id| self.own().savepoint_answers.iter().any(|answer| answer.0 == id);
        self.savepoints().filter(move |it| (is_last || !it.is_last) && !is_answered(it.id))
    }

    pub fn next_attempt(&self) -> u64 {
        self.all.iter().map(|entry| entry.next_attempt).max().unwrap_or(0)
    }

    fn cause_of(&self, attempt: u64) -> Option<RestoreCause> {
        self.all.iter().filter(|it| it.next_attempt == attempt).find_map(|it| it.cause.clone())
    }
}

impl Entry {
    /// Whether a worker of this topology could have written it.
    pub fn fits(&self, layout: &Layout) -> bool {
        let count = layout.graph.components.len();
        [0, count].contains(&self.aligned.len()) && self.leases.iter().all(|&(at, _)| at < count)
    }

    pub fn has_aligned(&self, component: usize, barrier: u64) -> bool {
        self.aligned.get(component).is_some_and(|&aligned| aligned >= barrier)
    }

    pub fn ask_for_rollback(&mut self, cause: RestoreCause) {
        if self.next_attempt <= self.attempt {
            (self.next_attempt, self.cause) = (self.attempt.saturating_add(1), Some(cause));
        }
    }
}

impl Board {
    pub fn new(processes: &Processes) -> Self {
        let entries =
            Entries { all: vec![Entry::default(); processes.count()], own: processes.own() };
        Self { entries: watch::Sender::new(entries) }
    }

    /// It must not be held across an update.
    pub fn read(&self) -> watch::Ref<'_, Entries> {
        self.entries.borrow()
    }

    pub fn subscribe(&self) -> watch::Receiver<Entries> {
        self.entries.subscribe()
    }

    /// Waits until `find` finds something.
    pub async fn find<R>(&self, mut find: impl FnMut(&Entries) -> Option<R>) -> R {
        let mut found = None;
        let is_found = |entries: &Entries| {
            found = find(entries);
            found.is_some()
        };
        drop(self.subscribe().wait_for(is_found).await);
        found.expect("the board outlives the wait")
    }

    /// Changes a worker's entry, and returns what it was and is.
    pub fn update(&self, worker: usize, change: impl FnOnce(&mut Entry)) -> [Outline; 2] {
        let mut outlines = Default::default();
        self.entries.send_modify(|Entries { all, own }| {
            let before = Outline::of(&all[worker]);
            change(&mut all[worker]);
            outlines = [before, Outline::of(&all[worker])];
            all[*own].completion = all[*own].completion.or(all[worker].completion);
        });
        outlines
    }

    /// Clears the entry of a worker that has been replaced, and asks for a rollback. It is one step,
    /// since that entry may have been the only one to ask.
    pub fn write_off(&self, worker: usize) {
        self.entries.send_modify(|Entries { all, own }| {
            all[worker] = Entry::default();
            all[*own].ask_for_rollback(RestoreCause::WorkerReplaced(worker));
        });
    }

    /// Clears this worker's entry for the next attempt, and returns its number.
    pub fn begin_attempt(&self) -> u64 {
        let mut attempt = 0;
        self.entries.send_modify(|entries| {
            attempt = entries.next_attempt();
            let (completion, cause) = (entries.own().completion, entries.cause_of(attempt));
            entries.all[entries.own] =
                Entry { attempt, next_attempt: attempt, cause, completion, ..Entry::default() };
        });
        attempt
    }
}

/// The parts of an entry that tasks wait on.
#[derive(Default)]
pub struct Outline {
    pub aligned: Vec<u64>,
    pub lead: Lead,
}

impl Outline {
    fn of(entry: &Entry) -> Self {
        Self { aligned: entry.aligned.clone(), lead: entry.lead }
    }
}
