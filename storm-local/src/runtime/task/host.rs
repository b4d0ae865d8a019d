//! What the typed half of a task sees of the runtime.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use futures_util::future::BoxFuture;
use storm_core::engine::{
    AckBatch, Batch, Checkpoints, Clock, Errors, Host, Locality, Mailboxes, Nanos, QueueState,
    Queues, Restore, Root, Timeouts,
};
use storm_core::{Fault, TaskId, Timestamp};

use super::attempt::Attempt;
use super::shared::{Milestone, TaskShared};
use super::stalls;
use super::tasks::TaskEntry;
use crate::metrics::RestoreCause;
use crate::runtime::inside::is_inside_run;
use crate::runtime::phase::Phase;
use crate::runtime::queue::inbox::{Envelope, Item};

/// A call this old tells more about a task's speed than its earlier calls do.
const STALL: Nanos = 50_000_000;

pub fn host_of(attempt: &Arc<Attempt>, id: TaskId) -> Host {
    let host = Arc::new(TaskHost { attempt: attempt.clone(), id });
    Host {
        signal: host.shared().signal.clone(),
        clock: host.clone(),
        queues: host.clone(),
        mailboxes: host.clone(),
        timeouts: host.clone(),
        checkpoints: host.clone(),
        errors: host,
    }
}

struct TaskHost {
    attempt: Arc<Attempt>,
    id: TaskId,
}

impl TaskHost {
    fn shared(&self) -> &TaskShared {
        self.attempt.tasks.local(self.id)
    }

    /// Whether another task needs this one's executor to finish saving. The queue that this one would
    /// wait for may be that of a sink which waits for the checkpoint.
    fn holds_up_checkpoint(&self) -> bool {
        let Attempt { layout, tasks, .. } = &*self.attempt;
        let siblings = layout.tasks(layout.placement(self.id).component).iter();
        let mut siblings = siblings.filter_map(|&id| tasks.get(id).as_local());
        self.attempt.is_stateful()
            && siblings
                .any(|it| it.is_saving() && Arc::ptr_eq(&it.executor(), &self.shared().executor()))
    }
}

impl Clock for TaskHost {
    fn now(&self) -> Nanos {
        self.attempt.now()
    }

    fn stopwatch(&self) -> Nanos {
        self.attempt.clock.stopwatch()
    }

    fn timestamp(&self) -> Timestamp {
        self.attempt.clock.timestamp()
    }

    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(time))
    }

    fn is_simulated(&self) -> bool {
        self.attempt.clock.is_virtual()
    }
}

impl Queues for TaskHost {
    fn send(&self, to: TaskId, batch: Batch) -> QueueState {
        self.attempt.note_untracked(&batch);
        let Attempt { layout, tasks, .. } = &*self.attempt;
        let is_feedback = layout.graph.edges[batch.edge()].feedback;
        let is_late = self.shared().has_reached(Milestone::Cut);
        let envelope = Envelope { batch, is_feedback, is_late, origin: None };
        match tasks.get(to) {
            TaskEntry::Local(task) => {
                task.inbox.push(Item::Envelope(envelope));
                // Read before the wake, which may hand this core to the receiver.
                let state = task.inbox.occupancy.state();
                task.signal.notify();
                state
            }
            TaskEntry::Remote(task) => {
                task.send(envelope, self.now());
                task.occupancy.state()
            }
        }
    }

    fn state(&self, of: TaskId) -> QueueState {
        let target = self.attempt.tasks.get(of);
        let mut state = target.occupancy().state();
        if state.room == 0
            && let Some(began) = target.unmoved_since()
            && let age @ STALL.. = self.now().saturating_sub(began)
        {
            state.cost = state.cost.max(age);
        }
        state
    }

    fn wake_on_room(&self, of: TaskId) -> bool {
        self.attempt.tasks.get(of).occupancy().wake_on_room(&self.shared().signal)
    }

    fn wait_for_room(&self, of: TaskId) {
        let (task, executor, began) = (self.shared(), self.shared().executor(), self.now());
        if !executor.has_own_thread || self.holds_up_checkpoint() {
            return;
        }
        let is_wanted =
            || self.attempt.phase() > Phase::Running || !task.has_obeyed(&self.attempt.orders);
        executor.set_held_up(true);
        loop {
            task.signal.take_wake();
            if is_wanted() || !self.wake_on_room(of) {
                break;
            }
            std::thread::park();
        }
        executor.show_progress(self.now());
        executor.set_held_up(false);
        task.add_time_held_up(self.now() - began);
        // Makes up for any wake that was taken above.
        task.alert();
    }

    fn locality(&self, of: TaskId) -> Locality {
        let task = self.attempt.tasks.get(of).as_local();
        task.map_or(Locality::Moot, |task| task.affinity.locality(&self.shared().affinity))
    }
}

impl Mailboxes for TaskHost {
    fn post(&self, ledger: usize, acks: AckBatch) {
        self.attempt.post_acks(ledger, acks);
    }

    fn collect(&self, ledger: usize) -> Vec<AckBatch> {
        let (spout, stream) = self.attempt.layout.ledgers[ledger];
        self.attempt.mailboxes.of(spout).take(stream)
    }
}

impl Timeouts for TaskHost {
    fn ticks(&self) -> u64 {
        self.attempt.timeout_ticks.load(Acquire)
    }

    fn holders(&self, roots: &[Root]) -> Vec<Option<Arc<str>>> {
        stalls::holders(&self.attempt, self.id, roots)
    }

    fn has_queued_tuples(&self) -> bool {
        stalls::has_queued_tuples(&self.attempt, self.id)
    }

    fn outage(&self) -> Option<Fault> {
        stalls::outage(&self.attempt, self.id)
    }

    fn still_working(&self) {
        if is_inside_run() {
            self.shared().executor().show_progress(self.now());
        }
    }
}

impl Checkpoints for TaskHost {
    fn take_restore(&self) -> Restore {
        let restore = self.attempt.barriers.restores.lock().remove(&self.id);
        let restore = restore.expect("it is asked for once");
        self.shared().saves.lock().note_restore(&restore.states, self.attempt.layout.rank(self.id));
        restore
    }

    fn has_rolled_back(&self) -> bool {
        let component = self.attempt.layout.placement(self.id).component;
        self.attempt.barriers.record.careful.lock().contains(&component)
    }

    fn request(&self) {
        self.attempt.request_checkpoint();
    }

    fn end_backlog(&self) {
        self.attempt.end_backlog(self.id);
    }

    fn roll_back(&self) {
        let component = self.attempt.layout.placement(self.id).component;
        self.attempt.barriers.record.careful.lock().insert(component);
        self.attempt
            .roll_back(RestoreCause::Panic(self.attempt.layout.spec(self.id).name.to_string()));
    }
}

impl Errors for TaskHost {
    fn report(&self, method: &'static str, fault: &Fault) {
        self.shared().report(method, fault);
    }

    fn warn(&self, message: String) {
        self.shared().errors.log(message);
    }

    fn abort(&self, method: &'static str, fault: Fault) {
        self.attempt.abort(self.id, method, fault);
    }
}
