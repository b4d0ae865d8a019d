//! Drives one bolt instance.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;
use std::vec::IntoIter;

use super::mode::Instance;
use crate::catch_panic;
use crate::engine::exchange::batch::Batch;
use crate::engine::exchange::buffer::{any_blocked, wire_outputs};
use crate::engine::exchange::pool;
use crate::engine::exchange::tuples::Encoded;
use crate::engine::layout::{Subscriber, TaskParts};
use crate::engine::lineage::claims::Observed;
use crate::engine::lineage::input_acks::InputAcks;
use crate::engine::lineage::span::Roots;
use crate::engine::{Claims, Sender};
use crate::{AnyTuple, Bolt, End, Execute, Failure, Fault, Input, Outputs, Reason, Source, Tuple};

/// A bolt task of any type. Errors go to its [`Host`](crate::engine::Host).
///
/// Nothing but `holdings` and `cleanup` may be called unless `start` has succeeded.
pub trait BoltTask: Sender {
    fn holdings(&self) -> &Arc<Claims>;
    /// Builds and prepares the instance, and returns whether that worked.
    fn start(&mut self) -> bool;
    fn tick_period(&self) -> Option<Duration>;
    /// Executes up to `budget` of the batch's tuples, and at least one.
    fn execute(&mut self, batch: &mut Batch, budget: usize) -> Executed;
    /// Fails the batch's next tuple without executing it or, given no fault, loses it.
    fn sabotage(&mut self, batch: &mut Batch, fault: Option<Fault>);
    /// Drops the rest of a batch because the run is ending.
    fn discard(&mut self, batch: Batch);
    /// Advances the async calls, and collects the verdicts on hand-settled tuples.
    fn poll(&mut self) -> Calls;
    fn cancel_calls(&mut self);
    fn tick(&mut self);
    /// Needs no async call to be in flight, as does `finish`.
    fn flush(&mut self) -> Result<(), Fault>;
    fn finish(&mut self, end: End);
    /// Cleans up and drops the instance.
    fn cleanup(&mut self);
}

/// What one turn of `execute` did.
#[derive(Clone, Copy, Debug)]
pub struct Executed {
    pub tuples: usize,
    /// How many of them were acked automatically.
    pub acked: usize,
}

/// The state of a bolt's async calls.
#[derive(Clone, Copy, Debug)]
pub struct Calls {
    /// How many more may start.
    pub room: usize,
    pub in_flight: usize,
    /// How many have just ended, and the time that they took in all.
    pub ended: usize,
    pub took: crate::engine::Nanos,
    /// Whether a tick that had waited for them has just run.
    pub has_ticked: bool,
}

impl Calls {
    pub const NONE: Self =
        Self { room: usize::MAX, in_flight: 0, ended: 0, took: 0, has_ticked: false };
}

pub enum Action {
    Execute { budget: usize },
    Sabotage(Option<Fault>),
}

/// [`run_batch`] for one input type. It returns how many tuples remain.
pub type Handler<B> =
    fn(&mut B, &mut <B as Bolt>::Outputs, &mut InputAcks, &mut Batch, &Source, Action) -> usize;

/// Polls an async bolt's calls or, given `true`, cancels them.
pub type Drive<B> = fn(&mut B, &mut <B as Bolt>::Outputs, &crate::Context, bool) -> Calls;

