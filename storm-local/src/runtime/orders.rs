//! What a topology has been told to do: to be active or not, how many executors to use, and to end.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use storm_core::engine::{Layout, Nanos};

/// Any worker may give an order. Of two, the greater holds, so all workers come to agree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Versioned<T> {
    version: u64,
    pub value: T,
}

impl<T> Versioned<T> {
    fn first(value: T) -> Self {
        Self { version: 0, value }
    }

    /// The order that overrides this one.
    pub fn next(&self, value: T) -> Self {
        Self { version: self.version.saturating_add(1), value }
    }
}

/// The orders at one moment, as workers pass them around.
#[derive(Clone, Serialize, Deserialize)]
pub struct OrderSet {
    pub active: Versioned<bool>,
    /// By component.
    pub executors: Vec<Versioned<usize>>,
    pub kill_at: Option<Nanos>,
}

/// The one order that is for this worker alone.
#[derive(Clone, Copy)]
pub struct Leave {
    pub given_at: Nanos,
    pub deadline: Nanos,
}

pub struct Orders {
    current: Mutex<OrderSet>,
    leave: OnceLock<Leave>,
    /// Copies of what spouts read on every turn.
    is_active: AtomicBool,
    is_killed: AtomicBool,
    is_making_way: AtomicBool,
    spout_version: AtomicU64,
}

impl Orders {
    pub fn new(layout: &Layout, active: bool) -> Self {
        let components = layout.graph.components.iter();
        let executors =
            components.map(|it| Versioned::first(it.options.executor_count())).collect();
        let current = OrderSet { active: Versioned::first(active), executors, kill_at: None };
        Self {
            current: Mutex::new(current),
            leave: OnceLock::new(),
            is_active: active.into(),
            is_killed: false.into(),
            is_making_way: false.into(),
            spout_version: 0.into(),
        }
    }

    pub fn snapshot(&self) -> OrderSet {
        self.current.lock().clone()
    }

    /// Rises with every activation and rebalance, and is the same in workers that agree.
    pub fn version(&self) -> u64 {
        let current = self.current.lock();
        let rebalances = current.executors.iter().map(|order| order.version);
        rebalances.fold(current.active.version, u64::saturating_add)
    }

    /// Counts the changes to what spouts should do, in this process.
    pub fn spout_version(&self) -> u64 {
        self.spout_version.load(SeqCst)
    }

    pub fn is_killed(&self) -> bool {
        self.is_killed.load(SeqCst)
    }

    pub fn spouts_should_be_active(&self) -> bool {
        self.is_active.load(SeqCst) && !self.is_killed() && self.leave().is_none()
    }

    pub fn leave(&self) -> Option<Leave> {
        self.leave.get().copied()
    }

    /// Whether spouts wait, without being told, for another worker to leave.
    pub fn is_making_way(&self) -> bool {
        self.is_making_way.load(SeqCst)
    }

    /// Returns whether that is a change.
    pub fn set_making_way(&self, is_making_way: bool) -> bool {
        self.is_making_way.swap(is_making_way, SeqCst) != is_making_way
    }

    /// Only the first counts.
    pub fn set_leave(&self, leave: Leave) {
        self.leave.get_or_init(|| leave);
        self.spout_version.fetch_add(1, SeqCst);
    }

    pub fn set_active(&self, active: bool) {
        let mut current = self.current.lock();
        current.active = current.active.next(active);
        self.show_to_spouts(&current);
    }

    /// Takes another worker's order. Returns whether it is news.
    pub fn adopt_active(&self, order: Versioned<bool>) -> bool {
        let mut current = self.current.lock();
        let is_news = order > current.active;
        if is_news {
            current.active = order;
            self.show_to_spouts(&current);
        }
        is_news
    }

    /// Returns whether that is sooner than any deadline so far.
    pub fn kill_at(&self, deadline: Nanos) -> bool {
        let mut current = self.current.lock();
        let is_sooner = current.kill_at.is_none_or(|known| deadline < known);
        if is_sooner {
            current.kill_at = Some(deadline);
            self.show_to_spouts(&current);
        }
        is_sooner
    }

    pub fn executors(&self, component: usize) -> Versioned<usize> {
        self.current.lock().executors[component]
    }

    pub fn set_executors(&self, component: usize, order: Versioned<usize>) {
        self.current.lock().executors[component] = order;
    }

    fn show_to_spouts(&self, current: &OrderSet) {
        self.is_active.store(current.active.value, SeqCst);
        self.is_killed.store(current.kill_at.is_some(), SeqCst);
        self.spout_version.fetch_add(1, SeqCst);
    }
}
