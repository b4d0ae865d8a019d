//! Takes a job from its start to its outcome: the tasks start, the input ends, all settles, a
//! `Finish` marker goes through the graph, and the tasks exit.
//!
//! Each process has a supervisor for its own tasks. They keep in step by publishing their progress.

mod ending;
mod monitor;
mod outcome;
mod rounds;

use std::sync::Arc;
use std::{io, thread};

use storm_core::Fault;
use storm_core::engine::Claims;
use storm_core::topology::InvalidTopology;

use super::job::{Job, Launch};
use super::worker_hooks::WorkerHooks;
use crate::runtime::inside::set_inside_run;
use crate::runtime::panics::drop_catching;
use crate::runtime::phase::Phase;
use crate::runtime::task::error_log::limit_panic_messages;
use crate::runtime::task::runner::Runner;
use crate::{RunError, StuckTask};
use ending::LateTasks;
use monitor::{Monitor, Stopped};

pub struct Supervisor {
    job: Arc<Job>,
    monitor: Monitor,
    /// Until they are given to their executors.
    runners: Vec<Runner>,
    claims: Vec<Arc<Claims>>,
    /// Why a task could not be made. It waits until the other workers can be told.
    launch_error: Option<RunError>,
}

impl Supervisor {
    /// Makes the job and its tasks. Nothing runs until [`supervise`](Self::supervise) does.
    pub fn new(launch: Launch<'_>) -> Result<Self, InvalidTopology> {
        limit_panic_messages();
        let (job, events) = Job::new(launch)?;
        let job = Arc::new(job);
        let (mut runners, mut claims) = (Vec::new(), Vec::new());
        let made = job.attempt.tasks.all_local().try_for_each(|task| {
            let (runner, bolt_claims) = job.make_runner(task.id)?;
            runners.push(runner);
            claims.extend(bolt_claims);
            Ok(())
        });
        Ok(Self {
            monitor: Monitor::new(job.clone(), events),
            job,
            runners,
            claims,
            launch_error: made.err(),
        })
    }

    pub fn job(&self) -> Arc<Job> {
        self.job.clone()
    }

    /// Supervises on a thread of its own, so that no blocked task can delay it.
    pub fn spawn(self, on_end: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let (started, start) = std::sync::mpsc::channel();
        thread::Builder::new().name("supervisor".into()).spawn(move || {
            // Built here, because a runtime may not be dropped inside the caller's, if it has one.
            match tokio::runtime::Builder::new_current_thread().enable_time().build() {
                Ok(runtime) => {
                    drop(started);
                    // Worker hooks are called on this thread.
                    set_inside_run(true);
                    runtime.block_on(self.supervise(on_end));
                }
                Err(error) => drop(started.send(error)),
            }
        })?;
        start.recv().map_or(Ok(()), Err)
    }

    /// `on_end` runs just before the outcome is published.
    pub async fn supervise(mut self, on_end: impl FnOnce()) {
        let job = self.job();
        let unfinished = self.run_attempt().await;
        job.drop_factory().into_iter().for_each(|error| self.monitor.fail(error));
        job.history.freeze(job.attempt.now());
        ending::part_from_peers(&mut self.monitor).await;
        let outcome = outcome::judge(&job, &self.monitor, unfinished);
        if let Err(error) = &outcome {
            tracing::error!(topology = job.layout.name, "{error}");
        }
        on_end();
        job.conclude(outcome);
    }

