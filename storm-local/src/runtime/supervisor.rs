//! Takes a run from its start to its outcome.
//!
//! Once every spout's input has ended, the supervisor sends `Flush` markers through the graph, one
//! round at a time, whenever a task says that something has happened since the last. A round in
//! which every task was quiet proves that nothing is in flight, on feedback edges either. Then a
//! `Finish` marker follows, and the tasks exit.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use storm_core::engine::{Holdings, Layout, Nanos, Task, nanos};
use storm_core::topology::InvalidTopology;
use storm_core::{Config, End, Fault, Topology};
use tokio::sync::mpsc;

use super::error_log::limit_panic_messages;
use super::host::TaskHost;
use super::inbox::Marker;
use super::platform::Platform;
use super::pulse::Pulse;
use super::run::{Phase, Run};
use super::runner::Runner;
use super::station::Station;
use super::timeouts::Beats;
use super::workers::Workers;
use crate::metrics::Metrics;
use crate::{Report, RunError, StuckTask};

/// What `finish`, and then `cleanup`, get once a deadline has passed or an error has ended the run.
const GRACE: Nanos = 1_000_000_000;
/// Keeps rounds from crowding out a cycle that is still at work.
const ROUND_PAUSE: Nanos = 1_000_000;
const STRAGGLER_POLL: Nanos = 5_000_000;

pub enum Event {
    Started,
    InputEnded,
    FlushWanted,
    Passed {
        marker: Marker,
        is_quiet: bool,
    },
    /// Only wakes the supervisor; the station records it.
    Exited,
    Kill {
        deadline: Nanos,
    },
    Abort(RunError),
}

/// What a run is made from.
pub struct Launch<'a> {
    pub name: &'a str,
    pub config: Config,
    pub topology: Topology,
    pub platform: Arc<dyn Platform>,
    pub seed: u64,
    pub active: bool,
}

impl Launch<'_> {
    /// Makes the tasks. Nothing runs until [`Supervisor::supervise`] does.
    pub fn prepare(self) -> Result<Supervisor, InvalidTopology> {
        limit_panic_messages();
        let clock = self.platform.clock();
        let (layout, blueprint) =
            Layout::new(self.name, self.config, self.topology, clock.epoch(), self.seed)?;
        let (sender, events) = mpsc::unbounded_channel();
        let run = Arc::new(Run::new(layout, self.platform, clock, sender));
        run.is_active.store(self.active, SeqCst);
        let (mut runners, mut holdings) = (Vec::new(), Vec::new());
        for station in run.stations() {
            let host = Arc::new(TaskHost { run: run.clone(), id: station.id });
            let task = blueprint.task(&run.layout, station.id, host, station.record.clone());
            if let Task::Bolt(bolt) = &task {
                holdings.push(bolt.holdings().clone());
            }
            runners.push(Runner::new(run.clone(), station.id, task));
        }
        let beats = Beats::new(&run);
        Ok(Supervisor {
            run,
            events,
            runners,
            holdings,
            beats,
            heard: Heard::default(),
            deadline: Nanos::MAX,
            error: None,
        })
    }
}

pub struct Supervisor {
    run: Arc<Run>,
    events: mpsc::UnboundedReceiver<Event>,
    runners: Vec<Runner>,
    holdings: Vec<Arc<Holdings>>,
    beats: Beats,
    heard: Heard,
    /// When to stop waiting for the tasks.
    deadline: Nanos,
    /// The first reason that the run has failed.
    error: Option<RunError>,
}

/// How many tasks have reported each thing.
#[derive(Default)]
struct Heard {
    started: usize,
    input_ended: usize,
    flushed: usize,
    /// Of those that have flushed in this round.
    restless: usize,
    finished: usize,
    wants_flush: bool,
}

/// The deadline has passed, or the run has failed.
struct Stopped;

impl Supervisor {
    pub fn run(&self) -> Arc<Run> {
        self.run.clone()
    }

