use std::sync::Arc;
use std::time::Duration;

use storm_core::topology::Graph;
use storm_core::{Config, StateKey, Tuple};

use crate::metrics::{Metrics, SampledTuple};
use crate::runtime::Job;
use crate::runtime::control::lookups::Target;
use crate::runtime::control::{sample, savepoints, snapshot, steering};
use crate::{ControlError, Lookup, LookupError, Report, RunError};

/// A submitted topology. Clones steer the same one, from any thread.
///
/// The topology has threads of its own, so the blocking methods also work inside a tokio runtime.
#[derive(Clone)]
pub struct Running {
    job: Arc<Job>,
    _keeps_alive: Arc<dyn Send + Sync>,
}

impl Running {
    pub(crate) fn new(job: Arc<Job>, cluster: Arc<dyn Send + Sync>) -> Self {
        Self { job, _keeps_alive: cluster }
    }

    /// The name that it was submitted under.
    pub fn name(&self) -> &str {
        &self.job.layout.name
    }

    /// Its components, streams and edges.
    pub fn graph(&self) -> &Graph {
        &self.job.layout.graph
    }

    /// The configuration that it was submitted with.
    pub fn config(&self) -> &Config {
        &self.job.layout.config
    }

    /// Blocks until the run has ended and every task has cleaned up.
    ///
    /// # Errors
    /// If a task could not start or finish, a spout had only failures, or tuples were lost.
    pub fn wait(&self) -> Result<Report, RunError> {
        self.job.wait()
    }

    /// Like [`wait`](Self::wait), without blocking the thread.
    ///
    /// # Errors
    /// As for `wait`.
    pub async fn wait_async(&self) -> Result<Report, RunError> {
        self.job.ended().await
    }

    /// Stops the spouts, lets the tuples in flight drain, and ends the run. It returns as soon as
    /// that is done.
    ///
    /// At the deadline, pending trees are failed and queued tuples dropped. Then `finish` and
    /// `cleanup` get a second each.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait), and if a task is stuck.
    pub fn kill(&self, drain_deadline: Duration) -> Result<Report, RunError> {
        self.begin_kill(drain_deadline);
        self.wait()
    }

    /// Begins a [`kill`](Self::kill), without waiting for it. A task may call this.
    pub fn begin_kill(&self, drain_deadline: Duration) {
        steering::kill(&self.job, drain_deadline);
    }

    /// Begins to take this worker out, and leaves the run to the others, who wait for its replacement.
    /// Its spouts stop, and it ends once their trees have settled, or at the deadline. Its bolts do not
    /// `finish`.
    ///
    /// It first gives the others two seconds to be told the same. If all are, or there are no others,
    /// this is a [`kill`](Self::kill).
    pub fn begin_leave(&self, drain_deadline: Duration) {
        steering::begin_leave(&self.job, drain_deadline);
    }

    /// Takes a checkpoint now, and keeps it in the store under a name until it is removed. A later run
    /// can [start from](crate::Checkpoints::start_from) it. No task may call this.
    ///
    /// # Errors
    /// If the name is invalid or taken, there is no store, or the run ends first.
    pub fn savepoint(&self, name: &str) -> Result<(), ControlError> {
        futures_executor::block_on(savepoints::take(&self.job, name, None))
    }

    /// Begins a [`kill`](Self::kill), and returns once its last checkpoint has been kept as a
    /// [`savepoint`](Self::savepoint). No sink has any output beyond that one.
    ///
    /// # Errors
    /// As for `savepoint`. If the name turns out to be taken, the run ends all the same.
    pub fn stop_at_savepoint(
        &self,
        name: &str,
        drain_deadline: Duration,
    ) -> Result<(), ControlError> {
        futures_executor::block_on(savepoints::take(&self.job, name, Some(drain_deadline)))
    }

    /// Stops asking the spouts for tuples, and returns once each has been told. Tuples in flight,
    /// acks and ticks carry on.
    ///
    /// # Errors
    /// If the run is ending, or a spout does not answer.
    pub fn deactivate(&self) -> Result<(), ControlError> {
        steering::set_active(&self.job, false)?;
        steering::await_spouts(&self.job)
    }

    /// Asks the spouts for tuples again.
    ///
    /// # Errors
    /// If the run is ending, or a spout does not answer.
    pub fn activate(&self) -> Result<(), ControlError> {
        steering::set_active(&self.job, true)?;
        steering::await_spouts(&self.job)
    }

    /// Divides a component's tasks among a new number of executors, and returns once they have
    /// moved. Each task moves between two calls, with its state and its queue.
    ///
    /// # Errors
    /// If there is no such component, or `executors` is zero or more than its tasks, or the run
    /// ends before they have moved.
    pub fn rebalance(&self, component: &str, executors: usize) -> Result<(), ControlError> {
        let component = steering::rebalance(&self.job, component, executors)?;
        steering::await_moves(&self.job, component)
    }

    /// What a bolt's state has for a key now, in whichever worker that is. A task answers between two
    /// calls, ahead of its queue. This waits for up to five seconds.
    ///
    /// `V` is the value of a `State` or `SharedTable`, a `Vec` for a `ListState`, or a `BTreeMap` for a
    /// `MapState`. Wrap a type that has only serde's traits in [`Serde`](storm_core::Serde).
    ///
    /// # Errors
    /// If there is no such state, it has other types, the task does not answer, or the run has ended.
    pub fn look_up<K: StateKey, V: Tuple>(
        &self,
        bolt: &str,
        state: &str,
        key: &K,
    ) -> Result<Lookup<V>, LookupError> {
        Target::find(&self.job, bolt, state)?.typed(key)
    }

    /// The same, for a key that is written in JSON. The value is as `stormctl state` prints it, without
    /// its redacted fields.
    ///
    /// # Errors
    /// As for [`look_up`](Self::look_up).
    pub fn look_up_json(
        &self,
        bolt: &str,
        state: &str,
        key: &str,
    ) -> Result<Lookup<serde_json::Value>, LookupError> {
        Target::find(&self.job, bolt, state)?.json(key)
    }

    /// The metrics at this moment, or the final ones.
    pub fn metrics(&self) -> Metrics {
        snapshot::metrics(&self.job)
    }

    /// Blocks until a component has emitted this many more tuples to show, or for `wait`. It takes
    /// the last of each batch, and at most 100 from a task. `None` if there is no such component.
    ///
    /// Two samples of one component at a time cut each other short.
    pub fn sample(
        &self,
        component: &str,
        tuples: usize,
        wait: Duration,
    ) -> Option<Vec<SampledTuple>> {
        Some(sample::take(&self.job, self.graph().position(component)?, tuples, wait))
    }
}

impl std::fmt::Debug for Running {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Running").field(&self.name()).finish()
    }
}
