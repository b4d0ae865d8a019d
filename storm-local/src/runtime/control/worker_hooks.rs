//! Calls the worker hooks. Their `Clone` and `Drop` are the user's code too.

use storm_core::hook::{WorkerHook, WorkerInfo};
use storm_core::{Fault, catch_panic};

use crate::RunError;
use crate::runtime::panics::drop_catching;
use crate::runtime::task::attempt::Attempt;

#[derive(Default)]
pub struct WorkerHooks {
    /// Each with its worker.
    hooks: Vec<(usize, Box<dyn WorkerHook>)>,
    /// How many of them have started.
    started: usize,
}

impl WorkerHooks {
    pub fn start(&mut self, attempt: &Attempt) -> Result<(), RunError> {
        let layout = &attempt.layout;
        // Workers are filled in turn, so any beyond the last that has a task are empty.
        let last = layout.all_tasks().map(|task| layout.placement(task).worker).max().unwrap_or(0);
        let membership = attempt.processes.membership();
        for worker in membership.map_or(0..=last, |me| me.worker..=me.worker) {
            let hooks = call(attempt, worker, "clone", |_| {
                Ok(layout.config.worker_hooks().collect::<Vec<_>>())
            })?;
            self.hooks.extend(hooks.into_iter().map(|hook| (worker, hook)));
            for (_, hook) in &mut self.hooks[self.started..] {
                call(attempt, worker, "start", |info| hook.start(info))?;
                self.started += 1;
            }
        }
        Ok(())
    }

    /// Shuts down those that started, last first, and drops them all. Returns what went wrong.
    pub fn shut_down(self, attempt: &Attempt) -> Vec<RunError> {
        let mut errors = Vec::new();
        for (position, (worker, mut hook)) in self.hooks.into_iter().enumerate().rev() {
            if position < self.started {
                let shutdown = |info: &WorkerInfo<'_>| {
                    hook.shutdown(info);
                    Ok(())
                };
                errors.extend(call(attempt, worker, "shutdown", shutdown).err());
            }
            errors.extend(call(attempt, worker, "drop", |_| drop_catching(hook)).err());
        }
        errors
    }
}

fn call<R>(
    attempt: &Attempt,
    worker: usize,
    method: &str,
    call: impl FnOnce(&WorkerInfo<'_>) -> Result<R, Fault>,
) -> Result<R, RunError> {
    let layout = &attempt.layout;
    let tasks: Vec<_> =
        layout.all_tasks().filter(|&task| layout.placement(task).worker == worker).collect();
    let info = WorkerInfo::new(&layout.name, worker, &tasks, &layout.config);
    catch_panic(|| call(&info)).map_err(|cause| RunError::Worker {
        what: format!("a hook of worker {worker} failed in {method}"),
        cause,
    })
}