    /// `on_end` runs just before the outcome is published.
    pub async fn supervise(mut self, on_end: impl FnOnce()) {
        let run = self.run();
        let pulse = (!run.clock.is_virtual()).then(|| tokio::spawn(Pulse::keep(run.clone())));
        let mut workers = Workers::default();
        let ended = match workers.start(&run).and_then(|()| self.launch_tasks()) {
            Ok(()) => self.see_through().await,
            Err(error) => Err(error),
        };
        {
            let _no_more_rebalances = run.rebalancing.lock();
            run.set_phase(Phase::Exiting);
            run.stations().for_each(|station| station.home().retire());
        }
        self.runners.clear();
        let stopped = workers.shut_down(&run);
        let outcome = ended.and_then(|ended| stopped.map(|()| ended));
        if let Err(error) = &outcome {
            tracing::error!(topology = run.layout.name, "{error}");
        }
        pulse.iter().for_each(|pulse| pulse.abort());
        run.history.freeze(&run);
        on_end();
        run.conclude(outcome.map(|(end, drained)| Report::new(end, drained, Metrics::of(&run))));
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
        Ok(())
    }

    /// Returns how the run ended, and whether it drained.
    async fn see_through(&mut self) -> Result<(End, bool), RunError> {
        let (mut end, mut stuck) = (None, Vec::new());
        let drained = self.drain(&mut end).await.is_ok();
        if !drained && self.error.is_none() {
            stuck = self.cut(&mut end).await;
        }
        stuck.extend(self.exit(&stuck).await);
        if !stuck.is_empty() {
            self.hear(Event::Abort(RunError::Stuck(stuck)));
        }
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        self.account_for_losses().await?;
        Ok((end.unwrap_or(End::Killed), drained))
    }

    async fn drain(&mut self, end: &mut Option<End>) -> Result<(), Stopped> {
        let (tasks, spouts) = (self.run.stations().len(), self.run.spouts().count());
        self.until(|heard| heard.started == tasks).await?;
        self.run.set_phase(Phase::Running);
        self.until(|heard| heard.input_ended == spouts).await?;
        self.settle().await?;
        self.finish(end).await?;
        // `finish` may have emitted into a cycle.
        if self.run.layout.graph.edges.iter().any(|edge| edge.feedback) {
            self.settle().await?;
        }
        Ok(())
    }

    async fn settle(&mut self) -> Result<(), Stopped> {
        let tasks = self.run.stations().len();
        loop {
            (self.heard.flushed, self.heard.restless, self.heard.wants_flush) = (0, 0, false);
            // Only a round that began after the ticks had stopped can be the last.
            let is_settled = self.run.spouts().all(|spout| spout.is_quiet.load(Relaxed));
            self.run.is_settled.store(is_settled, Relaxed);
            self.run.spouts().for_each(|spout| spout.mark(Marker::Flush));
            self.until(|heard| heard.flushed == tasks).await?;
            if is_settled && self.heard.restless == 0 {
                return Ok(());
            } else if !self.run.spouts().all(|spout| spout.is_quiet.load(Relaxed)) {
                self.until(|heard| heard.wants_flush).await?;
                self.pause(ROUND_PAUSE).await;
            }
        }
    }

    async fn finish(&mut self, end: &mut Option<End>) -> Result<(), Stopped> {
        if end.is_none() {
            let why = *end.insert(if self.run.is_killed.load(SeqCst) {
                End::Killed
            } else {
                End::InputEnded
            });
            self.run.spouts().for_each(|spout| spout.mark(Marker::Finish(why)));
        }
        let tasks = self.run.stations().len();
        self.until(|heard| heard.finished == tasks).await
    }

    /// Gives up on the tuples in flight, but still has the bolts finish. Returns the tasks that
    /// stood in the way.
    async fn cut(&mut self, end: &mut Option<End>) -> Vec<StuckTask> {
        let tasks = self.run.stations().len();
        self.deadline = self.run.now() + GRACE;
        if self.until(|heard| heard.started == tasks).await.is_ok() {
            self.run.set_phase(Phase::Cut);
            if self.finish(end).await.is_ok() {
                return Vec::new();
            }
        }
        self.culprits(|station| !station.has_finished.load(Relaxed))
    }

