//! The part of a task that others reach. It stays put when the task moves between executors.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::engine::{Claims, Layout, Nanos, Root, Signal, TaskRecord};
use storm_core::topology::ComponentKind;
use storm_core::{Fault, TaskId};

use super::error_log::ErrorLog;
use super::executor_handle::ExecutorHandle;
use super::questions::{Question, Questions};
use super::save_record::SaveRecord;
use crate::StuckTask;
use crate::metrics::Call;
use crate::runtime::clock::Clock;
use crate::runtime::marker::{Marker, MarkerSender};
use crate::runtime::orders::Orders;
use crate::runtime::peer::Processes;
use crate::runtime::queue::affinity::Affinity;
use crate::runtime::queue::inbox::{Inbox, Item};
use crate::runtime::queue::occupancy::Occupancy;
use crate::runtime::stats::{TaskStats, Totals};

pub struct TaskShared {
    pub id: TaskId,
    pub signal: Arc<Signal>,
    pub inbox: Inbox,
    pub affinity: Affinity,
    pub record: Arc<TaskRecord>,
    pub errors: Arc<ErrorLog>,
    pub saves: Mutex<SaveRecord>,
    pub questions: Questions,
    /// How many other processes send to it.
    pub remote_senders: usize,
    /// `None` for a bolt.
    pub spout: Option<SpoutStatus>,
    /// A bolt's unsettled inputs. Weak, because they reach the attempt through their host.
    claims: OnceLock<Weak<Claims>>,
    /// The user's method that a turn is spent in.
    method: Mutex<&'static str>,
    /// Whether an async `open` or `prepare` is waiting.
    is_starting: AtomicBool,
    /// Whether it needs more turns to save its part of a checkpoint.
    is_saving: AtomicBool,
    /// Until it first runs, this is a placeholder of generation zero.
    executor: Mutex<Arc<ExecutorHandle>>,
    /// The generation of the executor that it belongs to.
    assigned_generation: AtomicU64,
    time_held_up: AtomicU64,
    milestones: [AtomicBool; 3],
    made_at: Nanos,
}

/// What a task may do on its way to the end. None is ever undone.
#[derive(Clone, Copy)]
pub enum Milestone {
    /// It has acted on a kill's deadline.
    Cut,
    /// It has passed the `Finish` marker.
    Finished,
    /// It has cleaned up.
    Ended,
}

/// What a spout task shows of itself.
#[derive(Default)]
pub struct SpoutStatus {
    pending: AtomicUsize,
    obeyed: AtomicU64,
    /// Whether it waits for a source that is far behind it in event time.
    is_paused: AtomicBool,
    /// Whether it has been stopped or is making way, and has nothing left in flight.
    is_drained: AtomicBool,
}

impl SpoutStatus {
    /// How many of its trees have yet to settle.
    pub fn pending(&self) -> usize {
        self.pending.load(Relaxed)
    }

    pub fn set_pending(&self, trees: usize) {
        self.pending.store(trees, Relaxed);
    }

    pub fn is_drained(&self) -> bool {
        self.is_drained.load(Relaxed)
    }

    pub fn set_drained(&self, is_drained: bool) {
        self.is_drained.store(is_drained, Relaxed);
    }

    /// The [`Orders::spout_version`] that it has carried out.
    pub fn obeyed(&self) -> u64 {
        self.obeyed.load(SeqCst)
    }

    pub fn set_obeyed(&self, version: u64) {
        self.obeyed.store(version, SeqCst);
    }
}

impl TaskShared {
    pub fn new(layout: &Arc<Layout>, processes: &Processes, id: TaskId, clock: Clock) -> Self {
        let is_spout = layout.spec(id).kind == ComponentKind::Spout;
        let inputs = layout.graph.inputs(layout.placement(id).component);
        let mut senders: BTreeSet<_> =
            inputs.flat_map(|edge| processes.of_component(edge.from)).collect();
        senders.remove(&processes.own());
        Self {
            id,
            signal: Arc::default(),
            inbox: Inbox::new(Occupancy::new(layout, id)),
            affinity: Affinity::default(),
            record: Arc::new(TaskRecord::new(layout, id)),
            errors: Arc::new(ErrorLog::new(layout.clone(), id, clock)),
            saves: Mutex::default(),
            questions: Questions::default(),
            remote_senders: senders.len(),
            spout: is_spout.then(SpoutStatus::default),
            claims: OnceLock::new(),
            method: Mutex::new(if is_spout { "next_tuple" } else { "execute" }),
            is_starting: false.into(),
            is_saving: false.into(),
            executor: Mutex::default(),
            assigned_generation: 0.into(),
            time_held_up: 0.into(),
            milestones: Default::default(),
            made_at: clock.now(),
        }
    }

    pub fn push(&self, item: Item) {
        self.inbox.push(item);
        self.signal.notify();
    }

    pub fn push_marker(&self, marker: Marker, from: MarkerSender) {
        self.push(Item::Marker(marker, from));
    }

    pub fn ask(&self, question: Question) {
        self.questions.push(question);
        self.signal.notify();
    }

