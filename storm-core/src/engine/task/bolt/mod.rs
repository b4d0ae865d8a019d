//! Drives one bolt instance.

mod careful;
mod event_time;
mod saving;
mod timers;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, ready};
use std::time::Duration;

use event_time::EventTime;
use storm_acker::Shares;

use super::input_loop::InputLoop;
use super::interface::{BoltTask, Calls, CaughtUp, Executed, Sender};
use super::outlet::Outlet;
use super::parts::{Instance, TaskParts};
use super::start::Start;
use crate::checkpoint::lookup::Found;
use crate::engine::exchange::batch::Batch;
use crate::engine::exchange::group::{Outbound, Unsent};
use crate::engine::lineage::claims::Claims;
use crate::engine::lineage::input_acks::InputAcks;
use crate::engine::lineage::retries::Tries;
use crate::engine::state::saver::Saver;
use crate::engine::state::scoped::AnyKey;
use crate::hook::BoltInfo;
use crate::time::Nanos;
use crate::watermark::Watermark;
use crate::{
    Bolt, Context, End, Failure, Fault, Load, Outputs, Reason, Source, Timestamp, catch_panic,
};

/// How soon a retry or timer that waits for room downstream looks again, if nothing wakes it.
const BLOCKED_RECHECK: Nanos = 50_000_000;

const REQUEST_REFUSED: &str = "it emits its results later than their input, so they could be no \
    request's replies. Gather a request's replies in its fold, and not in a window, join, `count` or `sum`";

/// Polls an async bolt's calls or, given `true`, cancels them.
pub type Drive<B> = fn(&mut B, &mut Outlet<<B as Bolt>::Outputs>, &Context, bool) -> Calls;

pub struct BoltDriver<B: Bolt> {
    start: Start<B>,
    bolt: Option<B>,
    ctx: Context,
    inputs: Vec<(InputLoop<B>, Source)>,
    acks: InputAcks,
    outlet: Outlet<B::Outputs>,
    outbound: Arc<Outbound>,
    drive: Option<Drive<B>>,
    /// A wake is waiting for room downstream.
    is_woken: bool,
    time: EventTime,
    stateful: Option<Box<Stateful>>,
}

/// What a bolt task has only in a stateful topology.
struct Stateful {
    saver: Saver,
    /// Whether it keeps what it needs to undo each call of `execute`. If not, a panic there rolls back.
    is_careful: bool,
    /// A call has failed that cannot be undone, so the task must do nothing more.
    is_broken: bool,
    /// A timer or `barrier` that has failed, with the time of its next try.
    failed_timer: Option<(Tries, Nanos)>,
    failed_barrier: Option<(Tries, Nanos)>,
    /// Whether input must wait for that timer, for one that is late, or for values that have expired to be removed.
    is_behind_clock: bool,
    /// Whether input and markers must wait for timers or expiries in event time.
    is_behind_watermark: bool,
    /// After the end of the input: how many rounds of timers have begun, and how far the last goes.
    chain: (u32, Timestamp),
    timer_key: AnyKey,
    upcoming_keys: AnyKey,
    /// A kill's deadline has passed.
    is_cut: bool,
    /// Whether it has been called for a tuple since its last `barrier`.
    is_dirty: bool,
    /// Since when a barrier has waited for `Tracked` tuples that show no life.
    held_since: Option<Nanos>,
    /// It has finished without using any state up, so that can be done again on the same.
    is_frozen: bool,
}

impl<B: Bolt> BoltDriver<B> {
    pub fn new(instance: Instance<B>, parts: TaskParts, drive: Option<Drive<B>>) -> Self {
        let TaskParts { ctx, outbound, subscribers, input_loops, streams, letters } = parts;
        let (graph, shares) = (ctx.graph(), Shares::from_seed(ctx.seed()));
        let inputs = graph.inputs(ctx.0.component).zip(input_loops).map(|(edge, input_loop)| {
            let (component, stream) =
                (graph.components[edge.from].name.clone(), graph.stream_of(edge).name);
            let source = Source { component, stream, task: ctx.task_id() };
            (*input_loop.downcast().expect("edges are typed"), source)
        });
        let inputs: Vec<_> = inputs.collect();
        Self {
            start: Start::new(instance, subscribers),
            bolt: None,
            acks: InputAcks::new(ctx.0.clone(), inputs.len(), shares),
            inputs,
            outlet: Outlet::for_task(&ctx, B::Outputs::with_streams(streams), letters),
            outbound,
            ctx,
            drive,
            is_woken: false,
            time: EventTime::START,
            stateful: None,
        }
    }