    /// Has the tasks clean up. Returns those that do not, other than the `known` ones.
    async fn exit(&mut self, known: &[StuckTask]) -> Vec<StuckTask> {
        let grace = self.run.now() + GRACE;
        self.deadline = if self.error.is_some() { grace } else { self.deadline.max(grace) };
        self.run.set_phase(Phase::Exiting);
        // A stuck task also holds up those that share its executor.
        let is_known = |(_, busy)| known.iter().any(|stuck| Layout::index(stuck.task) == busy);
        let is_awaited = |station: &Station| {
            !station.has_ended() && !station.seat().busy().is_some_and(is_known)
        };
        while self.run.stations().any(is_awaited) && self.run.now() < self.deadline {
            self.listen(self.deadline).await;
        }
        let stuck = self.culprits(is_awaited);
        while let Ok(event) = self.events.try_recv() {
            self.hear(event);
        }
        stuck
    }

    /// Of the tasks that are late, those that are in a call, or failing that all of them.
    fn culprits(&self, is_late: impl Fn(&Station) -> bool) -> Vec<StuckTask> {
        let late = self.run.stations().filter(|station| is_late(station));
        let (busy, waiting): (Vec<_>, _) = late.partition(|station| station.busy_since().is_some());
        let culprits = if busy.is_empty() { waiting } else { busy };
        culprits.iter().map(|station| station.as_stuck(&self.run.layout)).collect()
    }

    async fn account_for_losses(&mut self) -> Result<(), RunError> {
        // A bolt may have handed untracked tuples to a thread of its own.
        let timeout = nanos(self.run.layout.config.settings().message_timeout);
        let patience = self.run.now().saturating_add(timeout);
        while self.holdings.iter().any(|holdings| holdings.untracked() > 0)
            && self.run.now() < patience.min(self.deadline)
        {
            self.pause(STRAGGLER_POLL).await;
        }
        self.holdings.iter().for_each(|holdings| holdings.write_off());
        let (mut tuples, mut first) = (0, None);
        for station in self.run.stations() {
            let tally = station.record.tally.lock();
            tuples += tally.lost;
            first = first.or_else(|| {
                Some((self.run.layout.spec(station.id).name.to_string(), tally.first_loss.clone()?))
            });
        }
        first.map_or(Ok(()), |(component, cause)| Err(RunError::Lost { tuples, component, cause }))
    }

    async fn until(&mut self, is_done: impl Fn(&Heard) -> bool) -> Result<(), Stopped> {
        loop {
            if self.error.is_none() && is_done(&self.heard) {
                return Ok(());
            } else if self.error.is_some() || self.run.now() >= self.deadline {
                return Err(Stopped);
            }
            self.listen(self.deadline).await;
        }
    }

    async fn pause(&mut self, time: Nanos) {
        let until = self.run.now() + time;
        while self.run.now() < until {
            self.listen(until).await;
        }
    }

    /// Keeps the clocks going until an event comes, or at the latest until `time`.
    async fn listen(&mut self, time: Nanos) {
        let now = self.run.now();
        if now >= self.beats.due {
            self.beats.strike(&self.run, now);
        }
        let wake = time.min(self.beats.due).min(self.run.history.sample_if_due(&self.run, now));
        let wait = Duration::from_nanos(wake.saturating_sub(now));
        if let Ok(Some(event)) = tokio::time::timeout(wait, self.events.recv()).await {
            self.hear(event);
        }
    }

    fn hear(&mut self, event: Event) {
        let heard = &mut self.heard;
        match event {
            Event::Started => heard.started += 1,
            Event::InputEnded => heard.input_ended += 1,
            Event::FlushWanted => heard.wants_flush = true,
            Event::Passed { marker: Marker::Flush, is_quiet } => {
                heard.flushed += 1;
                heard.restless += usize::from(!is_quiet);
            }
            Event::Passed { .. } => heard.finished += 1,
            Event::Exited => {}
            Event::Kill { deadline } => {
                let is_past_draining = self.run.phase() > Phase::Running;
                let grace = if is_past_draining { self.run.now() + GRACE } else { 0 };
                self.deadline = self.deadline.min(deadline.max(grace));
            }
            Event::Abort(error) if self.error.is_some() => {
                tracing::error!(topology = self.run.layout.name, "{error}");
            }
            Event::Abort(error) => self.error = Some(error),
        }
    }
}
