use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::task::Waker;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::{Claims, Layout, Nanos, Signal, TaskRecord};
use storm_core::topology::ComponentKind;

use super::error_log::ErrorLog;
use super::executor::ExecutorHandle;
use crate::StuckTask;
use crate::metrics::Totals;
use crate::runtime::net::{Mirror, Peers};
use crate::runtime::queue::affinity::Affinity;
use crate::runtime::queue::cost::first_window;
use crate::runtime::queue::inbox::{Inbox, Item, Marker};

/// The part of a task that others reach. It stays put when the task moves between executors.
pub struct TaskShared {
    pub id: TaskId,
    pub is_spout: bool,
    /// Whether the task is in this process. If not, the station only stands in for it.
    pub is_local: bool,
    /// How many other processes send to it.
    pub remote_senders: usize,
    /// For a remote task: its figures, and when its queue last moved.
    pub mirror: Mutex<Mirror>,
    pub last_credit: AtomicU64,
    pub signal: Arc<Signal>,
    pub inbox: Inbox,
    pub affinity: Affinity,
    pub record: Arc<TaskRecord>,
    pub errors: Mutex<ErrorLog>,
    /// Weak, because holdings reach the run through their host.
    pub holdings: OnceLock<Weak<Claims>>,
    /// The user's method that a turn is spent in.
    pub method: Mutex<&'static str>,
    /// A spout's trees.
    pub pending: AtomicUsize,
    /// Whether a spout was last told `activate`.
    pub is_active: AtomicBool,
    /// Whether a spout's input has ended, and its trees have all settled. That is final.
    pub is_quiet: AtomicBool,
    /// Whether a spout will soon look at its mail anyway, so that an ack need not wake it.
    pub polls_mail: AtomicBool,
    /// Whether the task has acted on a kill's deadline.
    pub is_cut: AtomicBool,
    /// Whether it has passed on the `Finish` marker.
    pub has_finished: AtomicBool,
    /// The last of the run's orders that a spout has carried out.
    pub obeyed: AtomicU64,
    time_held_up: AtomicU64,
    has_ended: AtomicBool,
    seats: Mutex<Seats>,
}

#[derive(Default)]
struct Seats {
    current: Arc<ExecutorHandle>,
    /// Where it belongs.
    home: Arc<ExecutorHandle>,
    /// Until it is, both are placeholders.
    is_seated: bool,
}

impl TaskShared {
    pub fn new(layout: &Layout, peers: &Peers, id: TaskId) -> Self {
        let is_spout = layout.spec(id).kind == ComponentKind::Spout;
        let inbox = Inbox::default();
        inbox.set_pace(first_window(&layout.spec(id).options).min(layout.queue_capacity(id)), 0);
        let inputs =
            layout.graph.inputs(layout.placement(id).component).filter(|_| !peers.is_alone());
        let senders = inputs.flat_map(|edge| layout.tasks(edge.from));
        let remote: BTreeSet<_> = senders.filter_map(|&task| peers.host_of(layout, task)).collect();
        let tally = layout.record(id).tally.into_inner();
        Self {
            id,
            is_spout,
            is_local: peers.host_of(layout, id).is_none(),
            remote_senders: remote.len(),
            mirror: Mutex::new(Mirror::new(Totals { tally, ..Totals::default() })),
            last_credit: 0.into(),
            signal: Arc::default(),
            inbox,
            affinity: Affinity::default(),
            record: Arc::new(layout.record(id)),
            errors: Mutex::default(),
            holdings: OnceLock::new(),
            method: Mutex::new(if is_spout { "next_tuple" } else { "execute" }),
            pending: 0.into(),
            is_active: false.into(),
            is_quiet: false.into(),
            polls_mail: false.into(),
            is_cut: false.into(),
            has_finished: false.into(),
            obeyed: 0.into(),
            time_held_up: 0.into(),
            has_ended: false.into(),
            seats: Mutex::default(),
        }
    }

    /// Has the task look at the run's state as soon as its current call returns.
    pub fn alert(&self) {
        self.signal.interrupt();
        self.signal.notify();
    }

    pub fn mark(&self, marker: Marker) {
        self.inbox.push(Item::Marker(marker));
        self.signal.notify();
    }

    pub fn seat(&self) -> Arc<ExecutorHandle> {
        self.seats.lock().current.clone()
    }

    pub fn home(&self) -> Arc<ExecutorHandle> {
        self.seats.lock().home.clone()
    }

    /// Returns the former home.
    pub fn set_home(&self, home: Arc<ExecutorHandle>) -> Arc<ExecutorHandle> {
        let mut seats = self.seats.lock();
        seats.is_seated = true;
        std::mem::replace(&mut seats.home, home)
    }

    pub fn is_seated(&self) -> bool {
        self.seats.lock().is_seated
    }

    pub fn is_home(&self) -> bool {
        let seats = self.seats.lock();
        Arc::ptr_eq(&seats.current, &seats.home)
    }

    pub fn move_to(&self, seat: &Arc<ExecutorHandle>, waker: &Waker) {
        self.seats.lock().current = seat.clone();
        self.signal.attach(waker);
    }

    /// When this task's own turn began, if it is in one.
    pub fn busy_since(&self) -> Option<Nanos> {
        let (began, task) = self.seat().working()?;
        (task == Layout::index(self.id)).then_some(began)
    }

    /// Since when its queue has waited for one turn to end, or for credit.
    pub fn unmoved_since(&self) -> Option<Nanos> {
        if self.is_local {
            Some(self.seat().working()?.0)
        } else {
            Some(self.last_credit.load(Relaxed))
        }
    }

    pub fn add_time_held_up(&self, time: Nanos) {
        self.time_held_up.fetch_add(time, Relaxed);
        self.record.tally.lock().backpressured += time;
    }

    pub fn take_time_held_up(&self) -> Nanos {
        if self.time_held_up.load(Relaxed) == 0 { 0 } else { self.time_held_up.swap(0, Relaxed) }
    }

    pub fn mark_ended(&self) {
        self.has_ended.store(true, Release);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Acquire)
    }

    pub fn as_stuck(&self, layout: &Layout) -> StuckTask {
        StuckTask {
            component: layout.spec(self.id).name.to_string(),
            task: self.id,
            method: *self.method.lock(),
        }
    }
}
