//! The turns of a spout task.

mod answers;

use std::task::Poll;

use storm_core::TaskId;
use storm_core::engine::{Nanos, Sender, SpoutTask, nanos};

use super::attempt::Attempt;
use super::replay_pacer::{MOST_UNTOLD, ReplayPacer};
use super::role::{NextTurn, Role, RunnerState};
use super::saving::Saving;
use super::shared::{Milestone, SpoutStatus};
use super::source_time::{SourceTime, Standing};
use super::streak::Streak;
use crate::runtime::events::Event;
use crate::runtime::phase::Phase;
use crate::runtime::queue::inbox::{Item, Taken};

/// Enough to fill a batch or two of small tuples.
const FEWEST_CALLS: usize = 8_192;
/// How long `ack`, `fail` and `deactivate` wait for an async `next_tuple` before it is dropped.
const RECALL_AFTER: Nanos = 500_000_000;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    /// To be asked at this time, or after an outcome or a wake.
    Resting(Nanos),
    /// To be asked at this time, after an error.
    BackingOff(Nanos),
    Done,
}

pub struct SpoutRunner {
    spout: Box<dyn SpoutTask>,
    state: State,
    /// The last pause, until the spout is productive again.
    pause: Nanos,
    emitted_at_last_idle: u64,
    /// When the async call in flight will be dropped, since something is waiting for the spout.
    recall_at: Option<Nanos>,
    give_up_after: Nanos,
    pacer: ReplayPacer,
    failed_trees: Streak,
    failed_calls: Streak,
    /// Whether the spout was last told `activate`.
    is_active: bool,
    has_reported_end: bool,
    has_reported_quiet: bool,
    saving: Option<Saving>,
    time: Option<SourceTime>,
}

impl SpoutRunner {
    pub fn new(spout: Box<dyn SpoutTask>, attempt: &Attempt, id: TaskId) -> Self {
        Self {
            spout,
            state: State::Ready,
            pause: 0,
            emitted_at_last_idle: 0,
            recall_at: None,
            give_up_after: nanos(attempt.layout.config.settings().give_up_after),
            pacer: ReplayPacer::default(),
            failed_trees: Streak::default(),
            failed_calls: Streak::default(),
            is_active: false,
            has_reported_end: false,
            has_reported_quiet: false,
            saving: Saving::new(attempt),
            time: SourceTime::new(&attempt.layout, id),
        }
    }

    /// Tells the spout of a change in activation, taking it back from an async call if need be.
    fn obey(&mut self, task: &RunnerState, now: Nanos) {
        let version = task.attempt.orders.spout_version();
        let should_be_active = task.attempt.orders.spouts_should_be_active();
        let is_stale = self.is_active != should_be_active;
        let is_missed = self.saving.as_ref().is_some_and(Saving::is_waiting);
        if self.spout.is_lent() && (is_stale || is_missed || self.next_outcome_at() <= now) {
            let recall_at = *self.recall_at.get_or_insert(now + RECALL_AFTER);
            if now < recall_at && !task.attempt.orders.is_killed() {
                return;
            }
            self.spout.recall();
            self.notify(task, now);
        }
        self.recall_at = None;
        if is_stale {
            self.set_active(task, should_be_active);
        }
        if status(task).obeyed() != version {
            status(task).set_obeyed(version);
            task.attempt.events.announce_change();
        }
    }

    /// Does its part in a checkpoint. Returns when its next turn is, if this one can do no more.
    fn save(&mut self, task: &RunnerState, phase: Phase, now: Nanos) -> Option<NextTurn> {
        let saving = self.saving.as_mut().filter(|_| phase == Phase::Running)?;
        let next = saving.step(task, &mut *self.spout);
        if next.is_none() && saving.is_waiting() && saving.pass(task, &mut *self.spout) {
            self.recall_at = None;
            return Some(NextTurn::Now);
        }
        if next.is_some() && !self.spout.is_lent() {
            self.obey(task, now);
        }
        next
    }

