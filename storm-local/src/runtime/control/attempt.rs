use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use storm_core::engine::{AckBatch, Layout, Nanos};
use storm_core::{Fault, TaskId};
use tokio::sync::{SetOnce, mpsc};

use super::supervisor::Event;
use crate::metrics::{History, Totals};
use crate::runtime::net::Peers;
use crate::runtime::platform::{Clock, Platform};
use crate::runtime::queue::inbox::Marker;
use crate::runtime::task::preempt::PreemptTimer;
use crate::runtime::task::shared::TaskShared;
use crate::{Report, RunError};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    /// No tuple flows until every task has started.
    Starting,
    Running,
    /// A kill's deadline has passed. Pending trees fail, queued tuples are dropped, and bolts finish.
    Cut,
    /// Tasks clean up, whatever is left.
    Exiting,
}

/// What the tasks, the supervisor and the handles of one topology share.
pub struct Attempt {
    pub layout: Arc<Layout>,
    pub peers: Peers,
    pub platform: Arc<dyn Platform>,
    pub clock: Clock,
    pub pulse: PreemptTimer,
    pub history: History,
    /// The clock of message timeouts.
    pub beat: AtomicU64,
    pub is_active: AtomicBool,
    pub is_killed: AtomicBool,
    /// Counts the changes to those two.
    pub orders: AtomicU64,
    /// No spout will emit again, so ticks stop.
    pub is_settled: AtomicBool,
    /// The first error, for the other workers.
    pub error: OnceLock<RunError>,
    /// This worker is ending, and the others are not.
    pub has_left: AtomicBool,
    has_begun: AtomicBool,
    /// Held while executors are replaced.
    pub rebalancing: Mutex<()>,
    phase: AtomicU8,
    stations: Vec<TaskShared>,
    /// By ledger.
    mailboxes: Vec<Mutex<Vec<AckBatch>>>,
    events: mpsc::UnboundedSender<Event>,
    outcome: SetOnce<Result<Report, RunError>>,
    /// For threads that wait on a change of state.
    changes: (Mutex<()>, Condvar),
}

impl Attempt {
    pub fn new(
        layout: Arc<Layout>,
        peers: Peers,
        platform: Arc<dyn Platform>,
        clock: Clock,
        events: mpsc::UnboundedSender<Event>,
    ) -> Self {
        let is_active = peers.orders.lock().active.1;
        Self {
            stations: layout
                .all_tasks()
                .map(|task| TaskShared::new(&layout, &peers, task))
                .collect(),
            mailboxes: layout.ledgers.iter().map(|_| Mutex::default()).collect(),
            layout,
            peers,
            platform,
            clock,
            pulse: PreemptTimer::default(),
            history: History::default(),
            beat: 0.into(),
            is_active: is_active.into(),
            is_killed: false.into(),
            orders: 0.into(),
            is_settled: false.into(),
            error: OnceLock::new(),
            has_left: false.into(),
            has_begun: false.into(),
            rebalancing: Mutex::default(),
            phase: (Phase::Starting as u8).into(),
            events,
            outcome: SetOnce::new(),
            changes: Default::default(),
        }
    }

    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    pub fn station(&self, task: TaskId) -> &TaskShared {
        &self.stations[Layout::index(task)]
    }

    pub fn stations(&self) -> std::slice::Iter<'_, TaskShared> {
        self.stations.iter()
    }

    pub fn local_stations(&self) -> impl Iterator<Item = &TaskShared> {
        self.stations().filter(|station| station.is_local)
    }

    /// Those in this process.
    pub fn spouts(&self) -> impl Iterator<Item = &TaskShared> {
        self.local_stations().filter(|station| station.is_spout)
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.load(SeqCst)
    }

    pub fn phase(&self) -> Phase {
        [Phase::Starting, Phase::Running, Phase::Cut, Phase::Exiting]
            [usize::from(self.phase.load(SeqCst))]
    }

    pub fn set_phase(&self, phase: Phase) {
        self.phase.store(phase as u8, SeqCst);
        self.has_begun.fetch_or(phase == Phase::Running, SeqCst);
        self.local_stations().for_each(TaskShared::alert);
        self.announce();
    }

    pub fn spouts_should_be_active(&self) -> bool {
        self.is_active.load(SeqCst) && !self.is_killed.load(SeqCst)
    }

    pub fn order_spouts(&self) {
        self.orders.fetch_add(1, SeqCst);
        self.spouts().for_each(TaskShared::alert);
    }

    pub fn has_obeyed(&self, station: &TaskShared) -> bool {
        !station.is_spout || station.obeyed.load(SeqCst) == self.orders.load(SeqCst)
    }

    pub fn post(&self, ledger: usize, mail: AckBatch) {
        let station = self.station(self.layout.ledgers[ledger].0);
        if let Some(worker) = self.peers.host_of(&self.layout, station.id) {
            self.send_mail(worker, ledger, mail);
        } else if !station.has_ended() {
            self.mailboxes[ledger].lock().push(mail);
            if !station.polls_mail.load(SeqCst) {
                station.signal.notify();
            }
        }
    }

    pub fn mark(&self, task: TaskId, marker: Marker) {
        match self.peers.host_of(&self.layout, task) {
            Some(worker) => self.send_marker(worker, task, marker),
            None => self.station(task).mark(marker),
        }
    }

    pub fn collect_mail(&self, ledger: usize) -> Vec<AckBatch> {
        std::mem::take(&mut self.mailboxes[ledger].lock())
    }

    pub fn tell(&self, event: Event) {
        // This fails only once the supervisor has gone, when there is nothing left to decide.
        drop(self.events.send(event));
    }

    pub fn abort(&self, task: TaskId, method: &'static str, cause: Fault) {
        let spec = self.layout.spec(task);
        let (kind, component) = (spec.kind, spec.name.to_string());
        self.tell(Event::Abort(RunError::Task { kind, component, task, method, cause }));
    }

    /// The untracked tuples that were lost, in any worker.
    pub fn losses(&self) -> Option<RunError> {
        let (mut tuples, mut first) = (0, None);
        for station in self.stations() {
            let tally = Totals::of(station, self.now()).tally;
            tuples += tally.lost;
            first = first.or(tally.first_loss.map(|cause| (station.id, cause)));
        }
        let (task, cause) = first?;
        Some(RunError::Lost { tuples, component: self.layout.spec(task).name.to_string(), cause })
    }

    pub fn outcome(&self) -> Option<&Result<Report, RunError>> {
        self.outcome.get()
    }

    pub fn conclude(&self, outcome: Result<Report, RunError>) {
        self.outcome.set(outcome).expect("a run has one supervisor");
        self.announce();
    }

    pub async fn ended(&self) -> Result<Report, RunError> {
        self.outcome.wait().await.clone()
    }

    pub fn wait(&self) -> Result<Report, RunError> {
        self.block_until(Duration::MAX, || self.outcome().is_some());
        self.outcome().expect("waited for").clone()
    }

    /// Has the threads in [`block_until`](Self::block_until) look again, and the other workers told.
    pub fn announce(&self) {
        drop(self.changes.0.lock());
        self.changes.1.notify_all();
        if !self.peers.is_alone() {
            self.tell(Event::Changed);
        }
    }

    pub fn block_until(&self, timeout: Duration, mut is_done: impl FnMut() -> bool) {
        self.changes.1.wait_while_for(&mut self.changes.0.lock(), |()| !is_done(), timeout);
    }
}
