//! The clock of message timeouts.
//!
//! A timeout exists to find lost tuples, and a tuple in a moving queue is not lost. So on each timeout
//! tick, the trees that wait for a live task get their timeouts restarted, and only then does the clock
//! move on. Ticks are counted, not computed from the time, so a suspended process loses none.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Release;

use storm_core::TaskId;
use storm_core::engine::{Backlog, Layout, Nanos, Outbox, nanos};

use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::executor_handle::OpenTurn;
use crate::runtime::task::shared::TaskShared;
use crate::runtime::task::tasks::TaskEntry;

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
    activity: Activity,
    stalled_ticks: u64,
}

/// What an executor has done since the last tick.
#[derive(Clone, Copy, Default, PartialEq)]
enum Activity {
    #[default]
    Moving,
    InOneCall,
    /// That call is waiting for room in a queue.
    InOneEmit,
}

impl TimeoutTicker {
    pub fn new(attempt: &Attempt) -> Self {
        let period = nanos(attempt.layout.timeout_tick);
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
        let stuck = self.find_stuck(attempt);
        let (mut alive, mut behind_stuck) = (Vec::new(), HashSet::new());
        for (task, watch) in attempt.tasks.all_local().zip(&mut self.watches) {
            // A wait in `emit` is only backpressure, unless what it waits for is stuck.
            let obstacle = match watch.activity {
                Activity::InOneEmit => stuck_below(&attempt.layout, task.id, &stuck),
                Activity::Moving | Activity::InOneCall => None,
            };
            if obstacle.is_some() {
                // These also have tuples in the queues in between, which must not keep them alive.
                behind_stuck.extend(task.inbox.backlogs().iter().flat_map(Backlog::roots));
            } else if watch.activity != Activity::InOneCall {
                watch.stalled_ticks = 0;
                alive.push(task);
                continue;
            }
            watch.stalled_ticks += 1;
            let timeout_ticks = nanos(attempt.layout.message_timeout(task.id)) / self.period;
            let is_own_turn = watch.last_turn.is_some_and(|turn| turn.is_of(task.id));
            if watch.stalled_ticks == timeout_ticks && is_own_turn {
                task.errors.log(describe_stall(task, obstacle));
            }
        }
        let mut outbox = Outbox::default();
        for task in alive {
            let backlogs = task.inbox.backlogs();
            let roots = backlogs.iter().flat_map(Backlog::roots).chain(task.claimed_roots(true));
            outbox.keep_alive(roots.filter(|root| !behind_stuck.contains(root)));
        }
        attempt.network.send_heartbeats();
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

    /// Looks at every task. Returns, for each component, one that has been in one call for a tick.
    fn find_stuck(&mut self, attempt: &Attempt) -> Vec<Option<String>> {
        let layout = &attempt.layout;
        let mut stuck = vec![None; layout.graph.components.len()];
        for (task, watch) in attempt.tasks.all_local().zip(&mut self.watches) {
            watch.look(task);
            if watch.activity == Activity::InOneCall && task.busy_since().is_some() {
                stuck[layout.placement(task.id).component] =
                    Some(task.as_stuck(layout).to_string());
            }
        }
        for task in attempt.tasks.all().filter_map(TaskEntry::as_remote) {
            if task.busy_for() > self.period && task.link.is_up() {
                let name = format!("`{}` (task {})", layout.spec(task.id).name, task.id);
                stuck[layout.placement(task.id).component].get_or_insert(name);
            }
        }
        stuck
    }
}

impl StallWatch {
    fn look(&mut self, task: &TaskShared) {
        let executor = task.executor();
        let turn = executor.open_turn();
        self.activity = if turn.is_none() || turn != self.last_turn {
            Activity::Moving
        } else if executor.working_turn().is_some() {
            Activity::InOneCall
        } else {
            Activity::InOneEmit
        };
        self.last_turn = turn;
    }
}

/// The name of a stuck task that is downstream of this one.
fn stuck_below<'a>(layout: &Layout, task: TaskId, stuck: &'a [Option<String>]) -> Option<&'a str> {
    let own = layout.placement(task).component;
    let reached = layout.graph.downstream(own, |_| true);
    let mut below = (0..stuck.len()).filter(|&component| reached[component] && component != own);
    below.find_map(|component| stuck[component].as_deref())
}

fn describe_stall(task: &TaskShared, obstacle: Option<&str>) -> String {
    let method = task.method();
    match obstacle {
        None => format!("one call of {method} has outlasted the message timeout"),
        Some(obstacle) => format!(
            "one call of {method} is stuck in emit, behind {obstacle}. If that task is waiting for \
             a lock that this call holds, release it before emitting"
        ),
    }
}