    /// Whether it must wait for the spouts that are read first.
    fn is_behind_backlog(&self, task: &RunnerState) -> bool {
        self.saving.as_ref().is_some_and(|saving| !saving.lead.is_backlog_processed)
            && task.attempt.layout.spec(task.id).options.read_first != Some(true)
    }

    fn set_active(&mut self, task: &RunnerState, active: bool) {
        task.shared().within(if active { "activate" } else { "deactivate" }, || {
            self.spout.set_active(active)
        });
        self.is_active = active;
    }

    /// Its part of a turn. If each of many tasks took a whole one, their tuples would grow cold
    /// before any was executed.
    fn fair_budget(&self, task: &RunnerState) -> usize {
        let whole = task.estimator.budget();
        (whole / task.siblings).max(whole.min(FEWEST_CALLS))
    }

    /// Returns whether the spout answered.
    fn ask(&mut self, task: &mut RunnerState, budget: usize, now: &mut Nanos) -> bool {
        *now = task.attempt.now();
        let asked = self.spout.ask(budget);
        let took = task.lap(now);
        task.estimator.record(asked.calls, took, *now);
        let Some(answer) = asked.answer else { return false };
        self.state = match answer {
            Ok(next) => {
                self.failed_calls.end();
                self.state_after(task, next, *now)
            }
            Err(fault) => self.state_after_error(task, fault, *now),
        };
        task.flush_if_due(&mut *self.spout, *now);
        true
    }

    /// Returns when event time needs another turn.
    fn keep_time(&mut self, task: &RunnerState, is_blocked: bool, now: Nanos) -> Nanos {
        let Some(time) = &mut self.time else { return Nanos::MAX };
        let standing = match self.state {
            // A spout that is told to stop may say that it is done, but its input has not ended.
            _ if !self.is_active => Standing::Stopped,
            State::Done => Standing::Done,
            State::BackingOff(_) => Standing::Stopped,
            State::Ready if is_blocked => Standing::Blocked,
            State::Ready if !self.spout.is_lent() => Standing::Reading,
            State::Ready | State::Resting(_) => Standing::Waiting,
        };
        if standing == Standing::Waiting {
            // Emits are counted as they are routed.
            self.spout.route();
        }
        let was_paused = time.is_paused();
        let next = time.observe(standing, &mut *self.spout, task, now);
        if was_paused && !time.is_paused() { now } else { next }
    }

    /// Tells the supervisor when the spout's input ends, and when its last tree settles.
    fn report_progress(&mut self, task: &mut RunnerState, is_stopped: bool, is_retrying: bool) {
        let pending = self.spout.pending();
        status(task).set_pending(pending);
        let has_ended = is_stopped || self.state == State::Done;
        if has_ended && !std::mem::replace(&mut self.has_reported_end, true) {
            task.attempt.events.send(Event::InputEnded);
            task.attempt.end_backlog(task.id);
        }
        // Only a checkpoint can bring the acks that it waits for.
        let could_save = self.saving.as_ref().is_some_and(|saving| !saving.is_under_way());
        if could_save && pending > 0 && (has_ended || !self.spout.has_room()) {
            task.attempt.request_checkpoint();
        }
        // Nor can anything else tell the bolts of a finished run that it has input again.
        let is_news = |saving: &Saving| saving.lead.is_finished && saving.has_progressed(task);
        if could_save && self.saving.as_ref().is_some_and(is_news) {
            task.attempt.request_checkpoint();
        }
        let is_quiet = has_ended && pending == 0 && !is_retrying;
        if is_quiet && !std::mem::replace(&mut self.has_reported_quiet, true) {
            task.attempt.events.send(Event::SpoutQuiet);
        }
        if self.has_reported_end {
            while let Taken::Item(Item::Marker(marker, _)) = task.shared().inbox.take(false) {
                task.pass_on(&mut *self.spout, marker, is_quiet);
            }
        }
    }

