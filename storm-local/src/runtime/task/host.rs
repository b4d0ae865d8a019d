//! What the typed half of a task sees of the runtime.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use futures_util::future::BoxFuture;
use storm_core::engine::{AckBatch, Batch, Capacity, Host, Nanos, Root, Signal};
use storm_core::{Fault, TaskId};

use super::attempt::Attempt;
use super::shared::{Milestone, TaskShared};
use super::stalls;
use super::tasks::TaskEntry;
use crate::runtime::inside::is_inside_run;
use crate::runtime::phase::Phase;
use crate::runtime::queue::affinity::divert;
use crate::runtime::queue::inbox::{Envelope, Item};
use crate::runtime::queue::occupancy::Occupancy;

/// A call that has overfilled a queue by its capacity, and by at least this, waits inside `emit`.
const LEAST_OVERSHOOT: usize = 4_096;
/// A call this old tells more about a task's speed than its earlier calls do.
const STALL: Nanos = 50_000_000;

pub struct TaskHost {
    pub attempt: Arc<Attempt>,
    pub id: TaskId,
}

impl TaskHost {
    fn shared(&self) -> &TaskShared {
        self.attempt.tasks.local(self.id)
    }

    /// Keeps memory flat when one call emits millions of tuples. Only a thread can wait like this.
    #[cold]
    fn wait_inside_emit(&self, target: &Occupancy) {
        let (task, executor, began) = (self.shared(), self.shared().executor(), self.now());
        if !executor.has_own_thread {
            return;
        }
        let is_wanted =
            || self.attempt.phase() > Phase::Running || !task.has_obeyed(&self.attempt.orders);
        executor.set_held_up(true);
        loop {
            task.signal.take_wake();
            if is_wanted() || !target.await_room(&task.signal) {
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
}

impl Host for TaskHost {
    fn now(&self) -> Nanos {
        self.attempt.now()
    }

    fn beat(&self) -> u64 {
        self.attempt.timeout_ticks.load(Acquire)
    }

    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(time))
    }

    fn is_simulated(&self) -> bool {
        self.attempt.clock.is_virtual()
    }

    fn signal(&self) -> &Arc<Signal> {
        &self.shared().signal
    }

    fn send(&self, to: TaskId, batch: Batch) {
        self.attempt.note_untracked(&batch);
        let Attempt { layout, tasks, .. } = &*self.attempt;
        let is_feedback = layout.graph.edges[batch.edge].feedback;
        let is_late = self.shared().has_reached(Milestone::Cut);
        let (target, envelope) =
            (tasks.get(to), Envelope { batch, is_feedback, is_late, origin: None });
        match target {
            TaskEntry::Local(task) => task.inbox.push(Item::Envelope(envelope)),
            TaskEntry::Remote(task) => task.send(envelope, self.now()),
        }
        // Read before the wake, which may hand this core to the receiver.
        let (queued, limit) = (target.occupancy().queued(), target.occupancy().limit());
        if let TaskEntry::Local(task) = target {
            task.signal.notify();
        }
        if !is_feedback && queued >= limit {
            self.signal().interrupt();
            if queued - limit >= layout.queue_capacity(to).max(LEAST_OVERSHOOT) {
                self.wait_inside_emit(target.occupancy());
            }
        }
    }

    fn capacity(&self, of: TaskId) -> Capacity {
        let target = self.attempt.tasks.get(of);
        let mut capacity = target.occupancy().capacity();
        if capacity.queued >= capacity.window
            && let Some(began) = target.unmoved_since()
            && let age @ STALL.. = self.now().saturating_sub(began)
        {
            capacity.cost = capacity.cost.max(age);
        }
        capacity
    }

    fn await_room(&self, of: TaskId) -> bool {
        self.attempt.tasks.get(of).occupancy().await_room(self.signal())
    }

    fn is_near(&self, task: TaskId) -> bool {
        let task = self.attempt.tasks.get(task).as_local();
        task.is_some_and(|task| task.affinity.is_near(&self.shared().affinity))
    }

    fn divert(&self, far: TaskId, near: TaskId, tuples: usize) -> bool {
        let tasks = &self.attempt.tasks;
        let (TaskEntry::Local(far), TaskEntry::Local(near)) = (tasks.get(far), tasks.get(near))
        else {
            return false;
        };
        divert((&far.affinity, &far.inbox), (&near.affinity, &near.inbox), tuples)
    }

    fn post(&self, ledger: usize, acks: AckBatch) {
        self.attempt.post_acks(ledger, acks);
    }

    fn collect_mail(&self, stream: usize) -> Vec<AckBatch> {
        self.attempt.mailboxes.of(self.id).take(stream)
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
