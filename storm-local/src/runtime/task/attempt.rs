//! One running of a job's tasks, from `open` and `prepare` to `cleanup`. A rollback begins another.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use storm_core::engine::{AckBatch, Batch, ChannelGroups, Layout, Nanos};
use storm_core::{End, Fault, TaskId};

use super::barriers::Barriers;
use super::drift::Leases;
use super::marker_relay::MarkerRelay;
use super::preempt::PreemptTimer;
use super::shared::TaskShared;
use super::tasks::{TaskEntry, Tasks};
use crate::RunError;
use crate::metrics::RestoreCause;
use crate::runtime::clock::Clock;
use crate::runtime::events::{Event, Events};
use crate::runtime::net::board::{Board, Entry};
use crate::runtime::net::network::Network;
use crate::runtime::net::status::Statuses;
use crate::runtime::net::untracked::UntrackedEdges;
use crate::runtime::orders::Orders;
use crate::runtime::peer::Processes;
use crate::runtime::phase::{Lifecycle, Phase};
use crate::runtime::platform::Platform;
use crate::runtime::queue::mailboxes::Mailboxes;

/// What the tasks and the supervisor share.
pub struct Attempt {
    // These are the job's, and outlast the attempt.
    pub layout: Arc<Layout>,
    pub processes: Arc<Processes>,
    pub platform: Arc<dyn Platform>,
    pub clock: Clock,
    pub orders: Arc<Orders>,
    pub events: Arc<Events>,
    pub network: Arc<Network>,
    pub statuses: Arc<Statuses>,
    pub board: Arc<Board>,

    pub lifecycle: Lifecycle,
    pub tasks: Tasks,
    pub channel_groups: ChannelGroups,
    pub mailboxes: Mailboxes,
    pub markers: MarkerRelay,
    pub barriers: Barriers,
    pub leases: Leases,
    pub untracked_edges: UntrackedEdges,
    pub preempt_timer: PreemptTimer,
    /// The clock of message timeouts.
    pub timeout_ticks: AtomicU64,
}

impl Attempt {
    pub fn new(
        layout: Arc<Layout>,
        processes: Arc<Processes>,
        platform: Arc<dyn Platform>,
        clock: Clock,
        orders: Arc<Orders>,
        events: Arc<Events>,
        former: Option<&Self>,
    ) -> Self {
        let network = former.map(|former| former.network.clone());
        let network = network.unwrap_or_else(|| Arc::new(Network::new(&layout, &processes, clock)));
        let tasks = Tasks::new(&layout, &processes, &network, clock, former.map(|it| &it.tasks));
        let spouts = tasks.spouts().map(|spout| (spout.id, spout.signal.clone()));
        let (statuses, board, record, lifecycle) = match former {
            Some(Self { statuses, board, barriers, lifecycle, .. }) => {
                (statuses.clone(), board.clone(), barriers.record.clone(), lifecycle.successor())
            }
            None => {
                let (statuses, board) = (Statuses::new(&processes), Board::new(&processes));
                (statuses.into(), board.into(), Arc::default(), Lifecycle::default())
            }
        };
        Self {
            channel_groups: ChannelGroups::default(),
            mailboxes: Mailboxes::new(&layout, spouts),
            markers: MarkerRelay::new(&layout, &processes),
            barriers: Barriers::new(&layout, &tasks, clock, record),
            leases: Leases::default(),
            untracked_edges: UntrackedEdges::new(&layout),
            preempt_timer: PreemptTimer::default(),
            timeout_ticks: 0.into(),
            lifecycle,
            statuses,
            board,
            tasks,
            network,
            layout,
            processes,
            platform,
            clock,
            orders,
            events,
        }
    }

    /// The attempt that follows a rollback.
    pub fn successor(&self) -> Self {
        let Self { layout, processes, platform, clock, orders, events, .. } = self;
        let (layout, processes, platform) = (layout.clone(), processes.clone(), platform.clone());
        Self::new(layout, processes, platform, *clock, orders.clone(), events.clone(), Some(self))
    }

    pub fn is_stateful(&self) -> bool {
        self.layout.checkpoints.is_some()
    }

    /// Whether what a run leaves undone is taken up by the next.
    pub fn has_store(&self) -> bool {
        self.layout.checkpoints.as_ref().is_some_and(|policy| policy.store.is_some())
    }

    /// How the run ended, once its last checkpoint is known to be complete.
    pub fn completion(&self) -> Option<End> {
        self.board.read().own().completion
    }

    /// Changes this worker's entry on the board, and tells all whom that concerns.
    pub fn post(&self, change: impl FnOnce(&mut Entry)) {
        self.barriers.announce(self.board.update(self.processes.own(), change), &self.tasks);
        self.network.share_status();
        self.events.send(Event::Changed);
    }

    /// Has every worker go back to the last checkpoint.
    pub fn roll_back(&self, cause: RestoreCause) {
        self.barriers.spoil();
        self.post(|entry| entry.ask_for_rollback(cause));
    }

    pub fn request_checkpoint(&self) {
        let (wanted, next) = {
            let entries = self.board.read();
            (entries.own().wanted, entries.lead().begun + 1)
        };
        if wanted < next && self.is_stateful() && self.phase() < Phase::Cut {
            self.post(|entry| entry.wanted = next);
        }
    }

    pub fn end_backlog(&self, task: TaskId) {
        if self.barriers.end_backlog(task) && self.phase() < Phase::Cut {
            self.post(|entry| entry.has_read_backlog = true);
        }
    }

    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    pub fn phase(&self) -> Phase {
        self.lifecycle.phase()
    }

    pub fn enter(&self, phase: Phase) {
        self.lifecycle.enter(phase);
        self.tasks.all_local().for_each(TaskShared::alert);
        self.events.announce_change();
    }

    /// Delivers acks to a ledger, in whichever process that is.
    pub fn post_acks(&self, ledger: usize, acks: AckBatch) {
        let (spout, stream) = self.layout.ledgers[ledger];
        match self.tasks.get(spout) {
            TaskEntry::Local(_) => self.mailboxes.of(spout).push(stream, acks),
            TaskEntry::Remote(task) => task.link.send_acks(ledger, acks),
        }
    }

    /// Tells the other workers when an edge first carries untracked tuples. Every batch is shown to
    /// this as it is sent, to a task of any process.
    #[inline]
    pub fn note_untracked(&self, batch: &Batch) {
        // What `finish` emits comes too late to be lost with a worker that has been replaced.
        let is_ending = || self.lifecycle.is_settled() || self.phase() > Phase::Running;
        if self.processes.has_peers()
            && !self.untracked_edges.contains(batch.edge())
            && batch.backlog().untracked() > 0
            && !is_ending()
        {
            self.untracked_edges.insert(batch.edge());
            self.network.share_status();
        }
    }

    /// Ends the run with a task's error.
    pub fn abort(&self, task: TaskId, method: &'static str, cause: Fault) {
        self.barriers.spoil();
        let error = self.task_error(task, method, cause);
        if self.lifecycle.is_abandoned() {
            return tracing::warn!(topology = self.layout.name, "while rolling back, {error}");
        }
        self.events.send(Event::Abort(error));
    }

    pub fn task_error(&self, task: TaskId, method: &'static str, cause: Fault) -> RunError {
        let spec = self.layout.spec(task);
        let component = spec.name.to_string();
        if cause.is_data_loss() {
            return RunError::DataLost { component, task, cause: cause.to_string() };
        }
        RunError::Task { kind: spec.kind, component, task, method, cause }
    }
}
