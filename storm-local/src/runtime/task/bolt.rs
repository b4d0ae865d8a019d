//! The turns of a bolt task.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use storm_core::engine::{BoltTask, Calls, Nanos, nanos};
use storm_core::{Fault, TaskId};

use super::runner::{Role, RunnerState, Turn};
use crate::runtime::control::attempt::{Attempt, Phase};
use crate::runtime::control::supervisor::Event;
use crate::runtime::platform::Injection;
use crate::runtime::queue::inbox::{Envelope, Item, Marker, Taken};

pub struct BoltRunner {
    bolt: Box<dyn BoltTask>,
    /// How many calls an async bolt may have in flight.
    concurrency: Option<usize>,
    /// The period, and the time of the next once the run is under way.
    ticks: Option<(Nanos, Option<Nanos>)>,
    /// How many copies of a marker it gets: one per sending task and forward edge.
    senders: usize,
    /// The latest round, and its markers so far.
    flush_markers: (u64, usize),
    finish_markers: usize,
    /// A marker that has come from every sender, and waits for async calls to end.
    aligned: Option<Marker>,
    /// Whether it has executed anything since its last `flush`.
    is_dirty: bool,
    flush_fault: Option<Fault>,
    /// Since when tuples have waited for it, while it was blocked or its executor was elsewhere.
    behind_since: Option<Nanos>,
    /// The simulated delay that its next tuple has already served.
    delay: Option<Nanos>,
}

impl BoltRunner {
    pub fn new(bolt: Box<dyn BoltTask>, run: &Attempt, id: TaskId) -> Self {
        let (layout, spec) = (&run.layout, run.layout.spec(id));
        run.station(id).holdings.get_or_init(|| Arc::downgrade(bolt.holdings()));
        let forward =
            layout.graph.inputs(layout.placement(id).component).filter(|edge| !edge.feedback);
        Self {
            bolt,
            concurrency: spec.is_async.then(|| spec.options.concurrency.unwrap_or(1)),
            ticks: None,
            senders: forward.map(|edge| layout.tasks(edge.from).len()).sum(),
            flush_markers: (0, 0),
            finish_markers: 0,
            aligned: None,
            is_dirty: true,
            flush_fault: None,
            behind_since: None,
            delay: None,
        }
    }

    fn poll_calls(&mut self, task: &mut RunnerState) -> Calls {
        let calls = self.bolt.poll();
        if let Some((period, due)) = self.ticks.as_mut().filter(|_| calls.has_ticked) {
            *due = Some(task.run.now().saturating_add(*period));
        }
        if let Some(concurrency) = self.concurrency.filter(|_| calls.ended > 0) {
            task.pace.record(calls.ended, calls.took / concurrency as Nanos, task.run.now());
            task.station()
                .record
                .tally
                .lock()
                .execute_latency
                .record_total(calls.took.into(), calls.ended as u64);
        }
        calls
    }

    /// Ticks if that is due, and returns when the next one is.
    fn tick(&mut self, task: &mut RunnerState, phase: Phase, now: &mut Nanos) -> Nanos {
        let has_stopped = || phase == Phase::Cut || task.run.is_settled.load(Relaxed);
        let Some((period, due)) = self.ticks.as_mut().filter(|_| !has_stopped()) else {
            return Nanos::MAX;
        };
        let due = due.get_or_insert(now.saturating_add(*period));
        if *now >= *due {
            task.within("tick", || self.bolt.tick());
            *now = task.run.now();
            // Ticks that were missed are skipped, and the next is at least half a period away.
            *due = due.saturating_add(*period);
            if *due < now.saturating_add(*period / 2) {
                *due = now.saturating_add(*period);
            }
            task.send(&mut *self.bolt, *now);
        }
        *due
    }

    fn execute(
        &mut self,
        task: &mut RunnerState,
        mut parcel: Envelope,
        room: usize,
        now: &mut Nanos,
    ) -> Turn {
        let before = parcel.batch.remaining();
        task.pace.record_wait(self.behind_since.take().map_or(0, |since| *now - since));
        let mischief = task
            .meddler
            .as_mut()
            .filter(|_| self.delay.is_none())
            .and_then(|meddler| meddler.mischief());
        match mischief {
            Some(Injection::Delay(time)) => {
                self.delay = Some(time);
                task.done(None, 0, Some(parcel));
                return Turn::Stall(time);
            }
            Some(Injection::Fail(fault)) => self.bolt.sabotage(&mut parcel.batch, Some(fault)),
            Some(Injection::Drop) => self.bolt.sabotage(&mut parcel.batch, None),
            None => self.call(task, &mut parcel, room, now),
        }
        if !std::mem::replace(&mut self.is_dirty, true) {
            task.run.tell(Event::FlushWanted);
        }
        let window = task.pace.window().max(self.concurrency.unwrap_or(0));
        let window = window.min(task.run.layout.queue_capacity(task.id));
        let remaining = parcel.batch.remaining();
        task.station().inbox.set_pace(window, task.pace.cost());
        task.station().affinity.set_heavy_traffic(task.pace.has_heavy_traffic());
        task.done(parcel.origin, before - remaining, (remaining > 0).then_some(parcel));
        self.behind_since = (task.station().inbox.queued() > 0).then_some(*now);
        task.send_if_due(&mut *self.bolt, *now);
        Turn::Again
    }

