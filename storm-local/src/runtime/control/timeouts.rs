//! The clock of message timeouts.
//!
//! A timeout exists to find lost tuples, and a tuple in a moving queue is not lost. So on each timeout
//! tick, the trees that wait for a live task get their timeouts restarted, and only then does the clock
//! move on. Ticks are counted, not computed from the time, so a suspended process loses none.

use std::sync::atomic::Ordering::Release;

use storm_core::engine::{Backlog, Nanos, Outbox, nanos};

use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::executor_handle::OpenTurn;
use crate::runtime::task::shared::TaskShared;

pub struct TimeoutTicker {
    period: Nanos,
    due: Nanos,
    /// One for each task of this process.
    watches: Vec<StallWatch>,
}

/// Notices that a task's executor stays in one turn.
#[derive(Clone, Default)]
struct StallWatch {
    last_turn: Option<OpenTurn>,
    stalled_ticks: u64,
}

impl TimeoutTicker {
    pub fn new(attempt: &Attempt) -> Self {
        let period = nanos(attempt.layout.beat);
        let watches = vec![StallWatch::default(); attempt.tasks.all_local().count()];
        Self { period, due: period, watches }
    }

    /// Returns when it is next due.
    pub fn tick_if_due(&mut self, attempt: &Attempt, now: Nanos) -> Nanos {
        if now >= self.due {
            let is_on_time = now < self.due + self.period;
            self.due = if is_on_time { self.due + self.period } else { now + self.period };
            self.tick(attempt, now);
        }
        self.due
    }

    fn tick(&mut self, attempt: &Attempt, now: Nanos) {
        let mut outbox = Outbox::default();
        for (task, watch) in attempt.tasks.all_local().zip(&mut self.watches) {
            let stalled_ticks = watch.look(task);
            let timeout_ticks = nanos(attempt.layout.message_timeout(task.id)) / self.period;
            if stalled_ticks == 0 {
                keep_alive(task, &mut outbox);
            } else if stalled_ticks == timeout_ticks && task.busy_since().is_some() {
                let method = task.method();
                task.errors.log(format!("one call of {method} has outlasted the message timeout"));
            }
        }
        attempt.network.keep_alive(&mut outbox);
        outbox.drain(now, |ledger, acks| {
            // These would pile up on a link that is down, and be stale when it came back.
            let spout = attempt.tasks.get(attempt.layout.ledgers[ledger].0);
            if spout.as_remote().is_none_or(|spout| spout.link.is_up()) {
                attempt.post_acks(ledger, acks);
            }
        });
        attempt.timeout_ticks.fetch_add(1, Release);
        for task in attempt.tasks.spouts() {
            if task.spout.as_ref().is_some_and(|spout| spout.pending() > 0) {
                task.signal.notify();
            }
        }
    }
}

impl StallWatch {
    /// Returns for how many ticks the executor has been at work in the same turn.
    fn look(&mut self, task: &TaskShared) -> u64 {
        let turn = task.executor().working_turn();
        let is_stalled = turn.is_some() && turn == self.last_turn;
        self.last_turn = turn;
        self.stalled_ticks = if is_stalled { self.stalled_ticks + 1 } else { 0 };
        self.stalled_ticks
    }
}

fn keep_alive(task: &TaskShared, outbox: &mut Outbox) {
    outbox.keep_alive(task.inbox.backlogs().iter().flat_map(Backlog::roots));
    outbox.keep_alive(task.claimed_roots(true).into_iter());
}
