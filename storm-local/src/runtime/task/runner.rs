//! What the runners of spout and bolt tasks have in common.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use storm_core::TaskId;
use storm_core::catch_panic;
use storm_core::engine::{Nanos, Sender, Signal, Task};

use super::bolt::BoltRunner;
use super::shared::TaskShared;
use super::spout::SpoutRunner;
use crate::runtime::control::attempt::{Attempt, Phase};
use crate::runtime::control::supervisor::Event;
use crate::runtime::net::Origin;
use crate::runtime::platform::FaultInjector;
use crate::runtime::queue::cost::CostEstimator;
use crate::runtime::queue::inbox::{Envelope, Marker};
use crate::runtime::runnable::CoreInfo;

/// The longest that a tuple or ack waits for its batch to fill, while its task is busy.
const LINGER: Nanos = 1_000_000;
/// How often a blocked task looks again, since a shuffle may by then avoid a stalled target.
const BLOCKED_RECHECK: Nanos = 50_000_000;

/// When a task wants its next turn.
#[derive(Clone, Copy)]
pub enum Turn {
    Again,
    /// At this time, or when woken. `Nanos::MAX` waits for a wake.
    Until(Nanos),
    Stall(Nanos),
    Ended,
}

/// A task with all its state. Moving it to another executor is all that a rebalance does.
pub struct Runner {
    basics: Box<RunnerState>,
    role: Box<dyn Role>,
    is_started: bool,
}

/// How a kind of task takes its turns.
pub trait Role: Send {
    fn start(&mut self, task: &mut RunnerState) -> bool;
    /// Makes a bounded number of calls. `now` is moved on if they were timed.
    fn turn(&mut self, task: &mut RunnerState, phase: Phase, now: &mut Nanos) -> Turn;
    fn end(&mut self, task: &mut RunnerState, was_started: bool);
}

pub struct RunnerState {
    pub run: Arc<Attempt>,
    pub id: TaskId,
    pub pace: CostEstimator,
    pub meddler: Option<Box<dyn FaultInjector>>,
    last_sent: Nanos,
    blocked_since: Option<Nanos>,
    has_tried_to_start: bool,
}

impl Runner {
    pub fn new(run: Arc<Attempt>, id: TaskId, task: Task) -> Self {
        let role: Box<dyn Role> = match task {
            Task::Spout(spout) => Box::new(SpoutRunner::new(spout, &run)),
            Task::Bolt(bolt) => Box::new(BoltRunner::new(bolt, &run, id)),
        };
        let meddler = run.platform.meddler(&run.layout, id);
        let pace = CostEstimator::new(run.station(id).remote_senders > 0);
        let basics = RunnerState {
            run,
            id,
            pace,
            meddler,
            last_sent: 0,
            blocked_since: None,
            has_tried_to_start: false,
        };
        Self { basics: Box::new(basics), role, is_started: false }
    }

    pub fn id(&self) -> TaskId {
        self.basics.id
    }

    pub fn pace(&self) -> &CostEstimator {
        &self.basics.pace
    }

    pub fn signal(&self) -> &Signal {
        &self.basics.station().signal
    }

    pub fn turn(&mut self, now: &mut Nanos, core: Option<CoreInfo>) -> Turn {
        self.basics.pace.set_core(core);
        self.basics.station().affinity.set_current_core(core.map(|core| core.number));
        self.signal().clear_interrupt();
        let (task, role) = (&mut *self.basics, &mut self.role);
        let phase = task.run.phase();
        // Calls are catch_panic one by one. This catches the rest, such as a panic in a tuple's `Drop`.
        let turn = catch_panic(|| {
            if !std::mem::replace(&mut task.has_tried_to_start, true) {
                self.is_started = role.start(task);
                task.run.tell(Event::Started);
                return Ok(Turn::Again);
            }
            Ok(match phase {
                Phase::Exiting => {
                    role.end(task, self.is_started);
                    Turn::Ended
                }
                Phase::Running | Phase::Cut if self.is_started => role.turn(task, phase, now),
                _ => Turn::Until(Nanos::MAX),
            })
        });
        let turn = turn.unwrap_or_else(|fault| {
            task.run.abort(task.id, "the handling of its tuples", fault);
            if phase == Phase::Exiting { Turn::Ended } else { Turn::Until(Nanos::MAX) }
        });
        if let Turn::Ended = turn {
            task.station().mark_ended();
            task.run.tell(Event::Changed);
        }
        turn
    }
}

impl RunnerState {
    pub fn station(&self) -> &TaskShared {
        self.run.station(self.id)
    }

    /// Accounts for tuples that are dealt with, and puts back the rest of their parcel.
    pub fn done(&self, origin: Option<Origin>, tuples: usize, rest: Option<Envelope>) {
        self.station().inbox.done(origin, tuples, rest);
        if let Some(origin) = origin {
            self.run.send_credit(origin, self.id, tuples);
        }
    }

    /// Names a lifecycle method, in case the task gets stuck in it.
    pub fn within<R>(&self, method: &'static str, call: impl FnOnce() -> R) -> R {
        let outer = std::mem::replace(&mut *self.station().method.lock(), method);
        let result = call();
        *self.station().method.lock() = outer;
        result
    }

    /// Settles how many calls to make without looking at the clock.
    pub fn allow(&mut self, sender: &mut dyn Sender, wanted: usize) -> usize {
        if self.pace.may_be_long() {
            sender.hurry();
        }
        let budget = self.meddler.as_mut().map_or(wanted, |meddler| meddler.budget(wanted));
        if budget > 1 {
            self.run.pulse.request();
        }
        budget
    }

    /// The time since `began` that the task did not spend waiting for room. Moves `began` on.
    pub fn lap(&mut self, began: &mut Nanos) -> Nanos {
        let (now, held_up) = (self.run.now(), self.station().take_time_held_up());
        self.pace.record_wait(held_up);
        (now - std::mem::replace(began, now)).saturating_sub(held_up)
    }

    /// Sends what is waiting, unless the next call is likely to come and go before it is overdue.
    pub fn send_if_due(&mut self, sender: &mut dyn Sender, now: Nanos) {
        if now - self.last_sent >= LINGER || self.pace.is_slow_or_unknown() {
            self.send(sender, now);
        }
    }

    pub fn send(&mut self, sender: &mut dyn Sender, now: Nanos) {
        sender.send_all();
        self.last_sent = now;
    }

    /// Accounts for time spent backpressured, and says when to look again.
    pub fn set_blocked(&mut self, is_blocked: bool, now: Nanos) -> Nanos {
        if let Some(since) = std::mem::replace(&mut self.blocked_since, is_blocked.then_some(now)) {
            self.station().record.tally.lock().backpressured += now - since;
        }
        if is_blocked { now + BLOCKED_RECHECK } else { Nanos::MAX }
    }

    /// Sends a marker down every forward edge, behind all that the task has emitted, and reports
    /// whether the task has nothing more to do.
    pub fn pass_on(&mut self, sender: &mut dyn Sender, marker: Marker, is_quiet: bool, now: Nanos) {
        self.send(sender, now);
        let layout = &self.run.layout;
        for edge in
            layout.graph.outputs(layout.placement(self.id).component).filter(|edge| !edge.feedback)
        {
            layout.tasks(edge.to).iter().for_each(|&task| self.run.mark(task, marker));
        }
        self.station().has_finished.fetch_or(matches!(marker, Marker::Finish(_)), Relaxed);
        self.run.tell(Event::Passed { marker, is_quiet });
    }
}
