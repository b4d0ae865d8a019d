//! Starts an attempt's executors, and replaces them in a rebalance.

use std::io;
use std::sync::Arc;

use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::executor::Executor;
use crate::runtime::task::executor_handle::ExecutorHandle;
use crate::runtime::task::handoff::Assignments;
use crate::runtime::task::runner::Runner;

pub struct Executors {
    attempt: Arc<Attempt>,
    assignments: Arc<Assignments>,
    /// By component: the generation of its present executors, or zero if it has had none.
    generations: Vec<u64>,
}

impl Executors {
    pub fn new(attempt: Arc<Attempt>) -> Self {
        let assignments = Arc::new(Assignments::new(&attempt.layout));
        Self { generations: vec![0; attempt.layout.graph.components.len()], assignments, attempt }
    }

    pub fn generation(&self, component: usize) -> u64 {
        self.generations[component]
    }

    /// Starts new executors for a component, and retires the old, which pass their tasks on. If the
    /// system refuses a thread, nothing changes.
    pub fn replace(&mut self, component: usize, count: usize) -> io::Result<()> {
        let attempt = &self.attempt;
        let spec = &attempt.layout.graph.components[component];
        let on_pool = spec.is_async
            || spec.options.shared_pool.unwrap_or(attempt.layout.config.settings().shared_pool);
        let has_own_thread = !on_pool && !attempt.clock.is_virtual();
        let generation = self.generations[component] + 1;

        let mut started = Vec::new();
        for (number, tasks) in attempt.processes.executors(component, count).enumerate() {
            if attempt.processes.of_task(tasks[0]) != attempt.processes.own() {
                continue;
            }
            let handle = ExecutorHandle::new(number, generation, has_own_thread);
            let executor =
                Executor::new(attempt.clone(), self.assignments.clone(), component, handle);
            started.push((tasks, executor.handoff()));
            if let Err(error) = attempt.platform.launch(Box::new(executor), on_pool) {
                started.iter().for_each(|(_, handoff)| handoff.retire());
                return Err(error);
            }
        }
        self.generations[component] = generation;

        let mut former = Vec::new();
        for (tasks, handoff) in &started {
            for &task in *tasks {
                former.extend(self.assignments.set(task, handoff.clone()));
                attempt.tasks.local(task).assign(generation);
            }
        }
        former.dedup_by(|a, b| Arc::ptr_eq(a, b));
        former.iter().for_each(|handoff| handoff.retire());
        let moving = started.iter().flat_map(|(tasks, _)| *tasks);
        moving.for_each(|&task| attempt.tasks.local(task).alert());
        Ok(())
    }

    /// Gives a new runner to its executor, which must have been started.
    pub fn admit(&self, runner: Runner) {
        self.assignments.get(runner.id()).expect("its executor has started").admit(runner);
    }

    /// Has each executor end once its tasks have.
    pub fn retire_all(&self) {
        let tasks = self.attempt.tasks.all_local();
        tasks.filter_map(|task| self.assignments.get(task.id)).for_each(|it| it.retire());
    }
}
