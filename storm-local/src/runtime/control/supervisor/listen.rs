//! How the supervisor waits, and what it learns meanwhile.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use storm_core::engine::Nanos;

use super::{GRACE, Stopped, Supervisor};
use crate::RunError;
use crate::runtime::control::attempt::Phase;
use crate::runtime::net::Progress;
use crate::runtime::queue::inbox::Marker;

/// How often a worker sends its tasks' figures to the others.
const FIGURES_PERIOD: Nanos = 500_000_000;

pub enum Event {
    Started,
    InputEnded,
    FlushWanted,
    Passed {
        marker: Marker,
        is_quiet: bool,
    },
    /// Only wakes the supervisor; the run records what it was.
    Changed,
    Kill {
        deadline: Nanos,
    },
    Abort(RunError),
}

/// How many of this process's tasks have reported each thing.
#[derive(Default)]
pub struct Heard {
    pub started: usize,
    pub input_ended: usize,
    pub finished: usize,
    pub round: Round,
}

/// The latest round of `Flush` markers.
#[derive(Default)]
pub struct Round {
    pub number: u64,
    pub flushed: usize,
    /// Of those that have flushed.
    pub restless: usize,
    pub wants_another: bool,
}

impl Round {
    /// Markers from other workers may bring a round here before the supervisor knows of it.
    pub fn reach(&mut self, number: u64) -> Option<&mut Self> {
        if number > self.number {
            *self = Self { number, ..Self::default() };
        }
        (number == self.number).then_some(self)
    }
}

impl Supervisor {
    /// Whether it holds for every worker. Of one that has not told, nothing does.
    pub(super) fn all(&self, holds: impl Fn(Progress) -> bool) -> bool {
        holds(self.progress) && self.run.peer_progress().all(|(.., told)| told.is_some_and(&holds))
    }

    pub(super) fn any(&self, holds: impl Fn(Progress) -> bool) -> bool {
        holds(self.progress) || self.run.peer_progress().any(|(.., told)| told.is_some_and(&holds))
    }

    pub(super) async fn until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<(), Stopped> {
        loop {
            self.publish();
            if self.error.is_none() && is_done(self) {
                return Ok(());
            } else if self.error.is_some() || self.run.now() >= self.deadline {
                return Err(Stopped);
            }
            self.listen(self.deadline).await;
        }
    }

    /// Waits whatever has gone wrong, but for no longer than `time`.
    pub(super) async fn within(&mut self, time: Nanos, is_done: impl Fn(&Self) -> bool) {
        let limit = self.run.now().saturating_add(time);
        self.publish();
        while self.run.now() < limit && !is_done(self) {
            self.listen(limit).await;
            self.publish();
        }
    }

    pub(super) fn publish(&mut self) {
        let (run, heard, progress) = (&self.run, &self.heard, &mut self.progress);
        progress.has_started = self.is_launched && heard.started == self.tasks;
        progress.input_has_ended = heard.input_ended == self.spouts;
        progress.is_quiet =
            progress.input_has_ended && run.spouts().all(|it| it.is_quiet.load(Relaxed));
        progress.wants_flush = heard.round.wants_another;
        progress.has_finished = progress.end.is_some() && heard.finished == self.tasks;
        if !run.peers.is_alone() {
            progress.obeyed = run.obeyed_edition().unwrap_or(progress.obeyed);
            run.publish(*progress);
        }
    }

    /// Keeps the clocks going until an event comes, or at the latest until `time`.
    pub(super) async fn listen(&mut self, time: Nanos) {
        let now = self.run.now();
        if now >= self.beats.due {
            self.beats.strike(&self.run, now);
        }
        if now >= self.figures_due {
            self.run.share_figures();
            self.figures_due =
                if self.run.peers.is_alone() { Nanos::MAX } else { now + FIGURES_PERIOD };
        }
        let sample_due = self.run.history.sample_if_due(&self.run, now);
        let wake = time.min(self.beats.due).min(self.figures_due).min(sample_due);
        let wait = Duration::from_nanos(wake.saturating_sub(now));
        if let Ok(Some(event)) = tokio::time::timeout(wait, self.events.recv()).await {
            self.hear(event);
        }
    }

    pub(super) fn hear(&mut self, event: Event) {
        let heard = &mut self.heard;
        match event {
            Event::Started => heard.started += 1,
            Event::InputEnded => heard.input_ended += 1,
            Event::FlushWanted => heard.round.wants_another = true,
            Event::Passed { marker: Marker::Flush(number), is_quiet } => {
                if let Some(round) = heard.round.reach(number) {
                    round.flushed += 1;
                    round.restless += usize::from(!is_quiet);
                }
            }
            Event::Passed { .. } => heard.finished += 1,
            Event::Changed => {}
            Event::Kill { deadline } => {
                let is_past_draining = self.run.phase() > Phase::Running;
                let grace = if is_past_draining { self.run.now() + GRACE } else { 0 };
                self.deadline = self.deadline.min(deadline.max(grace));
            }
            Event::Abort(error) => self.fail(error),
        }
    }

    /// The first error ends the run, in every worker.
    pub(super) fn fail(&mut self, error: RunError) {
        if self.error.is_some() {
            return tracing::error!(topology = self.run.layout.name, "{error}");
        }
        if !self.run.has_left.load(Relaxed) && self.run.error.set(error.clone()).is_ok() {
            self.run.share_bulletin();
        }
        self.error = Some(error);
    }
}
