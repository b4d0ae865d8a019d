//! How the supervisor waits, and what it learns meanwhile.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use storm_core::engine::Nanos;

use super::leaving::{self, Verdict};
use crate::RunError;
use crate::runtime::control::job::Job;
use crate::runtime::control::steering;
use crate::runtime::control::timeouts::TimeoutTicker;
use crate::runtime::events::{Event, EventReceiver};
use crate::runtime::marker::Marker;
use crate::runtime::net::status::Progress;
use crate::runtime::phase::Phase;
use crate::runtime::task::attempt::Attempt;

/// What `finish`, and then `cleanup`, get once a deadline has passed or an error has ended the run.
pub const GRACE: Nanos = 1_000_000_000;
/// How often a worker sends its tasks' stats to the others.
const STATS_PERIOD: Nanos = 500_000_000;
/// Thousands of tasks may report at once, and the supervisor need not take stock after each.
const EVENTS_PER_WAKE: usize = 4_096;

/// Every wait of the supervisor goes through this, which keeps the job's clocks going meanwhile.
pub struct Monitor {
    pub attempt: Arc<Attempt>,
    /// This worker's.
    pub progress: Progress,
    pub round: Round,
    /// When to stop waiting for the tasks.
    pub deadline: Nanos,
    /// The first reason that the run has failed.
    pub error: Option<RunError>,
    /// Whether this worker has left the run to the others, as it was told to.
    pub has_departed: bool,
    /// Whether the tasks have been given to their executors.
    pub is_launched: bool,
    /// Whether a wait ends when the attempt is to be given up for another.
    pub may_roll_back: bool,
    asked_for_way_at: Option<Nanos>,
    job: Arc<Job>,
    events: EventReceiver,
    counts: TaskCounts,
    timeouts: TimeoutTicker,
    stats_due: Nanos,
}

/// The deadline has passed, the run has failed, this worker has departed, or the attempt is
/// [void](Monitor::is_void).
pub struct Stopped;

/// How many of this process's tasks there are, and how many have reported each thing.
#[derive(Default)]
struct TaskCounts {
    all: usize,
    spouts: usize,
    started: usize,
    input_ended: usize,
    quiet_spouts: usize,
    finished: usize,
}

impl TaskCounts {
    fn of(Attempt { tasks, .. }: &Attempt) -> Self {
        Self { all: tasks.all_local().count(), spouts: tasks.spouts().len(), ..Self::default() }
    }
}

/// The latest round of `Flush` markers.
#[derive(Default)]
pub struct Round {
    pub number: u64,
    passed: usize,
    /// Whether a task that has passed it had work left to do.
    pub has_found_work: bool,
    wants_another: bool,
}

impl Round {
    /// Markers from other workers may bring a round here before the supervisor knows of it.
    pub fn advance_to(&mut self, number: u64) {
        if number > self.number {
            *self = Self { number, ..Self::default() };
        }
    }
}

impl Monitor {
    pub fn new(job: Arc<Job>, events: EventReceiver) -> Self {
        let attempt = job.attempt();
        Self {
            progress: Progress::default(),
            round: Round::default(),
            deadline: Nanos::MAX,
            error: None,
            has_departed: false,
            asked_for_way_at: None,
            is_launched: false,
            may_roll_back: false,
            counts: TaskCounts::of(&attempt),
            timeouts: TimeoutTicker::new(&attempt),
            stats_due: if attempt.processes.has_peers() { 0 } else { Nanos::MAX },
            attempt,
            job,
            events,
        }
    }

    /// Moves on to the job's next attempt.
    pub fn begin_attempt(&mut self) {
        self.catch_up();
        self.progress = Progress { attempt: self.job.begin_attempt(), ..Progress::default() };
        self.attempt = self.job.attempt();
        (self.counts, self.timeouts) =
            (TaskCounts::of(&self.attempt), TimeoutTicker::new(&self.attempt));
        (self.round, self.is_launched) = (Round::default(), false);
        self.deadline = self.attempt.orders.snapshot().kill_at.unwrap_or(Nanos::MAX);
    }

    /// Whether a rollback has been asked for, or an earlier attempt turns out to have completed the run.
    pub fn is_void(&self) -> bool {
        self.may_roll_back && {
            let entries = self.attempt.board.read();
            entries.next_attempt() > self.progress.attempt
                || (entries.own().completion.is_some() && self.progress.end.is_none())
        }
    }

    /// Whether it holds for every worker. Of one that has not told, nothing does.
    pub fn all(&self, holds: impl Fn(Progress) -> bool) -> bool {
        let peers = self.attempt.statuses.peers();
        holds(self.progress) && peers.iter().all(|(_, told)| told.is_some_and(&holds))
    }

    pub fn any(&self, holds: impl Fn(Progress) -> bool) -> bool {
        let peers = self.attempt.statuses.peers();
        holds(self.progress) || peers.iter().any(|(_, told)| told.is_some_and(&holds))
    }

    /// Whether every task of this process has passed the latest round.
    pub fn is_round_passed(&self) -> bool {
        self.round.passed == self.counts.all
    }

    pub async fn until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<(), Stopped> {
        loop {
            self.publish();
            // Asked first, since a peer's progress is never newer than its entry on the board.
            let is_done = is_done(self);
            let next_look = self.consider_leaving();
            if self.error.is_some() || self.has_departed || self.is_void() {
                return Err(Stopped);
            } else if is_done {
                return Ok(());
            } else if self.attempt.now() >= self.deadline {
                return Err(Stopped);
            }
            self.listen(self.deadline.min(next_look)).await;
        }
    }

