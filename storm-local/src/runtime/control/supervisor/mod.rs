//! Takes a run from its start to its outcome: the tasks start, the input ends, all settles, a
//! `Finish` marker goes through the graph, and the tasks exit.
//!
//! Each process has a supervisor for its own tasks. They keep in step by publishing their progress.

mod launch;
mod listen;
mod rounds;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use storm_core::engine::{Claims, Layout, Nanos, nanos};
use storm_core::{End, Fault};
use tokio::sync::mpsc;

use super::attempt::{Attempt, Phase};
use super::timeouts::Beats;
use super::worker_hooks::Workers;
use crate::metrics::Metrics;
use crate::runtime::net::Progress;
use crate::runtime::queue::inbox::Marker;
use crate::runtime::task::preempt::PreemptTimer;
use crate::runtime::task::runner::Runner;
use crate::runtime::task::shared::TaskShared;
use crate::{Report, RunError, StuckTask};
pub use launch::Launch;
pub use listen::Event;
use listen::Heard;

/// What `finish`, and then `cleanup`, get once a deadline has passed or an error has ended the run.
const GRACE: Nanos = 1_000_000_000;
const STRAGGLER_POLL: Nanos = 5_000_000;

pub struct Supervisor {
    run: Arc<Attempt>,
    events: mpsc::UnboundedReceiver<Event>,
    runners: Vec<Runner>,
    holdings: Vec<Arc<Claims>>,
    /// How many there are in this process.
    tasks: usize,
    spouts: usize,
    is_launched: bool,
    beats: Beats,
    figures_due: Nanos,
    heard: Heard,
    progress: Progress,
    /// When to stop waiting for the tasks.
    deadline: Nanos,
    /// The first reason that the run has failed.
    error: Option<RunError>,
}

/// The deadline has passed, or the run has failed.
struct Stopped;

impl Supervisor {
    fn new(
        run: Arc<Attempt>,
        events: mpsc::UnboundedReceiver<Event>,
        runners: Vec<Runner>,
        holdings: Vec<Arc<Claims>>,
    ) -> Self {
        Self {
            tasks: runners.len(),
            spouts: run.spouts().count(),
            is_launched: false,
            beats: Beats::new(&run),
            figures_due: 0,
            heard: Heard::default(),
            progress: Progress::default(),
            deadline: Nanos::MAX,
            error: None,
            run,
            events,
            runners,
            holdings,
        }
    }

    pub fn run(&self) -> Arc<Attempt> {
        self.run.clone()
    }

    /// `on_end` runs just before the outcome is published.
    pub async fn supervise(mut self, on_end: impl FnOnce()) {
        let run = self.run();
        let pulse =
            (!run.clock.is_virtual()).then(|| tokio::spawn(PreemptTimer::keep(run.clone())));
        let (mut workers, mut unfinished) = (Workers::default(), Vec::new());
        if self.join().await {
            match workers.start(&run).and_then(|()| self.launch_tasks()) {
                Ok(()) => unfinished = self.see_through().await,
                Err(error) => self.fail(error),
            }
        }
        {
            let _no_more_rebalances = run.rebalancing.lock();
            run.set_phase(Phase::Exiting);
            run.local_stations().for_each(|station| station.home().retire());
        }
        self.runners.clear();
        workers.shut_down(&run).unwrap_or_else(|error| self.fail(error));
        pulse.iter().for_each(|pulse| pulse.abort());
        run.history.freeze(&run);
        self.take_leave().await;
        let outcome = self.outcome(unfinished);
        if let Err(error) = &outcome {
            tracing::error!(topology = run.layout.name, "{error}");
        }
        on_end();
        run.conclude(outcome);
    }

