//! The turns of a bolt task.

use std::task::Poll;

use storm_core::engine::{BoltTask, Calls, Nanos, Sender, nanos};
use storm_core::{Fault, TaskId};

use super::attempt::Attempt;
use super::role::{NextTurn, Role, RunnerState};
use super::saving::Saving;
use super::shared::Milestone;
use crate::runtime::events::Event;
use crate::runtime::marker::{Alignment, Frontier, Marker, MarkerSender};
use crate::runtime::phase::Phase;
use crate::runtime::platform::Injection;
use crate::runtime::queue::inbox::{Envelope, Item, Taken};
use crate::runtime::queue::volume::Volume;

pub struct BoltRunner {
    bolt: Box<dyn BoltTask>,
    /// How many calls an async bolt may have in flight.
    concurrency: Option<usize>,
    /// The period, and the time of the next once the run is under way.
    ticks: Option<(Nanos, Option<Nanos>)>,
    markers: Alignment<MarkerSender>,
    frontier: Frontier<MarkerSender>,
    /// A marker that has come from every sender, and waits for async calls to end.
    aligned: Option<Marker>,
    /// Whether it has executed anything since its last `flush`.
    is_dirty: bool,
    flush_fault: Option<Fault>,
    /// Since when tuples have waited for it, while it was blocked or its executor was elsewhere.
    behind_since: Option<Nanos>,
    /// The simulated delay that its next tuple has already served.
    delay: Option<Nanos>,
    saving: Option<Saving>,
}

impl BoltRunner {
    pub fn new(bolt: Box<dyn BoltTask>, attempt: &Attempt, id: TaskId) -> Self {
        let spec = attempt.layout.spec(id);
        Self {
            bolt,
            concurrency: spec.is_async.then(|| spec.options.concurrency.unwrap_or(1)),
            ticks: None,
            markers: attempt.markers.alignment_for(id),
            frontier: attempt.markers.frontier_for(id),
            aligned: None,
            is_dirty: true,
            flush_fault: None,
            behind_since: None,
            delay: None,
            saving: Saving::new(attempt),
        }
    }

    fn poll_calls(&mut self, task: &mut RunnerState) -> Calls {
        let calls = self.bolt.poll();
        if let Some((period, due)) = self.ticks.as_mut().filter(|_| calls.has_ticked) {
            *due = Some(task.attempt.now().saturating_add(*period));
        }
        if let Some(concurrency) = self.concurrency.filter(|_| calls.ended > 0) {
            task.estimator.record(
                calls.ended,
                calls.took / concurrency as Nanos,
                task.attempt.now(),
            );
            task.shared()
                .record
                .counters
                .lock()
                .execute_latency
                .record_total(calls.took.into(), calls.ended as u64);
        }
        calls
    }

    /// Whether its state is one that `finish` has dealt with in an earlier run. A timer or a tick would
    /// emit that again.
    fn is_spent(&self, task: &RunnerState) -> bool {
        self.saving.as_ref().is_some_and(|saving| saving.lead.is_finished)
            && task.attempt.layout.spec(task.id).has_state
    }

    /// Ticks if that is due, and returns when the next one is.
    fn tick(&mut self, task: &mut RunnerState, phase: Phase, now: &mut Nanos) -> Nanos {
        let is_spent = self.is_spent(task);
        let has_stopped = || phase == Phase::Cut || task.attempt.lifecycle.is_settled() || is_spent;
        let Some((period, due)) = self.ticks.as_mut().filter(|_| !has_stopped()) else {
            return Nanos::MAX;
        };
        let due = due.get_or_insert(now.saturating_add(*period));
        if *now >= *due {
            // Backpressure does not hold up a tick, but ticks may not fill a queue without end.
            if !self.bolt.has_flooded() {
                task.shared().within("tick", || self.bolt.tick());
            }
            *now = task.attempt.now();
            // Ticks that were missed are skipped, and the next is at least half a period away.
            *due = due.saturating_add(*period);
            if *due < now.saturating_add(*period / 2) {
                *due = now.saturating_add(*period);
            }
            self.bolt.flush();
        }
        *due
    }

