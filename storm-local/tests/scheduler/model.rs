//! Runs a scenario under many schedules, which are the same on every run.

use std::sync::Arc;

use shuttle::scheduler::{PctScheduler, RandomScheduler, Schedule, Task, TaskId};
use shuttle::{Config, FailurePersistence, Runner};

use crate::scheduler::Scheduler;

const SEED: u64 = 1;
/// PCT finds the races that need a thread to be held up at fewer places than this.
const DEPTH: usize = 4;

/// Checks a scenario, which must return only when all its executors have ended.
pub fn check(schedules: usize, scenario: impl Fn(&Arc<Scheduler>) + Clone + Send + Sync + 'static) {
    run(RandomScheduler::new_from_seed(SEED, schedules.div_ceil(2)), scenario.clone());
    run(PctScheduler::new_from_seed(SEED, DEPTH, schedules / 2), scenario);
}

fn run(
    strategy: impl shuttle::scheduler::Scheduler + 'static,
    scenario: impl Fn(&Arc<Scheduler>) + Send + Sync + 'static,
) {
    let mut config = Config::new();
    config.silence_warnings = true;
    config.failure_persistence = FailurePersistence::None;
    Runner::new(NoSpuriousWakes(strategy), config).run(move || {
        let scheduler = Scheduler::new(2);
        scenario(&scheduler);
        scheduler.shut_down();
    });
}

/// Shuttle would wake parked threads for no reason so often that few lost wake-ups would show.
struct NoSpuriousWakes<S>(S);

impl<S: shuttle::scheduler::Scheduler> shuttle::scheduler::Scheduler for NoSpuriousWakes<S> {
    fn new_execution(&mut self) -> Option<Schedule> {
        self.0.new_execution()
    }

    fn next_task(
        &mut self,
        tasks: &[&Task],
        current: Option<TaskId>,
        is_yielding: bool,
    ) -> Option<TaskId> {
        let runnable: Vec<_> = tasks.iter().copied().filter(|task| task.runnable()).collect();
        self.0.next_task(&runnable, current, is_yielding)
    }

    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }
}