/// The loop over a batch's tuples, compiled for one bolt and one tuple type.
pub fn run_batch<B: Execute<T>, T: Tuple>(
    bolt: &mut B,
    outputs: &mut B::Outputs,
    acks: &mut InputAcks,
    batch: &mut Batch,
    source: &Source,
    action: Action,
) -> usize {
    let ctx = &acks.ctx.clone();
    if let Some(encoded) = batch.tuples.downcast_ref::<Encoded>() {
        match encoded.decode::<T>() {
            Ok(tuples) => batch.tuples = Box::new(tuples.into_iter()),
            Err(error) => return acks.refuse(batch, &error),
        }
    }
    let tuples: &mut IntoIter<T> = batch.tuples.downcast_mut().expect("links are typed");
    if ctx.has_hooks() {
        let next = &tuples.as_slice()[0];
        acks.observe(|| Observed { tuple: next.to_boxed().into(), source: source.clone() });
    }
    let budget = match action {
        Action::Execute { budget } => budget,
        Action::Sabotage(fault) => {
            tuples.next();
            match fault {
                Some(fault) => acks.fail(tuples.len(), fault),
                None => acks.misplace(tuples.len()),
            }
            return tuples.len();
        }
    };

    let (signal, stop_at) = (&**ctx.host().signal(), tuples.len().saturating_sub(budget));
    let is_sink = B::Outputs::NAMES.is_empty();
    let result = catch_panic(|| {
        loop {
            let until = if is_sink { stop_at } else { stop_at.max(acks.cursor.ends_at) };
            outputs.each(|output| output.buffer().anchor_to(&acks.cursor.roots));
            let mut behind = tuples.len();
            // `try_for_each` moves each tuple whole, where `next` would take it apart.
            let stopped = tuples.try_for_each(|tuple| {
                behind -= 1;
                let result = bolt.execute(Input { tuple, behind, acks }, outputs, source, ctx);
                let carries_on = result.is_ok() && behind > until && !signal.is_interrupted();
                if carries_on { ControlFlow::Continue(()) } else { ControlFlow::Break(result) }
            });
            stopped.break_value().transpose()?;
            end_run(outputs, acks, behind);
            if behind == stop_at || signal.is_interrupted() {
                return Ok(());
            }
        }
    });
    if let Err(fault) = result {
        acks.fail(tuples.len(), fault);
        end_run(outputs, acks, tuples.len());
    }
    if tuples.len() == 0 {
        pool::give(pool::reclaim(std::mem::take(tuples)));
    }
    tuples.len()
}

/// Passes the input run's share to the tuples emitted for it.
#[inline(always)]
fn end_run<O: Outputs>(outputs: &mut O, acks: &mut InputAcks, remaining: usize) {
    if O::NAMES.is_empty() {
        return;
    }
    let (is_over, cursor, mut is_first) =
        (remaining == acks.cursor.ends_at, &mut acks.cursor, true);
    outputs.each(|output| {
        if !(std::mem::take(&mut is_first) && is_over) {
            cursor.share ^= output.buffer().seal();
        }
    });
    if is_over {
        let (roots, mut is_first) = (&cursor.roots, true);
        outputs.each(
            #[inline(always)]
            |output| {
                if std::mem::take(&mut is_first)
                    && let Some(share) = output.buffer().inherit(roots, cursor.share)
                {
                    acks.outbox.ack(roots, share);
                }
            },
        );
        cursor.advance();
    }
}

pub struct BoltDriver<B: Bolt> {
    unstarted: Option<(Instance<B>, Vec<Vec<Subscriber>>)>,
    bolt: Option<B>,
    outputs: B::Outputs,
    acks: InputAcks,
    inputs: Vec<(Handler<B>, Source)>,
    drive: Option<Drive<B>>,
    /// A wake is waiting for room downstream.
    is_roused: bool,
}

impl<B: Bolt> BoltDriver<B> {
    pub fn new(instance: Instance<B>, parts: TaskParts, drive: Option<Drive<B>>) -> Self {
        let TaskParts { ctx, subscribers, handlers } = parts;
        let graph = ctx.graph();
        let inputs = graph.inputs(ctx.0.component).zip(handlers).map(|(edge, handler)| {
            let (component, stream) =
                (graph.components[edge.from].name.clone(), graph.stream_of(edge).name);
            let source = Source { component, stream, task: ctx.task_id() };
            (*handler.downcast().expect("links are typed"), source)
        });
        Self {
            unstarted: Some((instance, subscribers)),
            bolt: None,
            outputs: B::Outputs::default(),
            inputs: inputs.collect(),
            acks: InputAcks::new(ctx),
            drive,
            is_roused: false,
        }
    }

    fn handle(&mut self, batch: &mut Batch, budget: usize, action: Action) -> Executed {
        let input = self.acks.ctx.0.layout.input_of_edge[batch.edge];
        let (handler, source) = &mut self.inputs[input];
        source.task = batch.from;
        self.acks.begin_turn(batch, input, budget);
        let bolt = self.bolt.as_mut().expect("started");
        let remaining = handler(bolt, &mut self.outputs, &mut self.acks, batch, source, action);
        self.outputs.each(|output| output.buffer().anchor_to(&Roots::None));
        self.acks.end_turn(batch, remaining)
    }