    fn abandon(&mut self, task: &RunnerState) {
        if !task.shared().has_reached(Milestone::Cut) {
            if self.saving.is_some() {
                // It may be holding after a barrier, so what an async call has left must be late.
                task.attempt.barriers.spoil();
                task.shared().reach(Milestone::Cut);
            }
            task.shared().within("ack or fail", || self.spout.abandon());
            self.spout.join(None);
            task.shared().reach(Milestone::Cut);
            status(task).set_pending(0);
        }
    }
}

fn status(task: &RunnerState) -> &SpoutStatus {
    task.shared().spout.as_ref().expect("it is a spout")
}

impl Role for SpoutRunner {
    fn sender(&mut self) -> &mut dyn Sender {
        &mut *self.spout
    }

    fn start(&mut self, task: &mut RunnerState) -> Poll<bool> {
        self.saving.iter_mut().for_each(|saving| saving.start(task));
        task.shared().within("open", || self.spout.start())
    }

    fn turn(&mut self, task: &mut RunnerState, phase: Phase, now: &mut Nanos) -> NextTurn {
        if phase == Phase::Cut {
            self.abandon(task);
        }
        if let Some(next) = self.save(task, phase, *now) {
            return next;
        }
        self.notify(task, *now);
        self.obey(task, *now);
        if self.saving.as_ref().is_some_and(Saving::is_waiting)
            && phase == Phase::Running
            && !self.spout.is_lent()
        {
            // It has just been recalled for that.
            return NextTurn::Now;
        }
        let is_active = self.is_active;
        let is_stopped = !is_active && task.attempt.orders.is_killed();
        // A worker that leaves drains in the same way, but the topology's input has not ended.
        let is_draining = is_stopped || (!is_active && task.attempt.orders.leave().is_some());
        let is_retrying = is_draining && phase == Phase::Running && self.spout.is_retrying();
        let is_making_way = !is_draining && task.attempt.orders.is_making_way();

        let is_willing = self.state == State::Ready
            && !is_making_way
            && (is_active || is_retrying)
            && !self.is_behind_backlog(task)
            && !(is_active && self.time.as_ref().is_some_and(SourceTime::is_paused))
            && self.spout.has_room()
            && self.spout.untold_failures() < MOST_UNTOLD;
        let is_blocked = is_willing && self.spout.is_blocked();
        let recheck = task.set_blocked(is_blocked, *now);
        // One call tells whether a resting spout has anything, without starting the preempt timer.
        let wanted =
            if self.pause > 0 || self.recall_at.is_some() { 1 } else { self.fair_budget(task) };
        let budget =
            if is_willing && !is_blocked { task.allow(&mut *self.spout, wanted) } else { 0 };
        let has_answered = (budget > 0 || self.spout.is_lent()) && self.ask(task, budget, now);

        let time_check = self.keep_time(task, is_blocked, *now);
        self.report_progress(task, is_stopped, is_retrying);
        status(task).set_drained(
            (is_draining || is_making_way) && !is_retrying && status(task).pending() == 0,
        );
        // With acking off, an emit in `ack` or before an await has an outcome that no ack announces.
        let wake_at = self.recall_at.unwrap_or_else(|| self.next_outcome_at());
        if has_answered || wake_at <= *now {
            return if task.siblings > 1 { NextTurn::Yield } else { NextTurn::Now };
        }
        let rest = match self.state {
            State::Resting(until) | State::BackingOff(until) => until,
            State::Ready | State::Done => Nanos::MAX,
        };
        let until = rest.min(recheck).min(wake_at).min(time_check);
        let until = until.min(self.watch_for_stall(task, *now));
        task.rest(&mut *self.spout, until, *now)
    }

    fn end(&mut self, task: &mut RunnerState, was_started: bool) {
        if was_started {
            if let Some(saving) = &mut self.saving {
                task.attempt.barriers.spoil();
                task.shared().reach(Milestone::Cut);
                self.spout.recall();
                saving.commit_if_due(task, &mut *self.spout);
                self.spout.abandon();
            }
            self.abandon(task);
            if self.is_active {
                self.set_active(task, false);
            }
        }
        task.shared().within("close", || self.spout.close());
        task.attempt.mailboxes.of(task.id).close();
    }
}
