//! Callbacks that see each event of a task, and the start and end of a worker.
//!
//! A task with a hook clones each input for it, and reads the clock around each call. Other tasks
//! pay nothing. A panic in a hook ends the run.

use std::any::Any;
use std::time::Duration;

use crate::{AnyTuple, Config, Context, Failure, Fault, Source, TaskId};

/// Sees one task's events, on that task's thread.
///
/// Register it with [`Context::add_task_hook`], or for every task with [`Config::task_hook`].
#[allow(unused_variables)]
pub trait TaskHook: Send + 'static {
    /// The hook has been registered.
    fn prepare(&mut self, ctx: &Context) {}
    /// The task has emitted a tuple.
    fn emit(&mut self, info: &EmitInfo<'_>) {}
    /// A tree has completed. The spout's `ack` follows.
    fn spout_ack(&mut self, info: &SpoutInfo<'_>) {}
    /// A tree has failed. The spout's `fail` follows.
    fn spout_fail(&mut self, info: &SpoutInfo<'_>, why: &Failure) {}
    /// The bolt's `execute` has returned.
    fn bolt_execute(&mut self, info: &BoltInfo<'_>) {}
    /// The bolt has acked a tuple.
    fn bolt_ack(&mut self, info: &BoltInfo<'_>) {}
    /// The bolt has failed a tuple.
    fn bolt_fail(&mut self, info: &BoltInfo<'_>, why: &Failure) {}
    /// The task is ending. The component's `cleanup` or `close` follows.
    fn cleanup(&mut self) {}
}

/// An emit.
#[derive(Debug)]
#[non_exhaustive]
pub struct EmitInfo<'a> {
    /// The emitting task.
    pub task: TaskId,
    /// The stream's name.
    pub stream: &'static str,
    /// What was emitted.
    pub tuple: &'a dyn AnyTuple,
    /// The tasks that receive it.
    pub targets: &'a [TaskId],
}

/// The end of a tree.
#[derive(Debug)]
#[non_exhaustive]
pub struct SpoutInfo<'a> {
    /// The spout's task.
    pub task: TaskId,
    /// The stream that the tree began on.
    pub stream: &'static str,
    /// The message id, to be downcast to the spout's id type.
    pub id: &'a dyn Any,
    /// The time since the emit; zero without acking.
    pub latency: Duration,
}

/// An event in the life of a bolt's input.
#[derive(Debug)]
#[non_exhaustive]
pub struct BoltInfo<'a> {
    /// The bolt's task.
    pub task: TaskId,
    /// Where the tuple came from.
    pub source: &'a Source,
    /// The tuple as it arrived.
    pub tuple: &'a dyn AnyTuple,
    /// The time since `execute` began.
    pub latency: Duration,
}

/// Sees a worker start and end. Register it with [`Config::worker_hook`].
#[allow(unused_variables)]
pub trait WorkerHook: Send + 'static {
    /// Runs before any task is opened or prepared. An error ends the run.
    fn start(&mut self, worker: &WorkerInfo<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs after the tasks have ended, if `start` succeeded.
    fn shutdown(&mut self, worker: &WorkerInfo<'_>) {}
}

/// A worker.
#[derive(Debug)]
#[non_exhaustive]
pub struct WorkerInfo<'a> {
    /// The topology's name.
    pub topology: &'a str,
    /// The worker's number, from 0.
    pub worker: usize,
    /// The tasks that it runs.
    pub tasks: &'a [TaskId],
    /// The topology's configuration.
    pub config: &'a Config,
}

impl<'a> WorkerInfo<'a> {
    #[doc(hidden)]
    pub fn new(topology: &'a str, worker: usize, tasks: &'a [TaskId], config: &'a Config) -> Self {
        Self { topology, worker, tasks, config }
    }
}