    fn stateful(&mut self) -> &mut Stateful {
        self.stateful.as_mut().expect("the topology is stateful")
    }

    fn has_unwanted_requests(&self, batch: &Batch) -> bool {
        self.ctx.0.refuses_requests.load(Relaxed)
            && self.stateful.is_some()
            && batch.backlog().untracked() < batch.remaining
    }

    /// Lends `work` the batch's cursor and its typed tuples, and accounts for those that it takes.
    fn take_turn(
        &mut self,
        batch: &mut Batch,
        work: impl FnOnce(&mut Self, &mut Batch),
    ) -> Executed {
        let layout = &self.ctx.0.layout;
        let decoded = self.ctx.0.must("execute", || {
            batch.parts.iter_mut().try_for_each(|part| {
                part.input = layout.input_of(part.edge);
                part.decode(self.inputs[part.input].0.decode, &layout.graph)
            })
        });
        if decoded.is_none() {
            // The run is ending, and these trees fail with it.
            return Executed { tuples: std::mem::take(&mut batch.remaining), acked: 0 };
        }
        self.acks.begin_turn(&mut batch.cursor, batch.remaining);
        self.outlet.anchor_to(&self.acks.cursor.roots);
        work(self, batch);
        self.outlet.end_turn(&mut self.acks);
        let before = std::mem::replace(&mut batch.remaining, self.acks.remaining);
        let acked = self.acks.end_turn(&mut batch.cursor);
        Executed { tuples: before - batch.remaining, acked }
    }

    fn run(&mut self, batch: &mut Batch, budget: usize) -> Result<(), Fault> {
        let Self { bolt: Some(bolt), outlet, acks, ctx, inputs, .. } = self else { unreachable!() };
        let (has_hooks, signal) = (ctx.0.hooks.any(), &*ctx.0.host.signal);
        let is_careful = self.stateful.as_ref().is_some_and(|it| it.is_careful || has_hooks);
        let (done, parts, inputs) =
            (batch.len - batch.remaining, &mut batch.parts[..], &mut inputs[..]);
        for (label, stretch) in batch.labels.stretches(done, done + budget.min(batch.remaining)) {
            let part = &mut parts[label.column()];
            let ((input_loop, source), until) = (&mut inputs[part.input], acks.remaining - stretch);
            source.task = label.sender();
            acks.enter_input(part.input);
            let (run, tuples, scene) = (&*input_loop.run, part.typed(), (&*source, &*ctx));
            if is_careful {
                careful::run((run, bolt), outlet, acks, tuples, scene, until);
            } else if has_hooks {
                (input_loop.run_observed)((run, bolt), outlet, acks, tuples, scene, until)?;
            } else {
                run(bolt, outlet, acks, tuples, scene, until)?;
            }
            if acks.remaining > until || signal.is_interrupted() || acks.retries.len() > 0 {
                break;
            }
        }
        Ok(())
    }

    fn call(
        &mut self,
        call: impl FnOnce(&mut B, &mut B::Outputs, &Context) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let bolt = self.bolt.as_mut().expect("started");
        self.outlet.outputs.each_state(|_, state| state.enter(None));
        let result = catch_panic(|| call(bolt, &mut self.outlet.outputs, &self.ctx));
        self.outlet.seal();
        result
    }

    /// The same, but a failure is undone if the bolt has state. One that has none keeps its emits, since
    /// what they came from may be gone from its fields.
    fn call_undoably(
        &mut self,
        call: impl FnOnce(&mut B, &mut B::Outputs, &Context) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if !self.acks.has_state {
            return self.call(call);
        }
        let held = careful::Held::begin(&mut self.outlet, &self.acks);
        let result = self.call(call);
        held.end(&mut self.outlet, &self.acks, result.is_err());
        result
    }

