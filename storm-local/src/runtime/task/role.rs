//! What the turns of spout and bolt tasks have in common.

use std::cell::Cell;
use std::sync::Arc;
use std::task::Poll;

use storm_core::TaskId;
use storm_core::engine::{Layout, Nanos, Sender, Unsent};

use super::attempt::Attempt;
use super::shared::{Milestone, TaskShared};
use super::watermarks::WatermarkSender;
use crate::runtime::events::Event;
use crate::runtime::marker::Marker;
use crate::runtime::net::message::Credit;
use crate::runtime::peer::PeerId;
use crate::runtime::phase::Phase;
use crate::runtime::platform::FaultInjector;
use crate::runtime::queue::cost::CostEstimator;
use crate::runtime::queue::inbox::Envelope;
use crate::runtime::queue::volume::Volume;

/// The longest that a tuple or ack waits for its batch to fill, while its thread is busy.
/// It is longer where many tasks divide the traffic.
const LINGER: (Nanos, Nanos) = (1_000_000, 16_000_000);
const LINGER_PER_TARGET: Nanos = 125_000;
/// How often a blocked task looks again, since a shuffle may by then avoid a stalled target.
const BLOCKED_RECHECK: Nanos = 50_000_000;

thread_local! {
    /// How many turns on this thread have made calls.
    static BUSY_TURNS: Cell<u64> = const { Cell::new(0) };
}

/// When a task wants its next turn.
#[derive(Clone, Copy)]
pub enum NextTurn {
    Now,
    /// Once the others that are ready on its core have had one.
    Yield,
    /// At this time, or when woken. `Nanos::MAX` waits for a wake.
    At(Nanos),
    /// A simulated call blocks its executor for this long first.
    AfterStall(Nanos),
    Never,
}

/// How a kind of task takes its turns.
pub trait Role: Send {
    fn sender(&mut self) -> &mut dyn Sender;
    fn start(&mut self, task: &mut RunnerState) -> Poll<bool>;
    /// Makes a bounded number of calls. `now` is moved on if they were timed.
    fn turn(&mut self, task: &mut RunnerState, phase: Phase, now: &mut Nanos) -> NextTurn;
    fn end(&mut self, task: &mut RunnerState, was_started: bool);
}

/// The state that a runner has whatever its role.
pub struct RunnerState {
    pub attempt: Arc<Attempt>,
    pub id: TaskId,
    pub estimator: CostEstimator,
    pub injector: Option<Box<dyn FaultInjector>>,
    /// Whether it has its executor to itself. If not, its next turn may follow another's long call.
    pub is_alone: bool,
    /// How many tasks of its component take turns on one core.
    pub siblings: usize,
    linger: Nanos,
    /// When a busy task next empties its output buffers.
    routes_at: Nanos,
    /// The count of busy turns when it last yielded.
    yielded_at: u64,
    blocked_since: Option<Nanos>,
    watermarks: Option<WatermarkSender>,
}

impl RunnerState {
    pub fn new(attempt: Arc<Attempt>, id: TaskId) -> Self {
        let injector = attempt.platform.fault_injector(&attempt.layout, id);
        let options = &attempt.layout.spec(id).options;
        let (tasks, cores) =
            (options.task_count(), attempt.processes.count() * attempt.platform.cores());
        let siblings = tasks.div_ceil(options.executor_count().min(cores));
        let estimator =
            CostEstimator::new(tasks, siblings, attempt.tasks.local(id).remote_senders > 0);
        let linger = linger(&attempt.layout, id);
        Self {
            watermarks: WatermarkSender::new(&attempt.layout, id),
            attempt,
            id,
            estimator,
            injector,
            linger,
            siblings,
            is_alone: true,
            routes_at: 0,
            yielded_at: 0,
            blocked_since: None,
        }
    }

    pub fn shared(&self) -> &TaskShared {
        self.attempt.tasks.local(self.id)
    }

    /// How many tuples the task has routed.
    pub fn emitted(&self) -> u64 {
        self.shared().record.counters.lock().outputs.iter().map(|stream| stream.emitted).sum()
    }

    /// Accounts for tuples that are dealt with, and puts back the rest of their envelope.
    pub fn done(&self, origin: Option<PeerId>, volume: Volume, rest: Option<Envelope>) {
        let shared = self.shared();
        shared.inbox.done(origin, volume, rest);
        if let Some(peer) = origin {
            // The other processes divide one limit among them.
            let queue = shared.inbox.occupancy.state();
            let limit = (queue.limit / shared.remote_senders.max(1)).max(queue.limit.min(2));
            let credit = Credit { volume, limit, cost: queue.cost };
            self.attempt.network.link(peer.worker).send_credit(peer.incarnation, self.id, credit);
        }
    }

