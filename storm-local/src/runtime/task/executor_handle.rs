//! The side of an executor that others see: which it is, and what it is busy with.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use storm_core::TaskId;
use storm_core::engine::{Layout, Nanos};

#[derive(Default)]
pub struct ExecutorHandle {
    /// Its position among its component's executors.
    pub number: usize,
    /// A component's first executors are of generation 1, and each rebalance makes the next.
    pub generation: u64,
    pub has_own_thread: bool,
    /// One more than the time at which the current turn began; zero between turns.
    turn_began: AtomicU64,
    turn_task: AtomicUsize,
    is_held_up: AtomicBool,
}

/// A turn that has yet to end.
#[derive(Clone, Copy, PartialEq)]
pub struct OpenTurn {
    /// Or when it last showed progress.
    pub began: Nanos,
    task_index: usize,
}

impl OpenTurn {
    pub fn is_of(self, task: TaskId) -> bool {
        self.task_index == Layout::index(task)
    }
}

impl ExecutorHandle {
    pub fn new(number: usize, generation: u64, has_own_thread: bool) -> Self {
        Self { number, generation, has_own_thread, ..Self::default() }
    }

    pub fn begin_turn(&self, task: TaskId, now: Nanos) {
        self.turn_task.store(Layout::index(task), Relaxed);
        self.turn_began.store(now + 1, Relaxed);
    }

    pub fn end_turn(&self) {
        self.turn_began.store(0, Relaxed);
    }

    pub fn show_progress(&self, now: Nanos) {
        let restart = |began| (began > 0).then_some(now + 1);
        _ = self.turn_began.fetch_update(Relaxed, Relaxed, restart);
    }

    /// Whether the current turn is waiting for room in a queue, which is not its fault.
    pub fn set_held_up(&self, is_held_up: bool) {
        self.is_held_up.store(is_held_up, Relaxed);
    }

    pub fn open_turn(&self) -> Option<OpenTurn> {
        let began = self.turn_began.load(Relaxed).checked_sub(1)?;
        Some(OpenTurn { began, task_index: self.turn_task.load(Relaxed) })
    }

    /// The open turn, unless it is only waiting for room.
    pub fn working_turn(&self) -> Option<OpenTurn> {
        self.open_turn().filter(|_| !self.is_held_up.load(Relaxed))
    }
}