    /// Waits to hear from every other worker, and returns whether there is a run to take part in.
    async fn join(&mut self) -> bool {
        if self.run.peers.is_alone() {
            return true;
        }
        let has_joined = self.until(|it| it.all(|_| true)).await.is_ok();
        if has_joined && self.any(|worker| worker.end.is_some() || worker.has_ended) {
            // Unless they have failed, the others ended with an earlier process in this one's place.
            let lost = RunError::WorkerLost { workers: self.run.peers.me.into_iter().collect() };
            self.fail(self.run.error.get().cloned().unwrap_or(lost));
        }
        self.progress.was_cut = !has_joined;
        has_joined && self.error.is_none()
    }

    fn launch_tasks(&mut self) -> Result<(), RunError> {
        let _alone = self.run.rebalancing.lock();
        for (component, spec) in self.run.layout.graph.components.iter().enumerate() {
            // A rebalance may have come first.
            if !self.run.station(self.run.layout.tasks(component)[0]).is_seated() {
                self.run.seat_tasks(component, spec.options.executor_count()).map_err(|error| RunError::Worker {
                    what: format!("could not start the executors of `{}`; use fewer, or raise the process's limits", spec.name),
                    cause: Fault::from(error),
                })?;
            }
        }
        for runner in self.runners.drain(..) {
            self.run.station(runner.id()).home().admit(runner);
        }
        self.is_launched = true;
        Ok(())
    }

    /// Returns the tasks that did not finish, though none of them was stuck itself.
    async fn see_through(&mut self) -> Vec<StuckTask> {
        let (mut stuck, mut unfinished) = (Vec::new(), Vec::new());
        if self.drain().await.is_err() && self.error.is_none() {
            self.progress.was_cut = true;
            if self.cut().await.is_err() {
                (stuck, unfinished) = self.culprits(|station| !station.has_finished.load(Relaxed));
            }
        }
        stuck.extend(self.exit(&stuck).await);
        if !stuck.is_empty() {
            self.fail(RunError::Stuck(stuck));
        }
        if self.error.is_none() {
            self.await_stragglers().await;
        }
        unfinished
    }