    fn call(
        &mut self,
        task: &mut RunnerState,
        parcel: &mut Envelope,
        room: usize,
        now: &mut Nanos,
    ) {
        let wanted = if self.concurrency.is_some() { room } else { task.pace.budget() };
        let budget = task.allow(&mut *self.bolt, wanted.min(parcel.batch.remaining()));
        *now = task.run.now();
        let executed = self.bolt.execute(&mut parcel.batch, budget);
        let took = task.lap(now) + self.delay.take().unwrap_or(0);
        if self.concurrency.is_none() {
            task.pace.record(executed.tuples, took, *now);
            let mut tally = task.station().record.tally.lock();
            tally.execute_latency.record_total(took.into(), executed.tuples as u64);
            let (acked, took) = (executed.acked as u128, u128::from(took));
            tally.ack_latency.record_total(took * acked / executed.tuples as u128, acked as u64);
        }
    }

    fn count(&mut self, marker: Marker) {
        let count = match marker {
            // A later round takes over from one that lost its markers with a worker.
            Marker::Flush(round) if round < self.flush_markers.0 => return,
            Marker::Flush(round) => {
                self.flush_markers = self.flush_markers.max((round, 0));
                &mut self.flush_markers.1
            }
            Marker::Finish(_) => &mut self.finish_markers,
        };
        *count = (*count + 1) % self.senders;
        if *count == 0 {
            self.aligned = Some(marker);
        }
    }

    fn act_on(&mut self, task: &mut RunnerState, marker: Marker, now: Nanos) {
        let was_dirty = std::mem::take(&mut self.is_dirty);
        if was_dirty {
            self.flush_fault = task.within("flush", || self.bolt.flush()).err();
            self.flush_fault.iter().for_each(|fault| task.run.report(task.id, "flush", fault));
        }
        if let Marker::Finish(end) = marker {
            // With no replay to come, a failed flush can no longer be made good.
            if let Some(fault) = self.flush_fault.take() {
                return task.run.abort(task.id, "flush", fault);
            }
            task.within("finish", || self.bolt.finish(end));
        }
        task.pass_on(&mut *self.bolt, marker, !was_dirty, now);
    }

    fn discard(&mut self, task: &RunnerState, parcel: Envelope) {
        task.done(parcel.origin, parcel.batch.remaining(), None);
        self.bolt.discard(parcel.batch);
    }
}

impl Role for BoltRunner {
    fn start(&mut self, task: &mut RunnerState) -> bool {
        let is_started = task.within("prepare", || self.bolt.start());
        self.ticks = self.bolt.tick_period().map(|period| (nanos(period), None));
        is_started
    }

    fn turn(&mut self, task: &mut RunnerState, phase: Phase, now: &mut Nanos) -> Turn {
        if phase == Phase::Cut && !task.station().is_cut.load(Relaxed) {
            self.bolt.cancel_calls();
            task.send(&mut *self.bolt, *now);
            task.station().is_cut.store(true, Relaxed);
        }
        let next_tick = self.tick(task, phase, now);
        let calls = self.poll_calls(task);
        if let Some(marker) = self.aligned.take_if(|_| calls.in_flight == 0) {
            self.act_on(task, marker, *now);
            return Turn::Again;
        }

        let is_blocked = self.bolt.is_blocked();
        let taken = match self.aligned {
            Some(_) => Taken::Nothing,
            None => task.station().inbox.take(!is_blocked && calls.room > 0),
        };
        let recheck = task.set_blocked(is_blocked && matches!(taken, Taken::Withheld), *now);
        if let Taken::Withheld = taken {
            self.behind_since.get_or_insert(*now);
        }
        match taken {
            Taken::Item(Item::Marker(marker)) => self.count(marker),
            Taken::Item(Item::Envelope(parcel)) if phase == Phase::Cut && !parcel.is_late => {
                self.discard(task, parcel)
            }
            Taken::Item(Item::Envelope(parcel)) => {
                return self.execute(task, parcel, calls.room, now);
            }
            Taken::Withheld | Taken::Nothing => {
                task.send(&mut *self.bolt, *now);
                return Turn::Until(next_tick.min(recheck));
            }
        }
        Turn::Again
    }

    fn end(&mut self, task: &mut RunnerState, _: bool) {
        task.within("cleanup", || self.bolt.cleanup());
        while let Taken::Item(item) = task.station().inbox.take(true) {
            if let Item::Envelope(parcel) = item {
                self.discard(task, parcel);
            }
        }
    }
}
