//! What the typed half of a task sees of the run.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use storm_core::engine::{AckBatch, Batch, Capacity, Host, Nanos, Root, Signal};
use storm_core::{Fault, TaskId};

use super::shared::TaskShared;
use crate::runtime::control::attempt::{Attempt, Phase};
use crate::runtime::queue::affinity::divert;
use crate::runtime::queue::inbox::{Envelope, Item};

/// A call that has overfilled a queue by its capacity, and by at least this, waits inside `emit`.
const LEAST_OVERSHOOT: usize = 4_096;
/// A call this old tells more about a task's speed than its earlier calls do.
const STALL: Nanos = 50_000_000;

pub struct TaskHost {
    pub run: Arc<Attempt>,
    pub id: TaskId,
}

impl TaskHost {
    fn station(&self) -> &TaskShared {
        self.run.station(self.id)
    }

    /// Keeps memory flat when one call emits millions of tuples. Only a thread can wait like this.
    #[cold]
    fn wait_inside_emit(&self, target: &TaskShared) {
        let (station, seat, began) = (self.station(), self.station().seat(), self.now());
        if !seat.has_own_thread {
            return;
        }
        let is_wanted = || {
            self.run.phase() > Phase::Running || !station.is_home() || !self.run.has_obeyed(station)
        };
        seat.is_held_up.store(true, Relaxed);
        loop {
            station.signal.take_wake();
            if is_wanted() || !target.inbox.await_room(&station.signal) {
                break;
            }
            std::thread::park();
        }
        seat.show_progress(self.now());
        seat.is_held_up.store(false, Relaxed);
        station.add_time_held_up(self.now() - began);
        // Makes up for any wake that was taken above.
        station.alert();
    }
}

impl Host for TaskHost {
    fn now(&self) -> Nanos {
        self.run.now()
    }

    fn beat(&self) -> u64 {
        self.run.beat.load(Acquire)
    }

    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(time))
    }

    fn is_simulated(&self) -> bool {
        self.run.clock.is_virtual()
    }

    fn signal(&self) -> &Arc<Signal> {
        &self.station().signal
    }

    fn send(&self, to: TaskId, batch: Batch) {
        let (target, is_feedback) =
            (self.run.station(to), self.run.layout.graph.edges[batch.edge].feedback);
        let is_late = self.station().is_cut.load(Relaxed);
        let parcel = Envelope { batch, is_feedback, is_late, origin: None };
        match self.run.peers.host_of(&self.run.layout, to) {
            Some(worker) => self.run.send_parcel(worker, to, parcel),
            None => target.inbox.push(Item::Envelope(parcel)),
        }
        let Capacity { queued, window, .. } = target.inbox.capacity();
        target.signal.notify();
        if !is_feedback && queued >= window {
            self.signal().interrupt();
            if queued - window >= self.run.layout.queue_capacity(to).max(LEAST_OVERSHOOT) {
                self.wait_inside_emit(target);
            }
        }
    }

    fn capacity(&self, of: TaskId) -> Capacity {
        let target = self.run.station(of);
        let mut capacity = target.inbox.capacity();
        if capacity.queued >= capacity.window
            && let Some(began) = target.unmoved_since()
            && let age @ STALL.. = self.now().saturating_sub(began)
        {
            capacity.cost = capacity.cost.max(age);
        }
        capacity
    }

    fn await_room(&self, of: TaskId) -> bool {
        self.run.station(of).inbox.await_room(self.signal())
    }

    fn is_near(&self, task: TaskId) -> bool {
        self.run.station(task).affinity.is_near(&self.station().affinity)
    }

    fn divert(&self, far: TaskId, near: TaskId, tuples: usize) -> bool {
        let (far, near) = (self.run.station(far), self.run.station(near));
        divert((&far.affinity, &far.inbox), (&near.affinity, &near.inbox), tuples)
    }

    fn post(&self, ledger: usize, mail: AckBatch) {
        self.run.post(ledger, mail);
    }

    fn collect_mail(&self, stream: usize) -> Vec<AckBatch> {
        self.run.collect_mail(self.run.layout.placement(self.id).first_ledger + stream)
    }

    fn holders(&self, roots: &[Root]) -> Vec<Option<Arc<str>>> {
        self.run.holders(self.id, roots)
    }

    fn has_queued_tuples(&self) -> bool {
        self.run.has_queued_tuples(self.id)
    }

    fn outage(&self) -> Option<Fault> {
        self.run.outage(self.id)
    }

    fn still_working(&self) {
        if crate::runtime::is_inside_run() {
            self.station().seat().show_progress(self.now());
        }
    }

    fn report(&self, method: &'static str, fault: &Fault) {
        self.run.report(self.id, method, fault);
    }

    fn warn(&self, message: String) {
        self.run.log_error(self.station(), message);
    }

    fn abort(&self, method: &'static str, fault: Fault) {
        self.run.abort(self.id, method, fault);
    }
}