    /// Returns the tasks that did not finish, though none of them was stuck itself.
    async fn run_attempt(&mut self) -> Vec<StuckTask> {
        let attempt = self.job.attempt.clone();
        let preempt_timer = (!attempt.clock.is_virtual()).then(|| {
            let attempt = attempt.clone();
            tokio::spawn(async move { attempt.preempt_timer.run(&attempt.tasks).await })
        });
        let (mut hooks, mut unfinished) = (WorkerHooks::default(), Vec::new());
        if self.join_peers().await {
            match hooks.start(&attempt).and_then(|()| self.launch_tasks()) {
                Ok(()) => unfinished = self.run_tasks().await,
                Err(error) => self.monitor.fail(error),
            }
        }
        {
            // Under the lock, so that no rebalance starts an executor after this.
            let executors = self.job.executors.lock();
            attempt.enter(Phase::Exiting);
            executors.retire_all();
        }
        for unlaunched in self.runners.drain(..) {
            let task = unlaunched.id();
            if let Err(cause) = drop_catching(unlaunched) {
                self.monitor.fail(attempt.task_error(task, "drop", cause));
            }
        }
        hooks.shut_down(&attempt).into_iter().for_each(|error| self.monitor.fail(error));
        preempt_timer.iter().for_each(|timer| timer.abort());
        unfinished
    }

    /// Waits to hear from every other worker, and returns whether there is a run to take part in.
    async fn join_peers(&mut self) -> bool {
        let (attempt, monitor) = (&self.job.attempt, &mut self.monitor);
        if !attempt.processes.has_peers() {
            return true;
        }
        let has_joined = monitor.until(|it| it.all(|_| true)).await.is_ok();
        if has_joined && monitor.any(|worker| worker.end.is_some() || worker.has_ended) {
            // Unless they have failed, the others ended with an earlier process in this one's place.
            let lost = RunError::WorkerLost { workers: vec![attempt.processes.own()] };
            monitor.fail(attempt.statuses.error().unwrap_or(lost));
        }
        monitor.progress.was_cut = !has_joined;
        has_joined && monitor.error.is_none()
    }

    fn launch_tasks(&mut self) -> Result<(), RunError> {
        self.launch_error.take().map_or(Ok(()), Err)?;
        let mut executors = self.job.executors.lock();
        for (component, spec) in self.job.layout.graph.components.iter().enumerate() {
            // A rebalance may have come first.
            if executors.generation(component) == 0
                && let Err(error) = executors.replace(component, spec.options.executor_count())
            {
                let what = format!(
                    "could not start the executors of `{}`; use fewer, or raise the process's limits",
                    spec.name
                );
                return Err(RunError::Worker { what, cause: Fault::from(error) });
            }
        }
        self.runners.drain(..).for_each(|runner| executors.admit(runner));
        self.monitor.is_launched = true;
        Ok(())
    }

    async fn run_tasks(&mut self) -> Vec<StuckTask> {
        let is_drained = self.drain().await.is_ok();
        let monitor = &mut self.monitor;
        let is_past_deadline = !is_drained && monitor.error.is_none();
        let late = if is_past_deadline { ending::cut(monitor).await } else { LateTasks::default() };
        let mut stuck = late.busy;
        stuck.extend(ending::exit(monitor, &stuck).await);
        if !stuck.is_empty() {
            monitor.fail(RunError::Stuck(stuck));
        }
        if monitor.error.is_none() {
            ending::await_stragglers(monitor, &self.claims).await;
        }
        late.waiting
    }

    /// The whole of a run in which nothing fails, and no deadline passes.
    async fn drain(&mut self) -> Result<(), Stopped> {
        let (attempt, monitor) = (&self.job.attempt, &mut self.monitor);
        monitor.until(|it| it.all(|worker| worker.has_started)).await?;
        attempt.enter(Phase::Running);
        monitor.until(|it| it.all(|worker| worker.input_has_ended)).await?;
        rounds::settle(monitor).await?;
        // Bolts are not told that the input is complete when some of what they made of it is gone.
        if !attempt.orders.is_killed()
            && let Err(error) = outcome::check_lost_workers(attempt)
        {
            monitor.fail(error);
            return Err(Stopped);
        }
        ending::finish(monitor).await?;
        // `finish` may have emitted into a cycle.
        if attempt.layout.graph.edges.iter().any(|edge| edge.feedback) {
            rounds::settle(monitor).await?;
        }
        Ok(())
    }
}
