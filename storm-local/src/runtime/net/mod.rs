//! The other workers of a run that spans processes.
//!
//! Every worker has a station for every task. That of a remote task stands in for it: its inbox
//! counts the tuples that the task has yet to execute, so backpressure works as it does locally, and
//! its mirror has the task's figures.
//!
//! Between two incarnations, messages arrive once and in order, however often the connection breaks.
//! So only a worker's death loses anything. Nothing here does I/O: a transport moves the bytes.

mod incoming;
mod link;
mod message;
mod mirror;
mod outgoing;
mod sample;
mod status;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use storm_core::TaskId;
use storm_core::engine::Layout;

pub use incoming::{Incarnation, LinkError, Origin};
use link::Link;
pub use mirror::{Mirror, TaskStats};
pub use status::{Orders, Progress};

/// Which worker a process is.
#[derive(Clone, Copy)]
pub struct Membership {
    /// Its number.
    pub worker: usize,
    /// It replaces one that had begun the run.
    pub is_restart: bool,
}

/// A run in one process has one of these too, with no link.
pub struct Peers {
    /// `None` if every worker is in this process.
    pub me: Option<usize>,
    /// By worker. This worker's own is unused.
    links: Vec<Link>,
    /// What this worker has published.
    progress: Mutex<Progress>,
    pub orders: Mutex<Orders>,
    /// The workers that have died since the run began.
    pub lost: Mutex<BTreeSet<usize>>,
    /// How many peers this worker has seen replaced.
    pub replacements: AtomicU64,
}

impl Peers {
    pub fn new(layout: &Layout, membership: Option<Membership>, active: bool) -> Self {
        let workers = membership.map_or(0, |_| layout.config.settings().workers);
        let restarted = membership.filter(|me| me.is_restart).map(|me| me.worker);
        Self {
            me: membership.map(|me| me.worker),
            links: (0..workers).map(|_| Link::default()).collect(),
            progress: Mutex::default(),
            orders: Mutex::new(Orders::new(layout, active)),
            lost: Mutex::new(restarted.into_iter().collect()),
            replacements: 0.into(),
        }
    }

    /// The worker that runs `task`, unless that is in this process.
    #[inline]
    pub fn host_of(&self, layout: &Layout, task: TaskId) -> Option<usize> {
        let (me, worker) = (self.me?, layout.placement(task).worker);
        (worker != me).then_some(worker)
    }

    pub fn is_alone(&self) -> bool {
        self.links.len() <= 1
    }

    fn others(&self) -> impl Iterator<Item = (usize, &Link)> {
        self.links.iter().enumerate().filter(|&(worker, _)| Some(worker) != self.me)
    }
}
