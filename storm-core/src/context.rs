use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::engine::env::TaskEnv;
use crate::hook::TaskHook;
use crate::meter::{Counter, Gauge, Histogram};
use crate::topology::Graph;
use crate::{AnyTuple, Config, Fault, TaskId, Timestamp};

/// A task's view of its topology. It is cheap to clone and keep.
#[derive(Clone)]
pub struct Context(pub(crate) Arc<TaskEnv>);

impl Context {
    /// This task's id.
    pub fn task_id(&self) -> TaskId {
        self.0.id
    }

    /// This task's position among its component's tasks, from 0.
    pub fn task_index(&self) -> usize {
        self.rank().0
    }

    /// How many tasks this component has.
    pub fn task_count(&self) -> usize {
        self.rank().1
    }

    fn rank(&self) -> (usize, usize) {
        self.0.spec().options.hosted_as.unwrap_or_else(|| self.0.layout.rank(self.0.id))
    }

    /// This component's name.
    pub fn component(&self) -> &str {
        &self.0.spec().name
    }

    /// The name that the topology was submitted under.
    pub fn topology_name(&self) -> &str {
        &self.0.layout.name
    }

    /// The tasks of the component called `name`, lowest first.
    pub fn tasks_of(&self, name: &str) -> Option<&[TaskId]> {
        Some(self.0.layout.tasks(self.graph().position(name)?))
    }

    /// The name of the component that `task` belongs to.
    pub fn component_of(&self, task: TaskId) -> &str {
        &self.0.layout.spec(task).name
    }

    /// The worker that runs `task`, from 0.
    pub fn worker_of(&self, task: TaskId) -> usize {
        self.0.layout.placement(task).worker
    }

    /// Every component, stream and edge.
    pub fn graph(&self) -> &Graph {
        &self.0.layout.graph
    }

    /// The topology's configuration.
    pub fn config(&self) -> &Config {
        &self.0.layout.config
    }

    /// The time. In a simulation it is virtual, so prefer it to [`Instant::now`].
    pub fn now(&self) -> Instant {
        self.0.layout.start + Duration::from_nanos(self.0.now())
    }

    /// The time by the wall clock, which a simulation replaces with its own.
    pub fn timestamp(&self) -> Timestamp {
        self.0.host.clock.timestamp()
    }

    /// For a bolt, how far event time has come: no more input is expected with a time at or before
    /// this. It begins as [`Timestamp::MIN`], and is [`Timestamp::MAX`] once the input has ended.
    #[inline]
    pub fn watermark(&self) -> Timestamp {
        Timestamp::from_millis(self.0.watermark.load(Relaxed))
    }

    /// Whether watermarks reach this task, or it makes them.
    pub fn has_watermarks(&self) -> bool {
        self.0.layout.watermarked[self.0.component]
    }

    /// For a spout with a [`disorder`](crate::topology::Options::disorder()): promises that nothing it
    /// emits from now on has a time at or before `time`. That moves time on while it has no tuples.
    pub fn advance_watermark(&self, time: Timestamp) {
        self.0.watermark.fetch_max(time.millis(), Relaxed);
    }

    /// Whether a tuple of this time moves a spout's watermark, as all do but those past its
    /// [`max_lead`](crate::topology::Options::max_lead()). Ask it before you promise a time that
    /// you have read from a record.
    pub fn moves_watermark(&self, time: Timestamp) -> bool {
        self.0.lead_limit.allows(time, &*self.0.host.clock)
    }

    /// In `timer`: whether that timer went by the clock, and not by event time.
    pub fn is_clock_timer(&self) -> bool {
        self.0.is_clock_timer.load(Relaxed)
    }

    /// Whether the topology takes checkpoints, in place of tracking trees.
    pub fn is_stateful(&self) -> bool {
        self.0.is_stateful()
    }

    /// For a bolt: whether a call of `execute` that fails is undone, and the task goes on. What the
    /// bolt keeps in its own fields is then its own to put back. Otherwise the task starts anew.
    pub fn undoes_calls(&self) -> bool {
        self.0.is_careful.load(Relaxed) || (self.is_stateful() && self.0.hooks.any())
    }

    /// For a bolt of a stateful topology whose results come later than its input, as a window's do. Those
    /// could be no request's replies, so each [request](crate::Spout::MAKES_REQUESTS) that reaches it fails.
    pub fn refuse_requests(&self) {
        self.0.refuses_requests.store(true, Relaxed);
    }

    /// Has the next checkpoint begin as soon as it can, from any thread.
    #[doc(hidden)]
    pub fn request_checkpoint(&self) {
        self.0.host.checkpoints.request();
    }

    /// For a spout that is [read first](crate::topology::Options::read_first()): this task has
    /// emitted all that its source had at the start, so the other spouts may begin.
    pub fn end_backlog(&self) {
        self.0.host.checkpoints.end_backlog();
    }

    /// For a bolt of a stateful topology: sends an input to its `dead_letters`, before the next
    /// barrier.
    #[doc(hidden)]
    pub fn give_up_on(&self, tuple: Box<dyn AnyTuple>, tries: u32, cause: String) {
        self.0.give_up_on(tuple, tries, cause);
    }

    /// Whether the task runs in a simulation, where a thread of its own would break determinism.
    pub fn is_simulated(&self) -> bool {
        self.0.host.clock.is_simulated()
    }

    /// A random seed for this task, which a simulation derives from its own.
    pub fn seed(&self) -> u64 {
        self.0.seed()
    }

    /// Wakes this task's spout from [`Next::Sleep`](crate::Next::Sleep) or
    /// [`Next::Idle`](crate::Next::Idle), or has its bolt [woken](crate::Bolt::woken), from any
    /// thread.
    pub fn waker(&self) -> Waker {
        self.0.host.signal.clone().into()
    }

    /// Counts and logs an error that fails no tuple and ends no run, from any thread.
    pub fn report_error(&self, error: impl fmt::Display) {
        self.0.host.errors.report("the background", &Fault::new(error));
    }

    /// For a spout: whether a tuple of one of this task's trees is waiting for a bolt. Any tuple
    /// that waits in another worker counts.
    #[doc(hidden)]
    pub fn has_queued_tuples(&self) -> bool {
        self.0.host.timeouts.has_queued_tuples()
    }

    /// Registers a hook for this task. Call it from `open` or `prepare`.
    pub fn add_task_hook(&self, hook: impl TaskHook) {
        self.add_boxed_hook(Box::new(hook));
    }

    /// This task's counter called `name`, which appears in its metrics.
    pub fn counter(&self, name: &str) -> Counter {
        self.0.record.meters.lock().counters.entry(name.to_owned()).or_default().clone()
    }

    /// This task's gauge called `name`, which appears in its metrics.
    pub fn gauge(&self, name: &str) -> Gauge {
        self.0.record.meters.lock().gauges.entry(name.to_owned()).or_default().clone()
    }

    /// This task's histogram called `name`, which appears in its metrics.
    pub fn histogram(&self, name: &str) -> Histogram {
        self.0.record.meters.lock().histograms.entry(name.to_owned()).or_default().clone()
    }

    pub(crate) fn add_boxed_hook(&self, mut hook: Box<dyn TaskHook>) {
        hook.prepare(self);
        self.0.hooks.add(hook);
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("Context");
        context.field("component", &self.component()).field("task", &self.0.id);
        context.finish_non_exhaustive()
    }
}