    fn execute(
        &mut self,
        task: &mut RunnerState,
        mut envelope: Envelope,
        room: usize,
        now: &mut Nanos,
    ) -> NextTurn {
        let before = Volume::of(&envelope.batch);
        if envelope.is_late {
            // Its sender no longer holds after a barrier.
            task.attempt.barriers.spoil();
        }
        task.estimator
            .record_wait(self.behind_since.take().map_or(0, |since| now.saturating_sub(since)));
        let injector = task.injector.as_mut().filter(|_| self.delay.is_none());
        match injector.and_then(|injector| injector.injection()) {
            Some(Injection::Delay(time)) => {
                (self.delay, self.behind_since) = (Some(time), Some(*now + time));
                task.done(None, Volume::default(), Some(envelope));
                return NextTurn::AfterStall(time);
            }
            Some(Injection::Fail(fault)) => self.bolt.sabotage(&mut envelope.batch, Some(fault)),
            Some(Injection::Drop) => self.bolt.sabotage(&mut envelope.batch, None),
            None => self.call(task, &mut envelope, room, now),
        }
        self.note_work(task);
        let limit = task.estimator.queue_limit().max(self.concurrency.unwrap_or(0));
        let limit = limit.min(task.attempt.layout.queue_capacity(task.id));
        let remaining = Volume::of(&envelope.batch);
        let done = before.without(remaining).expect("a batch only shrinks");
        task.shared().inbox.occupancy.set_limit(limit, task.estimator.cost());
        task.shared().affinity.set_heavy_traffic(task.estimator.has_heavy_traffic());
        task.done(envelope.origin, done, (remaining.tuples > 0).then_some(envelope));
        self.behind_since = (task.shared().inbox.queued() > 0).then_some(*now);
        task.flush_if_due(&mut *self.bolt, *now);
        NextTurn::Now
    }

    fn note_work(&mut self, task: &RunnerState) {
        if !std::mem::replace(&mut self.is_dirty, true) {
            task.attempt.events.send(Event::FlushWanted);
        }
    }

    /// Does some of the retries and timers that are due, and returns when more are.
    fn catch_up(&mut self, task: &mut RunnerState, phase: Phase, now: &mut Nanos) -> Nanos {
        if self.saving.is_none() {
            return Nanos::MAX;
        }
        let is_ending = phase == Phase::Cut || task.attempt.lifecycle.is_settled();
        let fires_clock_timers = !is_ending && self.aligned.is_none() && !self.is_spent(task);
        let caught_up = self.bolt.catch_up(fires_clock_timers);
        if caught_up.has_called {
            self.note_work(task);
            *now = task.attempt.now();
            task.flush_if_due(&mut *self.bolt, *now);
        }
        caught_up.next
    }

    fn take_marker(&mut self, task: &RunnerState, marker: Marker, from: MarkerSender) {
        if let Marker::Watermark(watermark) = marker {
            return self
                .frontier
                .arrive(watermark, from)
                .into_iter()
                .for_each(|it| self.bolt.advance(it));
        }
        self.aligned = self.markers.arrive(marker, from);
        if let (Some(Marker::Barrier(barrier)), Some(saving)) = (self.aligned, &mut self.saving) {
            saving.align(task, barrier);
        }
    }

    /// Acts on the marker that has come from every sender, if it can yet. Returns whether it did.
    fn pass_marker(&mut self, task: &mut RunnerState, phase: Phase, calls: Calls) -> bool {
        match (self.aligned, &mut self.saving) {
            (Some(Marker::Barrier(_)), Some(saving)) => {
                let is_over = phase == Phase::Cut || saving.pass(task, &mut *self.bolt);
                self.aligned.take_if(|_| is_over).is_some()
            }
            (Some(marker), _) if calls.in_flight == 0 => {
                self.aligned = None;
                self.act_on(task, marker);
                true
            }
            _ => false,
        }
    }

    fn call(
        &mut self,
        task: &mut RunnerState,
        envelope: &mut Envelope,
        room: usize,
        now: &mut Nanos,
    ) {
        // An async bolt ends its turn itself, once it has as many calls in flight as it may.
        let wanted = task.estimator.budget().max(self.concurrency.map_or(0, |_| room));
        let budget = task.allow(&mut *self.bolt, wanted.min(envelope.batch.remaining()));
        *now = task.attempt.now();
        let executed = self.bolt.execute(&mut envelope.batch, budget);
        let took = task.lap(now) + self.delay.take().unwrap_or(0);
        // Async calls that have to wait are timed when they end.
        let timed = if self.concurrency.is_some() { executed.acked } else { executed.tuples };
        if timed > 0 {
            let share_of = |tuples| u128::from(took) * tuples as u128 / executed.tuples as u128;
            task.estimator.record(timed, share_of(timed) as Nanos, *now);
            let mut counters = task.shared().record.counters.lock();
            counters.execute_latency.record_total(share_of(timed), timed as u64);
            counters.ack_latency.record_total(share_of(executed.acked), executed.acked as u64);
        }
    }

