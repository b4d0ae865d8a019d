//! Calls the worker hooks.

use storm_core::Fault;
use storm_core::catch_panic;
use storm_core::hook::{WorkerHook, WorkerInfo};

use crate::RunError;
use crate::runtime::task::attempt::Attempt;

/// The hooks that have started, each with its worker.
#[derive(Default)]
pub struct WorkerHooks(Vec<(usize, Box<dyn WorkerHook>)>);

impl WorkerHooks {
    pub fn start(&mut self, attempt: &Attempt) -> Result<(), RunError> {
        // Workers are filled in turn, so any beyond the last that has a task are empty.
        let last =
            attempt.layout.all_tasks().map(|task| attempt.layout.placement(task).worker).max();
        for worker in
            attempt.processes.membership().map_or(0..=last.unwrap_or(0), |me| me.worker..=me.worker)
        {
            for mut hook in attempt.layout.worker_hooks() {
                call(attempt, worker, "start", |info| hook.start(info))?;
                self.0.push((worker, hook));
            }
        }
        Ok(())
    }

    pub fn shut_down(self, attempt: &Attempt) -> Result<(), RunError> {
        let shut_down = |(worker, mut hook): (usize, Box<dyn WorkerHook>)| {
            call(attempt, worker, "shutdown", |info| {
                hook.shutdown(info);
                Ok(())
            })
        };
        let results: Vec<_> = self.0.into_iter().rev().map(shut_down).collect();
        results.into_iter().collect()
    }
}

fn call(
    attempt: &Attempt,
    worker: usize,
    method: &str,
    call: impl FnOnce(&WorkerInfo<'_>) -> Result<(), Fault>,
) -> Result<(), RunError> {
    let layout = &attempt.layout;
    let tasks: Vec<_> =
        layout.all_tasks().filter(|&task| layout.placement(task).worker == worker).collect();
    catch_panic(|| call(&layout.worker_info(worker, &tasks))).map_err(|cause| RunError::Worker {
        what: format!("a hook of worker {worker} failed in {method}"),
        cause,
    })
}
