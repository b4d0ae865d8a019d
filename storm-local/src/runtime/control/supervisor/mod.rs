//! Takes a job from its start to its outcome: the tasks start, the input ends, all settles, a
//! `Finish` marker goes through the graph, and the tasks exit. In a stateful topology, a rollback has
//! them exit at any point, and a new attempt begins.
//!
//! Each process has a supervisor for its own tasks. They keep in step by publishing their progress.

mod checkpoints;
mod ending;
mod joining;
mod leaving;
mod monitor;
mod outcome;
mod rounds;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, thread};

use storm_core::Fault;
use storm_core::engine::{Claims, Layout};
use storm_core::topology::InvalidTopology;
use tokio::task::JoinSet;

use super::job::{Job, Launch};
use super::worker_hooks::WorkerHooks;
use crate::checkpoint::Repository;
use crate::runtime::inside::set_inside_run;
use crate::runtime::panics::drop_catching;
use crate::runtime::phase::Phase;
use crate::runtime::task::error_log::limit_panic_messages;
use crate::runtime::task::runner::Runner;
use crate::{RunError, StuckTask};
use checkpoints::Checkpointer;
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
    repository: Option<Repository>,
}

impl Supervisor {
    /// Makes the job and its tasks. Nothing runs until [`supervise`](Self::supervise) does.
    pub fn new(launch: Launch<'_>) -> Result<Self, InvalidTopology> {
        limit_panic_messages();
        let (job, events) = Job::new(launch)?;
        let job = Arc::new(job);
        let Layout { checkpoints, graph, seed, .. } = &*job.layout;
        let repository = checkpoints.as_ref().and_then(|policy| {
            let is_simulated = job.attempt().clock.is_virtual();
            Some(Repository::new(policy.store.clone()?, policy, graph, *seed, is_simulated))
        });
        let (monitor, runners, claims) =
            (Monitor::new(job.clone(), events), Vec::new(), Vec::new());
        let mut supervisor = Self { job, monitor, runners, claims, launch_error: None, repository };
        supervisor.make_runners();
        Ok(supervisor)
    }

    fn make_runners(&mut self) {
        self.claims.clear();
        let made = self.job.attempt().tasks.all_local().try_for_each(|task| {
            let (runner, claims) = self.job.make_runner(task.id)?;
            self.runners.push(runner);
            self.claims.extend(claims);
            Ok(())
        });
        self.launch_error = made.err();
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
        let unfinished = self.run_attempts().await;
        job.drop_factory().into_iter().for_each(|error| self.monitor.fail(error));
        job.history.freeze(job.attempt().now());
        ending::part_from_peers(&mut self.monitor).await;
        let outcome = outcome::judge(&job, &self.monitor, unfinished);
        if let Err(error) = &outcome {
            tracing::error!(topology = job.layout.name, "{error}");
        }
        on_end();
        job.conclude(outcome);
    }

    /// Returns the tasks that did not finish, though none of them was stuck itself.
    async fn run_attempts(&mut self) -> Vec<StuckTask> {
        let (mut hooks, mut unfinished) = (WorkerHooks::default(), Vec::new());
        let first = self.job.attempt();
        let mut goes_on = joining::join_peers(&mut self.monitor).await
            && hooks.start(&first).map_err(|error| self.monitor.fail(error)).is_ok();
        self.monitor.may_roll_back = first.is_stateful();
        drop(first);
        while goes_on {
            unfinished = self.run_attempt().await;
            goes_on = self.prepare_another();
        }
        self.retire_attempt();
        let errors = hooks.shut_down(&self.job.attempt());
        errors.into_iter().for_each(|error| self.monitor.fail(error));
        unfinished
    }

    async fn run_attempt(&mut self) -> Vec<StuckTask> {
        let attempt = self.job.attempt();
        let Ok(checkpointer) = self.restore().await else {
            self.monitor.progress.was_cut = !self.monitor.is_void();
            return Vec::new();
        };
        if let Err(error) = self.launch_tasks() {
            self.monitor.fail(error);
            return Vec::new();
        }
        let mut preempt_timer = JoinSet::new();
        if !attempt.clock.is_virtual() {
            preempt_timer.spawn(async move { attempt.preempt_timer.run(&attempt.tasks).await });
        }
        self.run_tasks(checkpointer).await
    }

