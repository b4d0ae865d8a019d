//! What the tasks of one attempt share for checkpoints, and how they hear of changes on the board.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Layout, Nanos, Restore};
use tokio::sync::Notify;

use super::shared::TaskShared;
use super::tasks::Tasks;
use crate::checkpoint::TaskSnapshots;
use crate::metrics::{self, CompletedCheckpoint, RestoreCause};
use crate::runtime::clock::Clock;
use crate::runtime::net::board::{Lead, Outline};

const RESTORES_KEPT: usize = 10;

pub struct Barriers {
    layout: Arc<Layout>,
    /// What each task that has yet to start is to start from.
    pub restores: Mutex<BTreeMap<TaskId, Restore>>,
    /// By component: how many of its tasks are here, and how many have aligned on the latest barrier.
    aligned: Mutex<Vec<(usize, usize)>>,
    /// The spouts here that are read first, until they end their backlog.
    backlogs: Mutex<BTreeSet<TaskId>>,
    /// What tasks have saved for the latest barrier.
    saves: Mutex<Vec<TaskSave>>,
    task_count: usize,
    all_saved: Notify,
    /// A tuple has been lost or has overtaken a barrier, so no further checkpoint may be completed.
    is_spoiled: AtomicBool,
    clock: Clock,
    /// The barrier whose checkpoint has yet to be completed, and when this worker heard of it.
    under_way: Mutex<Option<(u64, Nanos)>>,
    /// These outlast the attempt.
    pub record: Arc<Record>,
}

/// What has happened in all the attempts so far.
#[derive(Default)]
pub struct Record {
    pub checkpoints: AtomicU64,
    pub last_checkpoint: Mutex<Option<CompletedCheckpoint>>,
    pub rollbacks: AtomicU64,
    pub restores: Mutex<VecDeque<metrics::Restore>>,
    /// The components that have panicked with no copy of the tuple, and now keep one.
    pub careful: Mutex<BTreeSet<usize>>,
}

pub struct TaskSave {
    pub snapshots: TaskSnapshots,
    pub was_busy: bool,
    pub has_progressed: bool,
}

impl Barriers {
    pub fn new(layout: &Arc<Layout>, tasks: &Tasks, clock: Clock, record: Arc<Record>) -> Self {
        let mut aligned = vec![(0, 0); layout.graph.components.len()];
        tasks.all_local().for_each(|task| aligned[layout.placement(task.id).component].0 += 1);
        let is_first = |&task: &TaskId| layout.spec(task).options.read_first == Some(true);
        Self {
            layout: layout.clone(),
            restores: Mutex::default(),
            aligned: Mutex::new(aligned),
            backlogs: Mutex::new(tasks.spouts().map(|spout| spout.id).filter(is_first).collect()),
            saves: Mutex::default(),
            task_count: tasks.all_local().count(),
            all_saved: Notify::new(),
            is_spoiled: false.into(),
            clock,
            under_way: Mutex::default(),
            record,
        }
    }

    /// Returns whether the task is the last of its component here to align on this barrier.
    pub fn align(&self, component: usize) -> bool {
        let (tasks, aligned) = &mut self.aligned.lock()[component];
        *aligned = (*aligned + 1) % *tasks;
        *aligned == 0
    }

    /// Returns whether it was the last that had one.
    pub fn end_backlog(&self, task: TaskId) -> bool {
        let mut backlogs = self.backlogs.lock();
        backlogs.remove(&task) && backlogs.is_empty()
    }

    /// The spout tasks here that have yet to end theirs.
    pub fn backlogs(&self) -> BTreeSet<TaskId> {
        self.backlogs.lock().clone()
    }

    pub fn spoil(&self) {
        self.is_spoiled.store(true, SeqCst);
    }

    pub fn deliver(&self, save: TaskSave) {
        let mut saves = self.saves.lock();
        saves.push(save);
        if saves.len() == self.task_count {
            self.all_saved.notify_one();
        }
    }

    /// Waits until every task here has saved its part of a checkpoint that may be completed.
    pub async fn collect(&self) -> Vec<TaskSave> {
        if self.task_count > 0 {
            self.all_saved.notified().await;
        }
        if self.is_spoiled.load(SeqCst) {
            std::future::pending::<()>().await;
        }
        std::mem::take(&mut self.saves.lock())
    }

    pub fn under_way(&self) -> Option<(u64, Nanos)> {
        *self.under_way.lock()
    }

    pub fn note_restore(&self, cause: RestoreCause) {
        let mut restores = self.record.restores.lock();
        if restores.len() == RESTORES_KEPT {
            restores.pop_front();
        }
        restores.push_back(metrics::Restore { at: Duration::from_nanos(self.clock.now()), cause });
    }

    fn note_lead(&self, before: Lead, after: Lead) {
        self.record
            .checkpoints
            .fetch_add(after.completed.saturating_sub(before.completed), Relaxed);
        let now = self.clock.now();
        // A worker that has just come cannot tell when the checkpoint before it was.
        if after.completed > before.completed && (before.begun > 0 || after.completed == 1) {
            let [at, took] = [now, after.took].map(Duration::from_nanos);
            *self.record.last_checkpoint.lock() = Some(CompletedCheckpoint { at, took });
        }
        let mut under_way = self.under_way.lock();
        let known = under_way.filter(|&(barrier, _)| barrier == after.begun);
        *under_way = (after.begun > after.completed).then(|| known.unwrap_or((after.begun, now)));
    }

    /// Wakes the tasks that may be waiting for this change to a worker's entry.
    pub fn announce(&self, [before, after]: [Outline; 2], tasks: &Tasks) {
        if before.lead != after.lead {
            self.note_lead(before.lead, after.lead);
            tasks.spouts().for_each(TaskShared::alert);
            return tasks.all_local().for_each(|task| task.signal.notify());
        }
        let has_moved = |component| before.aligned.get(component) != after.aligned.get(component);
        for edge in self.layout.graph.edges.iter().filter(|edge| has_moved(edge.to)) {
            let senders = self.layout.tasks(edge.from).iter();
            senders.filter_map(|&id| tasks.get(id).as_local()).for_each(|it| it.signal.notify());
        }
    }
}
