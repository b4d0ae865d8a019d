//! What a spout's answers and outcomes come to: a pause, another call, or giving up.

use std::time::Duration;

use storm_core::engine::{Nanos, nanos};
use storm_core::{Fault, Next};

use super::{SpoutRunner, State};
use crate::RunError;
use crate::runtime::events::Event;
use crate::runtime::task::role::RunnerState;
use crate::runtime::task::stalls::is_stalled_below;
use crate::runtime::task::streak::Streak;

/// An idle spout's pause doubles between these. The upper leaves a margin below the promised 50 ms.
const IDLE_PAUSE: (Nanos, Nanos) = (300_000, 40_000_000);
const ERROR_PAUSE: (Nanos, Nanos) = (1_000_000, 1_000_000_000);

impl SpoutRunner {
    pub(super) fn notify(&mut self, task: &RunnerState, now: Nanos) {
        let tells_failures = now >= self.pacer.resumes_at();
        let notified = task.shared().within("ack or fail", || self.spout.notify(tells_failures));
        if !self.spout.limits_retries() {
            self.pacer.record(notified.acked, notified.failed, now);
        }
        let is_woken = task.shared().signal.take_user_wake();
        match self.state {
            State::Done if notified.failed > 0 => self.state = State::Ready,
            State::Resting(_) if is_woken || notified.acked + notified.failed > 0 => {
                self.state = State::Ready
            }
            State::Resting(until) | State::BackingOff(until) if now >= until => {
                self.state = State::Ready
            }
            _ => {}
        }
        if notified.acked > 0 {
            self.failed_trees.end();
        } else if let Some((failures, last)) =
            notified.lasting.filter(|_| !self.spout.limits_retries())
        {
            self.failed_trees.add(failures, last.to_string(), now);
            if self.failed_trees.is_hopeless(self.give_up_after, now) {
                give_up(task, &mut self.failed_trees);
            }
        }
    }

    /// When the spout can be told of an outcome that is waiting for it.
    pub(super) fn next_outcome_at(&mut self) -> Nanos {
        match self.spout.untold_failures() {
            _ if self.spout.has_untold_acks() => 0,
            0 => Nanos::MAX,
            _ => self.pacer.resumes_at(),
        }
    }

    /// A stuck bolt blocks the replays too, so no further failure would come to end the streak.
    /// Returns when to look again.
    pub(super) fn watch_for_stall(&mut self, task: &RunnerState, now: Nanos) -> Nanos {
        let limit = self.failed_trees.reaches(self.give_up_after);
        if now < limit {
            return limit;
        }
        if self
            .failed_trees
            .began()
            .is_some_and(|began| is_stalled_below(&task.attempt, task.id, began))
        {
            give_up(task, &mut self.failed_trees);
        }
        Nanos::MAX
    }

    pub(super) fn state_after(&mut self, task: &mut RunnerState, next: Next, now: Nanos) -> State {
        if next == Next::Idle {
            self.spout.flush();
            let emitted = task.emitted();
            if std::mem::replace(&mut self.emitted_at_last_idle, emitted) != emitted {
                self.pause = 0;
            }
            return State::Resting(now + self.lengthen_pause(IDLE_PAUSE));
        }
        self.pause = 0;
        match next {
            Next::Sleep(time) => State::Resting(now.saturating_add(nanos(time))),
            Next::Done => State::Done,
            _ => State::Ready,
        }
    }

    pub(super) fn state_after_error(
        &mut self,
        task: &RunnerState,
        fault: Fault,
        now: Nanos,
    ) -> State {
        if fault.is_permanent() {
            task.attempt.abort(task.id, "next_tuple", fault);
            return State::BackingOff(Nanos::MAX);
        }
        task.shared().report("next_tuple", &fault);
        if !fault.is_transient() {
            self.failed_calls.add(1, format!("in next_tuple: {fault}"), now);
            if self.failed_calls.is_hopeless(self.give_up_after, now) {
                give_up(task, &mut self.failed_calls);
            }
        }
        State::BackingOff(now + self.lengthen_pause(ERROR_PAUSE))
    }

    fn lengthen_pause(&mut self, (least, most): (Nanos, Nanos)) -> Nanos {
        self.pause = (self.pause * 2).clamp(least, most);
        self.pause
    }
}

fn give_up(task: &RunnerState, streak: &mut Streak) {
    let component = task.attempt.layout.spec(task.id).name.to_string();
    let after: Duration = task.attempt.layout.config.settings().give_up_after;
    task.attempt.events.send(Event::Abort(RunError::GaveUp {
        component,
        task: task.id,
        after,
        cause: streak.give_up(),
    }));
}
