use std::time::Duration;

use crate::RetryPolicy;

/// One component's options: what `topology!` takes in brackets after its name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Options {
    /// See [`Options::executors()`].
    pub executors: Option<usize>,
    /// See [`Options::tasks()`].
    pub tasks: Option<usize>,
    /// See [`Options::shared_pool()`].
    pub shared_pool: Option<bool>,
    /// See [`Options::message_timeout()`].
    pub message_timeout: Option<Duration>,
    /// See [`Options::max_pending()`].
    pub max_pending: Option<usize>,
    /// See [`Options::queue_capacity()`].
    pub queue_capacity: Option<usize>,
    /// See [`Options::tick()`].
    pub tick: Option<Duration>,
    /// See [`Options::concurrency()`].
    pub concurrency: Option<usize>,
    /// See [`Options::ordered()`].
    pub ordered: Option<bool>,
    /// See [`Options::timeout()`].
    pub timeout: Option<Duration>,
    /// See [`Options::retries()`].
    pub retries: Option<RetryPolicy>,
    /// See [`Options::at_least_once()`].
    pub at_least_once: Option<bool>,
    /// See [`Options::read_first()`].
    pub read_first: Option<bool>,
    /// See [`Options::disorder()`].
    pub disorder: Option<Duration>,
    /// See [`Options::idle_after()`].
    pub idle_after: Option<Duration>,
    /// See [`Options::max_drift()`].
    pub max_drift: Option<Duration>,
    /// See [`Options::max_lead()`].
    pub max_lead: Option<Duration>,
    /// See [`Options::open_ended()`].
    pub open_ended: Option<bool>,
    /// For a lone task that stands for one of several in another engine: the index and the count
    /// that its [`Context`](crate::Context) reports.
    pub hosted_as: Option<(usize, usize)>,
}

impl Options {
    /// How many executors run the component's tasks at first (1).
    pub fn executors(self, executors: usize) -> Self {
        Self { executors: Some(executors), ..self }
    }

    /// How many instances it has, for the topology's life (as many as executors).
    pub fn tasks(self, tasks: usize) -> Self {
        Self { tasks: Some(tasks), ..self }
    }

    /// Overrides [`Config::shared_pool`](crate::Config::shared_pool). With `false`, every call is
    /// made on the executor's own thread, which a quick one would otherwise leave.
    pub fn shared_pool(self, shared: bool) -> Self {
        Self { shared_pool: Some(shared), ..self }
    }

    /// For a spout, overrides [`Config::message_timeout`](crate::Config::message_timeout).
    pub fn message_timeout(self, timeout: Duration) -> Self {
        Self { message_timeout: Some(timeout), ..self }
    }

    /// For a spout, overrides [`Config::max_pending`](crate::Config::max_pending).
    pub fn max_pending(self, trees: usize) -> Self {
        Self { max_pending: Some(trees), ..self }
    }

    /// For a bolt, overrides [`Config::queue_capacity`](crate::Config::queue_capacity).
    pub fn queue_capacity(self, tuples: usize) -> Self {
        Self { queue_capacity: Some(tuples), ..self }
    }

    /// For a bolt, how often its `tick` runs.
    pub fn tick(self, period: Duration) -> Self {
        Self { tick: Some(period), ..self }
    }

    /// For an async bolt, how many calls each task has in flight (1).
    pub fn concurrency(self, calls: usize) -> Self {
        Self { concurrency: Some(calls), ..self }
    }

    /// For an async bolt, whether output keeps the order of input (it does).
    pub fn ordered(self, ordered: bool) -> Self {
        Self { ordered: Some(ordered), ..self }
    }

    /// For an async bolt, how long one call may take (the message timeout).
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// For a bolt of a stateful topology, how often and how soon a failed call is tried again.
    pub fn retries(self, policy: RetryPolicy) -> Self {
        Self { retries: Some(policy), ..self }
    }

    /// For a spout of a stateful topology, accepts that it cannot go back to a checkpoint. After a
    /// restart, what it emits again counts again, and what it does not is lost.
    pub fn at_least_once(self, accepts: bool) -> Self {
        Self { at_least_once: Some(accepts), ..self }
    }

    /// For a spout of a stateful topology, has the other spouts wait at each start until its backlog
    /// has been processed. That is all it emits before it is done, or calls
    /// [`end_backlog`](crate::Context::end_backlog).
    pub fn read_first(self, is_first: bool) -> Self {
        Self { read_first: Some(is_first), ..self }
    }

    /// Has a spout make watermarks. No tuple should be more than this older than one that came before
    /// it in its partition or file, or in its task if it has neither.
    ///
    /// With `Duration::MAX`, only [`advance_watermark`](crate::Context::advance_watermark) moves time.
    pub fn disorder(self, most: Duration) -> Self {
        Self { disorder: Some(most), ..self }
    }

    /// For a spout with a [`disorder`](Self::disorder()), lets time go on without a partition, file or
    /// task that has had nothing to give for this long. What it gives later may be late.
    pub fn idle_after(self, time: Duration) -> Self {
        Self { idle_after: Some(time), ..self }
    }

    /// For a spout with a [`disorder`](Self::disorder()), how far it may be ahead in event time of one
    /// that is catching up, before it is paused. By default a task may be 65,536 tuples ahead.
    pub fn max_drift(self, time: Duration) -> Self {
        Self { max_drift: Some(time), ..self }
    }

    /// For a spout with a [`disorder`](Self::disorder()), how far a tuple may be ahead of the
    /// clock, and still move the watermark (a century).
    pub fn max_lead(self, time: Duration) -> Self {
        Self { max_lead: Some(time), ..self }
    }

    /// For a spout with a [`disorder`](Self::disorder()), says that a later run will find more in its
    /// source. When it is done, event time stays where it is, and open windows are left to that run.
    pub fn open_ended(self, is_open: bool) -> Self {
        Self { open_ended: Some(is_open), ..self }
    }

    /// The number of executors, with the default applied.
    pub fn executor_count(&self) -> usize {
        self.executors.unwrap_or(1)
    }

    /// The number of tasks, with the default applied.
    pub fn task_count(&self) -> usize {
        self.tasks.unwrap_or(self.executor_count())
    }
}