    fn drive(&mut self, cancel: bool) -> Calls {
        let driven = self.drive.zip(self.bolt.as_mut());
        let calls = driven.map(|(drive, bolt)| drive(bolt, &mut self.outlet, &self.ctx, cancel));
        let (ctx, bolt) = (&self.ctx, self.bolt.as_mut());
        let load = bolt.and_then(|bolt| ctx.0.must("the background", || bolt.poll(cancel, ctx)));
        self.acks.collect_verdicts();
        let calls = calls.unwrap_or(match load {
            None | Some(Load::Idle) => Calls::NONE,
            Some(Load::Busy) => Calls { in_flight: 1, ..Calls::NONE },
            Some(Load::Full) => Calls { in_flight: 1, room: 0, ..Calls::NONE },
        });
        if self.stateful.is_some() { self.with_setbacks(calls) } else { calls }
    }
}

impl<B: Bolt> Sender for BoltDriver<B> {
    fn join(&mut self, group: Option<usize>) {
        self.route();
        self.outbound.join(group);
    }

    fn route(&mut self) -> Option<Unsent> {
        if let Self { bolt: Some(bolt), outlet, ctx, .. } = self {
            ctx.0.must("release", || bolt.release(&mut outlet.outputs, ctx));
            outlet.seal();
        }
        self.outlet.route();
        self.acks.collect_verdicts();
        self.outbound.add_acks(&mut self.acks.batch);
        self.outbound.unsent()
    }

    fn flush(&mut self) {
        self.route();
        self.outbound.flush();
    }

    fn hurry(&mut self) {
        self.outlet.hurry();
    }

    fn is_blocked(&mut self) -> bool {
        self.outlet.is_blocked()
    }

    fn watermark(&mut self) -> Watermark {
        self.pass_watermark()
    }

    fn parameter(&mut self, name: &str) -> Option<&mut dyn Any> {
        self.outlet.outputs.state(name)
    }
}

impl<B: Bolt> BoltTask for BoltDriver<B> {
    fn claims(&self) -> &Arc<Claims> {
        &self.acks.claims
    }

    fn start(&mut self) -> Poll<bool> {
        let ctx = &self.ctx.clone();
        if let Some((instance, subscribers)) = self.start.unstarted.take() {
            let bolt = ctx.0.must("prepare", || {
                self.outlet.connect(ctx, &self.outbound, subscribers, &mut self.acks.shares)?;
                instance(ctx).and_then(|bolt| self.check_watermarks(&bolt).map(|()| bolt))
            });
            let bolt = bolt.and_then(|bolt| ctx.0.must("restore", || self.restore(bolt)));
            self.start.call = bolt.map(|mut bolt| {
                let ctx = ctx.clone();
                Box::pin(async move { bolt.prepare_async(&ctx).await.map(|()| bolt) }) as _
            });
        }
        self.bolt = ready!(self.start.poll("prepare", ctx));
        Poll::Ready(self.bolt.is_some())
    }

    fn tick_period(&self) -> Option<Duration> {
        self.ctx.0.spec().options.tick.or_else(|| self.bolt.as_ref()?.tick_period())
    }

    fn advance(&mut self, watermark: Watermark) {
        self.receive_watermark(watermark);
    }

    fn catch_up(&mut self, fires_clock_timers: bool) -> CaughtUp {
        let (next_retry, has_retried) = self.retry();
        let (next_timer, has_fired) = self.keep_time(fires_clock_timers);
        let next_barrier = self.stateful().failed_barrier.map_or(Nanos::MAX, |(_, due)| due);
        let next = next_retry.min(next_timer).min(next_barrier);
        CaughtUp { next, has_called: has_retried || has_fired }
    }

    fn look_up(&mut self, state: usize, key: &[u8]) -> Option<Result<Found, Fault>> {
        self.find(state, key)
    }