    fn act_on(&mut self, task: &mut RunnerState, mut marker: Marker) {
        let was_dirty = std::mem::take(&mut self.is_dirty);
        if was_dirty {
            self.flush_fault = task.shared().within("flush", || self.bolt.flush_held()).err();
            self.flush_fault.iter().for_each(|fault| task.shared().report("flush", fault));
        }
        if let Marker::Finish(end, is_used_up) = marker {
            // What `flush` began must end first.
            if was_dirty && self.bolt.poll().in_flight > 0 {
                self.aligned = Some(marker);
                return;
            }
            // With no replay to come, a failed flush can no longer be made good.
            if let Some(fault) = self.flush_fault.take() {
                return task.attempt.abort(task.id, "flush", fault);
            }
            let finish = || self.bolt.finish(end, is_used_up);
            marker = Marker::Finish(end, task.shared().within("finish", finish));
        }
        task.pass_on(&mut *self.bolt, marker, !was_dirty);
    }

    fn discard(&mut self, task: &RunnerState, envelope: Envelope) {
        task.done(envelope.origin, Volume::of(&envelope.batch), None);
        self.bolt.discard(envelope.batch);
    }
}

impl Role for BoltRunner {
    fn sender(&mut self) -> &mut dyn Sender {
        &mut *self.bolt
    }

    fn start(&mut self, task: &mut RunnerState) -> Poll<bool> {
        self.saving.iter_mut().for_each(|saving| saving.start(task));
        let is_started = task.shared().within("prepare", || self.bolt.start());
        self.ticks = self.bolt.tick_period().map(|period| (nanos(period), None));
        is_started
    }

    fn turn(&mut self, task: &mut RunnerState, phase: Phase, now: &mut Nanos) -> NextTurn {
        if phase == Phase::Cut && !task.shared().has_reached(Milestone::Cut) {
            task.attempt.barriers.spoil();
            self.bolt.cancel_calls();
            // What it emits from now on is late, and so may not share a batch with what is not.
            self.bolt.flush();
            self.bolt.join(None);
            task.shared().reach(Milestone::Cut);
        }
        let saving = self.saving.as_mut().filter(|_| phase == Phase::Running);
        let held_until = saving.and_then(|saving| saving.step(task, &mut *self.bolt));
        // After that step, so that it knows of the latest checkpoint.
        task.shared().questions.answer(&mut *self.bolt);
        if let Some(next) = held_until {
            return next;
        }
        let mut until = self.catch_up(task, phase, now).min(self.tick(task, phase, now));
        let calls = self.poll_calls(task);
        if self.pass_marker(task, phase, calls) {
            return NextTurn::Now;
        } else if let Some(Marker::Barrier(_)) = self.aligned {
            // So that it notices if the tuples that it waits for are never settled.
            until = until.min(*now + nanos(task.attempt.layout.timeout_tick));
        }

        let is_blocked = self.bolt.is_blocked();
        let taken = match self.aligned {
            Some(_) => Taken::Nothing,
            None => task.shared().inbox.take(!is_blocked && calls.room > 0),
        };
        let recheck = task.set_blocked(is_blocked && matches!(taken, Taken::Withheld), *now);
        if let Taken::Withheld = taken {
            self.behind_since.get_or_insert(*now);
        }
        match taken {
            Taken::Item(Item::Marker(marker, from)) => self.take_marker(task, marker, from),
            Taken::Item(Item::Envelope(envelope)) if phase == Phase::Cut && !envelope.is_late => {
                self.discard(task, envelope)
            }
            Taken::Item(Item::Envelope(envelope)) => {
                return self.execute(task, envelope, calls.room, now);
            }
            Taken::Withheld | Taken::Nothing if until <= *now => {}
            Taken::Withheld | Taken::Nothing => {
                return task.rest(&mut *self.bolt, until.min(recheck), *now);
            }
        }
        NextTurn::Now
    }

    fn end(&mut self, task: &mut RunnerState, was_started: bool) {
        if let Some(saving) = self.saving.as_mut().filter(|_| was_started) {
            saving.commit_if_due(task, &mut *self.bolt);
        }
        task.shared().within("cleanup", || self.bolt.cleanup());
        while let Taken::Item(item) = task.shared().inbox.take(true) {
            if let Item::Envelope(envelope) = item {
                self.discard(task, envelope);
            }
        }
    }
}