    fn call(
        &mut self,
        call: impl FnOnce(&mut B, &mut B::Outputs, &crate::Context) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let bolt = self.bolt.as_mut().expect("started");
        let result = catch_panic(|| call(bolt, &mut self.outputs, &self.acks.ctx));
        self.outputs.each(|output| _ = output.buffer().seal());
        result
    }

    fn drive(&mut self, cancel: bool) -> Calls {
        let driven = self.drive.zip(self.bolt.as_mut());
        let calls =
            driven.map(|(drive, bolt)| drive(bolt, &mut self.outputs, &self.acks.ctx, cancel));
        self.acks.collect_verdicts();
        calls.unwrap_or(Calls::NONE)
    }
}

impl<B: Bolt> Sender for BoltDriver<B> {
    fn send_all(&mut self) {
        self.outputs.each(|output| output.buffer().send_all());
        self.acks.collect_verdicts();
        self.acks.outbox.post(self.acks.ctx.host());
    }

    fn hurry(&mut self) {
        self.outputs.each(|output| output.buffer().meta().hurry());
    }

    fn is_blocked(&mut self) -> bool {
        any_blocked(&mut self.outputs)
    }
}

impl<B: Bolt> BoltTask for BoltDriver<B> {
    fn holdings(&self) -> &Arc<Claims> {
        &self.acks.holdings
    }

    fn start(&mut self) -> bool {
        let ((instance, subscribers), ctx) = (self.unstarted.take().expect("once"), &self.acks.ctx);
        self.bolt = ctx.must("prepare", || {
            ctx.add_configured_hooks();
            wire_outputs(&mut self.outputs, ctx, subscribers, &mut self.acks.shares)?;
            let mut bolt = instance(ctx)?;
            bolt.prepare(ctx)?;
            Ok(bolt)
        });
        self.bolt.is_some()
    }

    fn tick_period(&self) -> Option<Duration> {
        self.acks.ctx.spec().options.tick.or_else(|| self.bolt.as_ref()?.tick_period())
    }

    fn execute(&mut self, batch: &mut Batch, budget: usize) -> Executed {
        let budget = if self.acks.ctx.has_hooks() { 1 } else { budget };
        self.handle(batch, budget, Action::Execute { budget })
    }

    fn sabotage(&mut self, batch: &mut Batch, fault: Option<Fault>) {
        self.handle(batch, 1, Action::Sabotage(fault));
    }

    fn discard(&mut self, batch: Batch) {
        let why = Failure::new(Reason::Killed, None);
        self.acks.ctx.0.record.tally.lock().lose(batch.untracked_remaining() as u64, &why);
    }

    fn poll(&mut self) -> Calls {
        self.is_roused |= self.acks.ctx.host().signal().take_rouse();
        if self.is_roused && !self.is_blocked() {
            self.is_roused = false;
            match self.call(B::woken) {
                Err(fault) if fault.is_permanent() => self.acks.ctx.host().abort("woken", fault),
                Err(fault) => self.acks.ctx.host().report("woken", &fault),
                Ok(()) => {}
            }
        }
        self.drive(false)
    }

    fn cancel_calls(&mut self) {
        self.drive(true);
    }

    fn tick(&mut self) {
        if let Err(fault) = self.call(B::tick) {
            self.acks.ctx.host().report("tick", &fault);
        }
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.call(B::flush)
    }

    fn finish(&mut self, end: End) {
        if let Err(fault) = self.call(|bolt, outputs, ctx| bolt.finish(end, outputs, ctx)) {
            self.acks.ctx.host().abort("finish", fault);
        }
    }

    fn cleanup(&mut self) {
        self.cancel_calls();
        let ctx = &self.acks.ctx;
        ctx.clean_up_hooks();
        if let Some(mut bolt) = self.bolt.take() {
            ctx.must("cleanup", move || bolt.cleanup(ctx));
        }
    }
}