    fn execute(&mut self, batch: &mut Batch, mut budget: usize) -> Executed {
        if self.has_unwanted_requests(batch) {
            if !batch.cursor.roots.is_none() {
                self.sabotage(batch, Some(Fault::permanent(REQUEST_REFUSED)));
                return Executed { tuples: 1, acked: 0 };
            }
            budget = 1;
        }
        self.acks.times_claims = budget == 1 || self.ctx.0.hooks.any() || self.stateful.is_some();
        self.stateful.iter_mut().for_each(|stateful| stateful.is_dirty = true);
        self.take_turn(batch, |driver, batch| {
            if let Err(fault) = catch_panic(|| driver.run(batch, budget)) {
                driver.acks.remaining = batch.parts.iter_mut().map(|it| it.typed().count()).sum();
                driver.outlet.end_mirror(&mut driver.acks);
                driver.break_down(&fault);
                driver.acks.fail(fault, None);
                driver.outlet.pass_on_share(&mut driver.acks);
            }
        })
    }

    fn sabotage(&mut self, batch: &mut Batch, fault: Option<Fault>) {
        self.take_turn(batch, |driver, batch| {
            let next = batch.labels.stretches(batch.len - batch.remaining, batch.len).next();
            let (label, _) = next.expect("one is left");
            let Self { acks, outlet, inputs, ctx, .. } = driver;
            let part = &mut batch.parts[label.column()];
            let source = &Source { task: label.sender(), ..inputs[part.input].1.clone() };
            acks.enter_input(part.input);
            let tuple = part.typed().skip_one();
            acks.remaining -= 1;
            if ctx.is_stateful() {
                acks.retry(fault.unwrap_or_else(|| Fault::new("a simulated drop")), tuple, source);
                return outlet.pass_on_share(acks);
            }
            let latency = Duration::ZERO;
            let info = BoltInfo { task: ctx.task_id(), source, tuple: &*tuple, latency };
            match fault {
                Some(fault) => {
                    acks.fail(fault, Some(&info));
                    acks.show_call(&info, false);
                }
                None => acks.misplace(),
            }
            outlet.pass_on_share(acks);
        });
    }

    fn discard(&mut self, batch: Batch) {
        let why = Failure::new(Reason::Killed, Some(self.ctx.0.spec().name.clone()));
        self.ctx.0.record.counters.lock().lose(batch.backlog().untracked() as u64, &why);
    }

    fn poll(&mut self) -> Calls {
        self.is_woken |= self.ctx.0.host.signal.take_user_wake();
        if self.is_woken && !self.is_blocked() {
            self.is_woken = false;
            match self.call(B::woken) {
                Err(fault) if fault.is_permanent() => self.ctx.0.host.errors.abort("woken", fault),
                Err(fault) => self.ctx.0.host.errors.report("woken", &fault),
                Ok(()) => {}
            }
        }
        self.drive(false)
    }

    fn has_flooded(&self) -> bool {
        self.outbound.has_flooded()
    }

    fn cancel_calls(&mut self) {
        self.drive(true);
        self.drop_retries();
    }

    fn tick(&mut self) {
        // It would overtake what waits to be tried again, and find values that have expired.
        if self.acks.has_state && self.with_setbacks(Calls::NONE).room == 0 {
            return;
        }
        if let Err(fault) = self.call_undoably(B::tick) {
            self.ctx.0.host.errors.report("tick", &fault);
        }
    }

    fn flush_held(&mut self) -> Result<(), Fault> {
        self.call_undoably(B::flush)
    }

    fn finish(&mut self, end: End, is_used_up: bool) -> bool {
        let before = self.census();
        if let Err(fault) = self.call(|bolt, outputs, ctx| bolt.finish(end, outputs, ctx)) {
            self.ctx.0.host.errors.abort("finish", fault);
        }
        let is_used_up = is_used_up || self.census() != before;
        self.stateful.iter_mut().for_each(|stateful| stateful.is_frozen = !is_used_up);
        is_used_up
    }

    fn cleanup(&mut self) {
        self.cancel_calls();
        let ctx = &self.ctx;
        self.start.cancel("prepare", ctx);
        ctx.0.clean_up_hooks();
        if let Some(mut bolt) = self.bolt.take() {
            ctx.0.must("cleanup", move || bolt.cleanup(ctx));
        }
    }
}