    async fn drain(&mut self) -> Result<(), Stopped> {
        self.until(|it| it.all(|worker| worker.has_started)).await?;
        self.run.set_phase(Phase::Running);
        self.until(|it| it.all(|worker| worker.input_has_ended)).await?;
        self.settle().await?;
        // Bolts are not told that the input is complete when some of what they made of it is gone.
        if let Some(error) = self.lost_workers().filter(|_| !self.run.is_killed.load(SeqCst)) {
            self.fail(error);
            return Err(Stopped);
        }
        self.finish().await?;
        // `finish` may have emitted into a cycle.
        if self.run.layout.graph.edges.iter().any(|edge| edge.feedback) {
            self.settle().await?;
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<(), Stopped> {
        if self.progress.end.is_none() {
            let why = if self.run.is_killed.load(SeqCst) { End::Killed } else { End::InputEnded };
            self.progress.end = Some(why);
            self.run.spouts().for_each(|spout| spout.mark(Marker::Finish(why)));
        }
        self.until(|it| it.all(|worker| worker.has_finished)).await
    }

    /// Gives up on the tuples in flight, but still has the bolts finish.
    async fn cut(&mut self) -> Result<(), Stopped> {
        self.deadline = self.run.now() + GRACE;
        self.until(|it| it.progress.has_started).await?;
        self.run.set_phase(Phase::Cut);
        self.finish().await
    }

    /// Has the tasks clean up. Returns those that do not, other than the `known` ones.
    async fn exit(&mut self, known: &[StuckTask]) -> Vec<StuckTask> {
        let grace = self.run.now() + GRACE;
        self.deadline = if self.error.is_some() { grace } else { self.deadline.max(grace) };
        self.run.set_phase(Phase::Exiting);
        // A stuck task also holds up those that share its executor.
        let is_known = |(_, busy)| known.iter().any(|stuck| Layout::index(stuck.task) == busy);
        let is_awaited = |station: &TaskShared| {
            !station.has_ended() && !station.seat().busy().is_some_and(is_known)
        };
        while self.run.local_stations().any(is_awaited) && self.run.now() < self.deadline {
            self.listen(self.deadline).await;
        }
        let (busy, waiting) = self.culprits(is_awaited);
        while let Ok(event) = self.events.try_recv() {
            self.hear(event);
        }
        if busy.is_empty() { waiting } else { busy }
    }

    /// Of the tasks that are late: those that are in a call, and the others.
    fn culprits(&self, is_late: impl Fn(&TaskShared) -> bool) -> (Vec<StuckTask>, Vec<StuckTask>) {
        let late = self.run.local_stations().filter(|station| is_late(station));
        let (busy, waiting): (Vec<_>, _) = late.partition(|station| station.busy_since().is_some());
        let name = |tasks: Vec<&TaskShared>| {
            tasks.iter().map(|it| it.as_stuck(&self.run.layout)).collect()
        };
        (name(busy), name(waiting))
    }

    /// A bolt may have handed untracked tuples to a thread of its own.
    async fn await_stragglers(&mut self) {
        let patience = self.run.now().saturating_add(self.message_timeout());
        while self.holdings.iter().any(|holdings| holdings.untracked() > 0)
            && self.run.now() < patience.min(self.deadline)
        {
            self.within(STRAGGLER_POLL, |_| false).await;
        }
        self.holdings.iter().for_each(|holdings| holdings.write_off());
    }

    /// Tells the other workers that this one has ended, and waits to hear the same of them.
    async fn take_leave(&mut self) {
        self.progress.has_ended = true;
        let is_gone =
            |it: &Self| it.run.has_left.load(Relaxed) || it.all(|worker| worker.has_ended);
        let mut last_contact = self.run.now();
        while !is_gone(self) {
            let mut awaited =
                self.run.peer_progress().filter(|(.., told)| !told.is_some_and(|it| it.has_ended));
            let (now, is_in_touch) = (self.run.now(), awaited.all(|(_, is_up, _)| is_up));
            drop(awaited);
            last_contact = if is_in_touch { now } else { last_contact };
            let is_hurried = self.error.is_some() || now >= self.deadline;
            if now - last_contact >= if is_hurried { GRACE / 2 } else { self.message_timeout() } {
                break;
            }
            self.within(GRACE / 8, is_gone).await;
        }
        self.within(5 * GRACE, |it| it.run.has_left.load(Relaxed) || it.run.is_end_delivered())
            .await;
        while let Ok(event) = self.events.try_recv() {
            self.hear(event);
        }
    }

    fn outcome(&mut self, unfinished: Vec<StuckTask>) -> Result<Report, RunError> {
        let run = &self.run;
        let silent = run.peer_progress().filter(|(.., told)| !told.is_some_and(|it| it.has_ended));
        let workers: Vec<_> = silent.map(|(worker, ..)| worker).collect();
        let error = (self.error.take())
            .or((!workers.is_empty()).then_some(RunError::Unreachable { workers }))
            .or((!unfinished.is_empty()).then_some(RunError::Stuck(unfinished)))
            .or_else(|| run.losses())
            // Without acking, nothing has replayed what was lost with a worker.
            .or_else(|| self.lost_workers().filter(|_| !run.layout.config.settings().acking));
        let (end, is_drained) =
            (self.progress.end.unwrap_or(End::Killed), !self.any(|it| it.was_cut));
        error.map_or_else(|| Ok(Report::new(end, is_drained, Metrics::of(run))), Err)
    }

    fn lost_workers(&self) -> Option<RunError> {
        let workers: Vec<_> = self.run.peers.lost.lock().iter().copied().collect();
        (!workers.is_empty()).then_some(RunError::WorkerLost { workers })
    }

    fn message_timeout(&self) -> Nanos {
        nanos(self.run.layout.config.settings().message_timeout)
    }
}