    /// Has the task look at the phase and the orders as soon as its current call returns.
    pub fn alert(&self) {
        self.signal.interrupt();
        self.signal.notify();
    }

    pub fn executor(&self) -> Arc<ExecutorHandle> {
        self.executor.lock().clone()
    }

    /// Asks it to move to the executor of this generation.
    pub fn assign(&self, generation: u64) {
        self.assigned_generation.store(generation, SeqCst);
    }

    pub fn arrive_at(&self, executor: &Arc<ExecutorHandle>, waker: &Waker) {
        *self.executor.lock() = executor.clone();
        self.signal.attach(waker);
    }

    /// Whether it is with the right executor and, if a spout, is as active as it should be.
    pub fn has_obeyed(&self, orders: &Orders) -> bool {
        self.executor.lock().generation >= self.assigned_generation.load(SeqCst)
            && self.spout.as_ref().is_none_or(|spout| spout.obeyed() == orders.spout_version())
    }

    pub fn reach(&self, milestone: Milestone) {
        self.milestones[milestone as usize].store(true, SeqCst);
    }

    pub fn has_reached(&self, milestone: Milestone) -> bool {
        self.milestones[milestone as usize].load(SeqCst)
    }

    pub fn method(&self) -> &'static str {
        match self.spout {
            _ if !self.is_starting() => *self.method.lock(),
            Some(_) => "open",
            None => "prepare",
        }
    }

    pub fn is_starting(&self) -> bool {
        self.is_starting.load(SeqCst)
    }

    pub fn set_starting(&self, is_starting: bool) {
        self.is_starting.store(is_starting, SeqCst);
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.spout.iter().for_each(|spout| spout.is_paused.store(is_paused, Relaxed));
    }

    pub fn is_saving(&self) -> bool {
        self.is_saving.load(SeqCst)
    }

    pub fn set_saving(&self, is_saving: bool) {
        self.is_saving.store(is_saving, SeqCst);
    }

    /// Names a lifecycle method, in case the task gets stuck in it.
    pub fn within<R>(&self, method: &'static str, call: impl FnOnce() -> R) -> R {
        let outer = std::mem::replace(&mut *self.method.lock(), method);
        let result = call();
        *self.method.lock() = outer;
        result
    }

    /// When this task's own turn began, if it is at work in one.
    pub fn busy_since(&self) -> Option<Nanos> {
        let turn = self.executor().working_turn()?;
        turn.is_of(self.id).then_some(turn.began)
    }

    pub fn busy_for(&self, now: Nanos) -> Nanos {
        self.busy_since().map_or(0, |began| now.saturating_sub(began))
    }

    /// Accounts for a wait inside `emit`.
    pub fn add_time_held_up(&self, time: Nanos) {
        self.time_held_up.fetch_add(time, Relaxed);
        self.record.counters.lock().backpressured += time;
    }

    pub fn take_time_held_up(&self) -> Nanos {
        if self.time_held_up.load(Relaxed) == 0 { 0 } else { self.time_held_up.swap(0, Relaxed) }
    }

    pub fn set_claims(&self, claims: &Arc<Claims>) {
        self.claims.get_or_init(|| Arc::downgrade(claims));
    }

    /// The trees of the inputs that it has taken and not settled, or of only those to keep alive.
    pub fn claimed_roots(&self, only_kept_alive: bool) -> Vec<Root> {
        let claims = self.claims.get().and_then(Weak::upgrade);
        claims.map(|claims| claims.roots(only_kept_alive)).unwrap_or_default()
    }

    /// Counts and logs an error that the run survives.
    pub fn report(&self, method: &str, fault: &Fault) {
        let mut counters = self.record.counters.lock();
        counters.panics += u64::from(fault.is_panic());
        counters.errors += u64::from(!fault.is_panic());
        drop(counters);
        self.errors.log(format!("in {method}: {fault}"));
    }

    pub fn stats(&self, now: Nanos) -> TaskStats {
        let busy_for = self.busy_for(now);
        let method = self.method();
        let executing_for = if method == "execute" { busy_for } else { 0 };
        let age = if self.is_starting() { now.saturating_sub(self.made_at) } else { busy_for };
        let call = || Call { method: method.to_owned(), age: Duration::from_nanos(age) };
        let (saved_barrier, state_size) = {
            let saves = self.saves.lock();
            (saves.barrier, saves.size)
        };
        TaskStats {
            totals: Totals::read(&self.record, executing_for),
            queued: self.inbox.queued(),
            pending: self.spout.as_ref().map_or(0, SpoutStatus::pending),
            errors: self.errors.recent(),
            progress: self.record.progress.lock().clone(),
            is_paused: self.spout.as_ref().is_some_and(|spout| spout.is_paused.load(Relaxed)),
            busy_for,
            call: (age > 0).then(call),
            saved_barrier,
            state_size,
            at: now,
        }
    }

    pub fn as_stuck(&self, layout: &Layout) -> StuckTask {
        let component = layout.spec(self.id).name.to_string();
        StuckTask { component, task: self.id, method: self.method() }
    }
}