    /// Begins the next attempt if the last was given up for one, and returns whether it was.
    fn prepare_another(&mut self) -> bool {
        let (attempt, monitor) = (self.job.attempt(), &mut self.monitor);
        if let Some(end) = attempt.completion() {
            monitor.progress.end = Some(end);
            return false;
        }
        if monitor.error.is_some() || !monitor.is_void() {
            return false;
        }
        if monitor.is_launched {
            attempt.barriers.record.rollbacks.fetch_add(1, Relaxed);
            tracing::warn!(topology = self.job.layout.name, "rolling back to the last checkpoint");
        }
        attempt.lifecycle.abandon();
        self.retire_attempt();
        self.monitor.begin_attempt();
        self.make_runners();
        true
    }

    fn retire_attempt(&mut self) {
        let attempt = self.job.attempt();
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
    }

    /// `None` unless the topology is stateful.
    async fn restore(&mut self) -> Result<Option<Checkpointer>, Stopped> {
        let attempt = self.job.attempt();
        if !attempt.is_stateful() {
            return Ok(None);
        } else if self.monitor.is_void() {
            return Err(Stopped);
        }
        let restore = Checkpointer::restore(attempt.clone(), self.repository.clone());
        let restored = self.monitor.wait_for(restore).await?;
        restored.map(Some).map_err(|error| {
            if !self.monitor.is_void() {
                checkpoints::give_up(&attempt, error);
                self.monitor.catch_up();
            }
            Stopped
        })
    }

    fn launch_tasks(&mut self) -> Result<(), RunError> {
        self.launch_error.take().map_or(Ok(()), Err)?;
        let mut executors = self.job.executors.lock();
        for (component, spec) in self.job.layout.graph.components.iter().enumerate() {
            // A rebalance may have come first.
            if executors.generation(component) == 0
                && let Err(error) =
                    executors.replace(component, self.job.orders.executors(component).value)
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

    async fn run_tasks(&mut self, checkpointer: Option<Checkpointer>) -> Vec<StuckTask> {
        let is_drained = self.drain(checkpointer).await.is_ok();
        let monitor = &mut self.monitor;
        let is_void = !is_drained && monitor.is_void();
        if is_void && monitor.error.is_none() {
            monitor.attempt.lifecycle.abandon();
        }
        let is_past_deadline =
            !is_drained && !is_void && monitor.error.is_none() && !monitor.has_departed;
        let late = if is_past_deadline { ending::cut(monitor).await } else { LateTasks::default() };
        let mut stuck = late.busy;
        stuck.extend(ending::exit(monitor, &stuck).await);
        if !stuck.is_empty() {
            monitor.fail(RunError::Stuck(stuck));
        }
        if monitor.error.is_none() && !is_void {
            ending::await_stragglers(monitor, &self.claims).await;
        }
        late.waiting
    }

    /// The whole of a run in which nothing fails, and no deadline passes.
    async fn drain(&mut self, checkpointer: Option<Checkpointer>) -> Result<(), Stopped> {
        let (attempt, monitor) = (&self.job.attempt(), &mut self.monitor);
        let number = monitor.progress.attempt;
        monitor.until(|it| it.all(|worker| worker.attempt == number && worker.has_started)).await?;
        attempt.enter(Phase::Running);
        let mut checkpoints = JoinSet::new();
        checkpointer.into_iter().for_each(|it| it.spawn(&mut checkpoints));
        monitor.until(|it| it.all(|worker| worker.input_has_ended)).await?;
        rounds::settle(monitor).await?;
        if attempt.is_stateful() {
            attempt.post(|entry| entry.is_settled = true);
            monitor.until(|_| attempt.board.read().lead().may_finish).await?;
        } else if !attempt.orders.is_killed()
            && let Err(error) = outcome::check_lost_workers(attempt)
        {
            // Bolts are not told that the input is complete when some of what they made of it is gone.
            monitor.fail(error);
            return Err(Stopped);
        }
        ending::finish(monitor).await?;
        if attempt.is_stateful() {
            attempt.post(|entry| entry.end = monitor.progress.end);
            monitor.until(|_| attempt.completion().is_some()).await?;
        } else if attempt.layout.graph.edges.iter().any(|edge| edge.feedback) {
            // `finish` may have emitted into a cycle.
            rounds::settle(monitor).await?;
        }
        Ok(())
    }
}