    /// Settles how many calls to make without looking at the clock.
    pub fn allow(&mut self, sender: &mut dyn Sender, wanted: usize) -> usize {
        if self.estimator.may_be_long() {
            sender.hurry();
        }
        let budget = self.injector.as_mut().map_or(wanted, |injector| injector.budget(wanted));
        if budget > 1 {
            self.attempt.preempt_timer.request();
        }
        budget
    }

    /// The time since `began` that the task did not spend waiting for room. Moves `began` on.
    pub fn lap(&mut self, began: &mut Nanos) -> Nanos {
        let (now, held_up) = (self.attempt.now(), self.shared().take_time_held_up());
        self.estimator.record_wait(held_up);
        (now - std::mem::replace(began, now)).saturating_sub(held_up)
    }

    /// Follows some calls. It sends what is waiting, unless the next calls are likely to come and go
    /// before that is overdue.
    pub fn flush_if_due(&mut self, sender: &mut dyn Sender, now: Nanos) {
        BUSY_TURNS.set(BUSY_TURNS.get() + 1);
        // Routing sooner would cut the output buffer short, and cost its tuples another copy.
        if self.is_alone && now < self.routes_at && !self.estimator.is_slow_or_unknown() {
            return;
        }
        self.routes_at = now + self.linger;
        match sender.route().map(|unsent| self.due(unsent)) {
            Some(due) if now < due => self.routes_at = due,
            Some(_) => sender.flush(),
            None => {}
        }
        self.send_watermark(sender, now);
    }

    /// Returns when to try again.
    fn send_watermark(&mut self, sender: &mut dyn Sender, now: Nanos) -> Nanos {
        let watermarks = self.watermarks.as_mut();
        watermarks.map_or(Nanos::MAX, |it| it.send_if_due(sender, &self.attempt, now))
    }

    /// Ends the turn of a task that has nothing to do before `until`, and sends what it has left.
    ///
    /// Channels that it shares are left to fill until they are due, unless the thread goes idle.
    pub fn rest(&mut self, sender: &mut dyn Sender, until: Nanos, now: Nanos) -> NextTurn {
        if let Some(unsent) = sender.route() {
            let has_thread_worked = self.yielded_at != BUSY_TURNS.get();
            if unsent.is_shared && has_thread_worked && now < self.due(unsent) {
                self.yielded_at = BUSY_TURNS.get();
                self.send_watermark(sender, now);
                return NextTurn::Yield;
            }
            sender.flush();
        }
        NextTurn::At(until.min(self.send_watermark(sender, now)))
    }

    fn due(&self, unsent: Unsent) -> Nanos {
        if self.estimator.is_slow_or_unknown() { 0 } else { unsent.flushed_at + self.linger }
    }

    /// Accounts for time spent backpressured, and says when to look again.
    pub fn set_blocked(&mut self, is_blocked: bool, now: Nanos) -> Nanos {
        if let Some(since) = std::mem::replace(&mut self.blocked_since, is_blocked.then_some(now)) {
            self.shared().record.counters.lock().backpressured += now - since;
        }
        if is_blocked { now + BLOCKED_RECHECK } else { Nanos::MAX }
    }

    /// Lets a marker go on, behind all that the task has emitted. `is_quiet` tells the supervisor
    /// that the task has nothing more to do.
    pub fn pass_on(&mut self, sender: &mut dyn Sender, marker: Marker, is_quiet: bool) {
        sender.flush();
        self.watermarks.iter_mut().for_each(|it| it.flush(sender, &self.attempt));
        self.attempt.markers.pass(self.id, marker, &self.attempt.tasks);
        if let Marker::Finish(..) = marker {
            self.shared().reach(Milestone::Finished);
        }
        self.attempt.events.send(Event::Passed { marker, is_quiet });
    }
}

fn linger(layout: &Layout, task: TaskId) -> Nanos {
    let edges = layout.graph.outputs(layout.placement(task).component);
    let targets = edges.map(|edge| layout.tasks(edge.to).len()).max().unwrap_or(0);
    (targets as Nanos * LINGER_PER_TARGET).clamp(LINGER.0, LINGER.1)
}
