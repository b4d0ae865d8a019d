//! One task's way through each checkpoint.
//!
//! ```text
//! barrier ─▶ passes it on ─▶ saves, in slices ─▶ holds ─▶ carries on ─▶ commits
//! ```
//!
//! It *holds*, emitting nothing, until the barrier has come to all its receivers from all their senders.
//! So no tuple from after a barrier is ever in a queue before it, and no receiver has to set any aside.

use storm_core::engine::{Nanos, Saves, Snapshot};
use tokio::sync::watch;

use super::attempt::Attempt;
use super::barriers::TaskSave;
use super::role::{NextTurn, RunnerState};
use crate::checkpoint::TaskSnapshots;
use crate::runtime::marker::Marker;
use crate::runtime::net::board::{Entries, Lead};

pub struct Saving {
    board: watch::Receiver<Entries>,
    /// As of its last look at the board.
    pub lead: Lead,
    /// The last barrier that it has passed, and the last that it has been told is complete.
    passed: u64,
    committed: u64,
    is_holding: bool,
    /// How many tuples it had executed and emitted at its last barrier.
    counts: (u64, u64),
}

impl Saving {
    /// `None` unless the topology is stateful.
    pub fn new(attempt: &Attempt) -> Option<Self> {
        attempt.layout.checkpoints.as_ref()?;
        let mut board = attempt.board.subscribe();
        board.mark_changed();
        let (passed, committed, is_holding, counts, lead) = Default::default();
        Some(Self { board, lead, passed, committed, is_holding, counts })
    }

    /// Begins every turn. Returns when the next is, if this one can do no more.
    pub fn step(&mut self, task: &RunnerState, saves: &mut dyn Saves) -> Option<NextTurn> {
        if task.shared().is_saving() {
            let slice = task.shared().within("checkpoint", || saves.go_on_saving());
            let Some(states) = slice else { return Some(NextTurn::Yield) };
            task.shared().set_saving(false);
            self.deliver(task, states);
        }
        self.commit_if_due(task, saves);
        self.is_holding.then_some(NextTurn::At(Nanos::MAX))
    }

    /// Looks at the board, and tells the task if its last checkpoint has been completed.
    pub fn commit_if_due(&mut self, task: &RunnerState, saves: &mut dyn Saves) {
        if self.board.has_changed().is_ok_and(|has_changed| has_changed) {
            let entries = self.board.borrow_and_update();
            let completed = self.lead.completed.max(entries.lead().completed);
            self.lead = Lead { completed, ..entries.lead() };
            self.is_holding = self.is_holding && !is_released(task, &entries, self.passed);
        }
        if self.is_commit_due() && task.shared().within("checkpoint", || saves.commit()) {
            self.committed = self.passed;
        }
    }

    fn is_commit_due(&self) -> bool {
        self.committed < self.passed && self.passed <= self.lead.completed
    }

    /// For a spout, where barriers start: whether one waits for it, or a commit does.
    pub fn is_waiting(&self) -> bool {
        self.lead.begun > self.passed || self.is_commit_due()
    }

    /// Whether it has passed a barrier whose checkpoint it has yet to hear of.
    pub fn is_under_way(&self) -> bool {
        self.committed < self.passed
    }

    /// For a bolt: the barrier has come from all its senders, who may now carry on.
    pub fn align(&mut self, task: &RunnerState, barrier: u64) {
        // Its marker may have come sooner than worker 0's word of the last.
        self.lead.completed = self.lead.completed.max(self.passed);
        let (attempt, layout) = (&task.attempt, &task.attempt.layout);
        let component = layout.placement(task.id).component;
        if attempt.barriers.align(component) {
            attempt.post(|entry| {
                entry.aligned.resize(layout.graph.components.len(), 0);
                entry.aligned[component] = barrier;
            });
        }
    }

    /// Passes the next barrier on if the task is ready to, and returns whether it was.
    pub fn pass(&mut self, task: &RunnerState, saves: &mut dyn Saves) -> bool {
        if self.is_under_way() || !task.shared().within("checkpoint", || saves.begin_saving()) {
            return false;
        }
        (self.passed, self.is_holding) = (self.passed + 1, true);
        task.shared().set_saving(true);
        self.board.mark_changed();
        saves.flush();
        task.attempt.markers.pass(task.id, Marker::Barrier(self.passed), &task.attempt.tasks);
        true
    }

    /// Notes what the task had done in earlier attempts.
    pub fn start(&mut self, task: &RunnerState) {
        self.counts = counts(task);
    }

    /// Whether it is a spout that has emitted anything new since its last barrier.
    pub fn has_progressed(&self, task: &RunnerState) -> bool {
        let options = &task.attempt.layout.spec(task.id).options;
        // Such a spout is a table that is read whole at each start.
        let repeats = options.read_first.and(options.at_least_once) == Some(true);
        task.shared().spout.is_some() && !repeats && self.counts.1 != counts(task).1
    }

    fn deliver(&mut self, task: &RunnerState, states: Vec<Snapshot>) {
        let (layout, has_progressed) = (&task.attempt.layout, self.has_progressed(task));
        let before = std::mem::replace(&mut self.counts, counts(task));
        let (spec, (index, count)) = (layout.spec(task.id), layout.rank(task.id));
        let mut record = task.shared().saves.lock();
        record.barrier = self.passed;
        if task.attempt.has_store() {
            record.note_snapshots(&states);
        }
        drop(record);
        task.attempt.barriers.deliver(TaskSave {
            snapshots: TaskSnapshots { component: spec.name.clone(), index, count, states },
            was_busy: before != self.counts || self.passed == 1,
            has_progressed,
        });
    }
}

fn counts(task: &RunnerState) -> (u64, u64) {
    let executed = task.shared().record.counters.lock().inputs.iter().map(|it| it.executed).sum();
    (executed, task.emitted())
}

fn is_released(task: &RunnerState, entries: &Entries, barrier: u64) -> bool {
    let Attempt { layout, processes, .. } = &*task.attempt;
    let edges = layout.graph.outputs(layout.placement(task.id).component);
    edges.map(|edge| edge.to).all(|receiver| {
        let mut workers = processes.of_component(receiver).iter();
        workers
            .all(|&worker| entries.of(worker).is_some_and(|it| it.has_aligned(receiver, barrier)))
    })
}