    /// Returns when to do so again.
    fn consider_leaving(&mut self) -> Nanos {
        let now = self.attempt.now();
        let is_open = !self.attempt.orders.is_killed() && !self.has_departed;
        let Some(leave) = self.attempt.orders.leave().filter(|_| is_open) else {
            return if self.attempt.orders.is_making_way() {
                now + leaving::POLL
            } else {
                Nanos::MAX
            };
        };
        match leaving::judge(&self.attempt, self.progress, leave, self.asked_for_way_at) {
            Verdict::Wait => {}
            Verdict::AskForWay => _ = self.asked_for_way_at.get_or_insert(now),
            Verdict::Kill => {
                steering::kill(&self.job, Duration::from_nanos(leave.deadline.saturating_sub(now)));
            }
            Verdict::Go { is_drained } => {
                self.attempt.statuses.leave();
                (self.has_departed, self.may_roll_back) = (true, false);
                (self.progress.was_cut, self.deadline) = (!is_drained, leave.deadline);
            }
        }
        now + leaving::POLL
    }

    pub async fn wait_for<R>(&mut self, future: impl Future<Output = R>) -> Result<R, Stopped> {
        match select(pin!(future), pin!(self.until(|_| false))).await {
            Either::Left((output, _)) => Ok(output),
            Either::Right(_) => Err(Stopped),
        }
    }

    /// Waits whatever has gone wrong, but for no longer than `time`.
    pub async fn within(&mut self, time: Nanos, is_done: impl Fn(&Self) -> bool) {
        let limit = self.attempt.now().saturating_add(time);
        self.publish();
        while self.attempt.now() < limit && !is_done(self) {
            self.listen(limit).await;
            self.publish();
        }
    }

    /// Brings this worker's progress up to date, and tells the others.
    pub fn publish(&mut self) {
        let Self { attempt, counts, progress, .. } = self;
        progress.has_started = self.is_launched && counts.started == counts.all;
        progress.input_has_ended = counts.input_ended == counts.spouts;
        progress.is_quiet = counts.quiet_spouts == counts.spouts;
        progress.is_leaving = attempt.orders.leave().is_some();
        progress.wants_flush = self.round.wants_another;
        progress.has_finished = progress.end.is_some() && counts.finished == counts.all;
        if !attempt.processes.has_peers() {
            return;
        }
        progress.asks_for_way = self.asked_for_way_at.is_some() && !attempt.orders.is_killed();
        progress.has_made_way = leaving::make_way(attempt) && leaving::are_spouts_drained(attempt);
        let version = attempt.orders.version();
        if progress.obeyed != version
            && attempt.tasks.all_local().all(|task| task.has_obeyed(&attempt.orders))
        {
            progress.obeyed = version;
        }
        if attempt.statuses.set_own(*progress) {
            attempt.network.share_status();
        }
    }

    /// Keeps the clocks going until an event comes, or at the latest until `time`.
    pub async fn listen(&mut self, time: Nanos) {
        let now = self.attempt.now();
        let tick_due = self.timeouts.tick_if_due(&self.attempt, now);
        if now >= self.stats_due {
            self.attempt.network.share_stats();
            self.stats_due = now + STATS_PERIOD;
        }
        let sample_due = self.job.history.sample_if_due(&self.attempt.tasks, now);
        let wake = time.min(tick_due).min(self.stats_due).min(sample_due);
        let (wait, mut events) = (Duration::from_nanos(wake.saturating_sub(now)), Vec::new());
        _ = tokio::time::timeout(wait, self.events.recv_many(&mut events, EVENTS_PER_WAKE)).await;
        events.into_iter().for_each(|event| self.handle(event));
    }

    /// Takes in the events that have come already.
    pub fn catch_up(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.handle(event);
        }
    }

    /// The first error ends the run, in every worker.
    pub fn fail(&mut self, error: RunError) {
        let Attempt { layout, statuses, network, .. } = &*self.attempt;
        if self.error.is_some() {
            return tracing::error!(topology = layout.name, "{error}");
        }
        if !statuses.has_left() && statuses.set_error(&error) {
            network.share_status();
        }
        self.error = Some(error);
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Started => self.counts.started += 1,
            Event::InputEnded => self.counts.input_ended += 1,
            Event::SpoutQuiet => {
                self.counts.quiet_spouts += 1;
                self.round.wants_another = true;
            }
            Event::FlushWanted => self.round.wants_another = true,
            Event::Passed { marker: Marker::Flush(number), is_quiet } => {
                self.round.advance_to(number);
                if self.round.number == number {
                    self.round.passed += 1;
                    self.round.has_found_work |= !is_quiet;
                }
            }
            Event::Passed { marker: Marker::Finish(..), .. } => self.counts.finished += 1,
            Event::Passed { .. } | Event::Changed => {}
            Event::Kill { deadline } => {
                let is_past_draining = self.attempt.phase() > Phase::Running;
                let grace = if is_past_draining { self.attempt.now() + GRACE } else { 0 };
                self.deadline = self.deadline.min(deadline.max(grace));
            }
            Event::Abort(error) => self.fail(error),
        }
    }
}
