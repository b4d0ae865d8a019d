//! Drives one spout instance.

mod event_time;
pub mod saving;

use std::any::Any;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use event_time::SourceTime;
use storm_acker::Shares;

use super::interface::{Asked, Notified, Sender, SpoutTask};
use super::outlet::Outlet;
use super::parts::{Instance, TaskParts};
use super::start::Start;
use crate::engine::exchange::group::{Outbound, Unsent};
use crate::engine::lineage::trees::{Outcomes, Trees};
use crate::engine::state::saver::Saver;
use crate::watermark::{Activity, Watermark};
use crate::{Context, Fault, Next, NextTuple, Outputs, Spout, catch_panic};

/// In a stateful topology ids wait for a checkpoint, and no queue bounds them. This many ask for one.
const MOST_UNCOVERED: usize = 1 << 20;

/// A way of calling `next_tuple`.
pub trait Asker<S, Id, O: Outputs>: Default + Send + 'static {
    /// Returns the outputs that `next_tuple` gets.
    fn start<'a>(&'a mut self, outputs: &'a mut O) -> &'a mut O {
        outputs
    }
    /// The same later on, unless a call has them.
    fn outputs<'a>(&'a mut self, outputs: &'a mut O) -> Option<&'a mut O> {
        Some(outputs)
    }
    /// Encodes the spout's position as of its last emit, if it has one. `Pending` if that is not known.
    fn position(&mut self, outputs: &mut O) -> Poll<Result<Option<Vec<u8>>, Fault>> {
        Poll::Ready(position_in(outputs))
    }
    fn ask(
        &mut self,
        slot: &mut Option<Box<S>>,
        outputs: &mut O,
        ctx: &Context,
        limits: Limits,
    ) -> Asked;
    fn recall(&mut self, _slot: &mut Option<Box<S>>, _outputs: &mut O) {}
}

pub fn position_in(outputs: &mut impl Outputs) -> Result<Option<Vec<u8>>, Fault> {
    let encoded = outputs.position().map(|(name, position)| {
        let mut bytes = Vec::new();
        let place = || format!("its position `{name}` cannot be saved");
        position.encode(&mut bytes).map_err(|error| Fault::from(error).within(place()))?;
        Ok(bytes)
    });
    encoded.transpose()
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub calls: usize,
    pub max_pending: Option<usize>,
}

impl Limits {
    #[inline]
    pub fn allow_more(self, calls: usize, outputs: &mut impl Outputs) -> bool {
        calls < self.calls && self.max_pending.is_none_or(|limit| pending(outputs).1 < limit)
    }
}

#[inline]
fn pending(outputs: &mut impl Outputs) -> (usize, usize) {
    let (mut all, mut counted) = (0, 0);
    outputs.each(|output| {
        let stream = output.trees().map_or((0, 0), |trees| trees.pending());
        (all, counted) = (all + stream.0, counted + stream.1);
    });
    (all, counted)
}

/// The loop over a blocking `next_tuple`.
#[derive(Default)]
pub struct Caller;

impl<S: NextTuple<Id>, Id: Send + 'static> Asker<S, Id, S::Outputs> for Caller {
    fn ask(
        &mut self,
        slot: &mut Option<Box<S>>,
        outputs: &mut S::Outputs,
        ctx: &Context,
        limits: Limits,
    ) -> Asked {
        let (spout, signal) = (&mut **slot.as_mut().expect("started"), &*ctx.0.host.signal);
        let mut calls = 0;
        let answer = catch_panic(|| {
            loop {
                // Checking the pending limit after every call would slow the spouts that have none.
                let stretch = if limits.max_pending.is_some() { calls + 1 } else { limits.calls };
                while calls < stretch {
                    calls += 1;
                    let next = spout.next_tuple(outputs, ctx)?;
                    if !matches!(next, Next::Ready) || signal.is_interrupted() {
                        return Ok(next);
                    }
                }
                if !limits.allow_more(calls, outputs) {
                    return Ok(Next::Ready);
                }
            }
        });
        Asked { calls, answer: Some(answer) }
    }
}

pub struct SpoutDriver<S: Spout<Id>, Id: Send + 'static, A> {
    start: Start<S>,
    /// Empty before `start`, and while an async call has the spout.
    slot: Option<Box<S>>,
    outlet: Outlet<S::Outputs>,
    outbound: Arc<Outbound>,
    outcomes: Outcomes<Id>,
    asker: A,
    max_pending: Option<usize>,
    saver: Option<Saver>,
    time: SourceTime,
    ctx: Context,
}

impl<S: Spout<Id>, Id: Send + 'static, A: Asker<S, Id, S::Outputs>> SpoutDriver<S, Id, A> {
    pub fn new(instance: Instance<S>, parts: TaskParts) -> Self {
        let TaskParts { ctx, outbound, subscribers, .. } = parts;
        Self {
            start: Start::new(instance, subscribers),
            slot: None,
            outlet: Outlet::for_task(&ctx, S::Outputs::default(), Vec::new()),
            outbound,
            outcomes: Outcomes { acked: Vec::new(), failed: Vec::new() },
            asker: A::default(),
            max_pending: ctx.0.spec().options.max_pending.or(ctx.config().settings().max_pending),
            saver: None,
            time: SourceTime::START,
            ctx,
        }
    }

    /// A failure that the spout has yet to be told of counts towards `max_pending` too.
    fn most_open_trees(&self) -> Option<usize> {
        self.max_pending.map(|limit| limit.saturating_sub(self.outcomes.failed.len()))
    }

    /// Visits the streams whose ids are the spout's.
    fn each_tracked(&mut self, mut visit: impl FnMut(usize, &mut Trees<Id>, &mut Outcomes<Id>)) {
        let mut index = 0;
        self.outlet.outputs.each(|output| {
            if let Some(trees) =
                output.trees().and_then(|trees| (trees as &mut dyn Any).downcast_mut())
            {
                visit(index, trees, &mut self.outcomes);
            }
            index += 1;
        });
    }

    fn tell(&mut self, tells_failures: bool) -> Notified {
        let Self { slot, outlet: Outlet { outputs, .. }, outcomes, ctx, .. } = self;
        if slot.is_none() && S::WANTS_OUTCOMES {
            return Notified::default();
        }
        let failed = if tells_failures { std::mem::take(&mut outcomes.failed) } else { Vec::new() };
        let lasting = || failed.iter().map(|(_, why)| why).filter(|why| !why.is_transient());
        let lasting = lasting().next_back().map(|why| (lasting().count(), why.clone()));
        let notified = Notified { acked: outcomes.acked.len(), failed: failed.len(), lasting };
        let mut acked = outcomes.acked.drain(..);
        let Some(spout) = slot else {
            // It has no `fail`, so there is no call to wait for.
            failed.iter().for_each(|(_, why)| ctx.0.record.counters.lock().lose(1, why));
            return notified;
        };
        while let Err(fault) = catch_panic(|| acked.try_for_each(|id| spout.ack(id, outputs, ctx)))
        {
            ctx.0.host.errors.report("ack", &fault);
        }
        for (id, why) in failed {
            ctx.0.must("fail", || spout.fail(id, why, outputs, ctx));
        }
        notified
    }
}

impl<S: Spout<Id>, Id: Send + 'static, A: Asker<S, Id, S::Outputs>> Sender
    for SpoutDriver<S, Id, A>
{
    fn join(&mut self, group: Option<usize>) {
        self.outlet.route();
        self.outbound.join(group);
    }

    fn route(&mut self) -> Option<Unsent> {
        self.outlet.route();
        self.outbound.unsent()
    }

    fn flush(&mut self) {
        self.outlet.route();
        self.outbound.flush();
    }

    fn hurry(&mut self) {
        self.outlet.hurry();
    }

    fn is_blocked(&mut self) -> bool {
        self.outlet.is_blocked()
    }

    fn watermark(&mut self) -> Watermark {
        self.make_watermark()
    }

    fn parameter(&mut self, _: &str) -> Option<&mut dyn Any> {
        let (_, position) = self.asker.outputs(&mut self.outlet.outputs)?.position()?;
        Some(position)
    }
}

impl<S: Spout<Id>, Id: Send + 'static, A: Asker<S, Id, S::Outputs>> SpoutTask
    for SpoutDriver<S, Id, A>
{
    fn start(&mut self) -> Poll<bool> {
        let ctx = self.ctx.clone();
        if let Some((instance, subscribers)) = self.start.unstarted.take() {
            let mut seeds = Shares::from_seed(ctx.seed());
            self.each_tracked(|at, trees, _| *trees = Trees::new(&ctx.0, at, S::WANTS_OUTCOMES));
            if ctx.0.spec().options.disorder.is_some_and(|most| most < Duration::MAX) {
                self.outlet.outputs.each(|output| output.keep_time(&ctx));
            }
            let spout = ctx.0.must("open", || {
                self.outlet.connect(&ctx, &self.outbound, subscribers, &mut seeds)?;
                instance(&ctx)
            });
            let spout = spout.and_then(|spout| ctx.0.must("restore", || self.restore(spout)));
            self.start.call = spout.map(|mut spout| {
                let ctx = ctx.clone();
                Box::pin(async move { spout.open_async(&ctx).await.map(|()| spout) }) as _
            });
        }
        self.slot = ready!(self.start.poll("open", &ctx)).map(Box::new);
        Poll::Ready(self.slot.is_some())
    }

    fn limits_retries(&self) -> bool {
        S::LIMITS_RETRIES
    }

    fn is_retrying(&self) -> bool {
        self.slot.as_ref().is_some_and(|spout| spout.is_retrying())
    }

    fn set_active(&mut self, active: bool) {
        let (spout, ctx) = (self.slot.as_mut().expect("not lent"), &self.ctx);
        if active {
            ctx.0.must("activate", || spout.activate(ctx));
        } else {
            ctx.0.must("deactivate", || spout.deactivate(ctx));
        }
    }

    fn set_activity(&mut self, activity: Activity) {
        self.time.activity = activity;
    }

    fn ask(&mut self, budget: usize) -> Asked {
        let limits = Limits { calls: budget, max_pending: self.most_open_trees() };
        self.asker.ask(&mut self.slot, &mut self.outlet.outputs, &self.ctx, limits)
    }

    fn is_lent(&self) -> bool {
        self.slot.is_none()
    }

    fn recall(&mut self) {
        self.asker.recall(&mut self.slot, &mut self.outlet.outputs);
    }

    fn notify(&mut self, tells_failures: bool) -> Notified {
        self.each_tracked(|_, trees, outcomes| trees.receive(outcomes));
        self.tell(tells_failures)
    }

    fn has_untold_acks(&mut self) -> bool {
        let is_instant =
            !self.ctx.config().settings().acking || (self.saver.is_some() && !S::WANTS_OUTCOMES);
        !self.outcomes.acked.is_empty() || (is_instant && !S::MAKES_REQUESTS && self.pending() > 0)
    }

    fn untold_failures(&self) -> usize {
        self.outcomes.failed.len()
    }

    fn pending(&mut self) -> usize {
        pending(&mut self.outlet.outputs).0 + self.outcomes.acked.len() + self.outcomes.failed.len()
    }

    fn has_room(&mut self) -> bool {
        let limit = self.most_open_trees().or(self.saver.as_ref().map(|_| MOST_UNCOVERED));
        limit.is_none_or(|limit| pending(&mut self.outlet.outputs).1 < limit)
    }

    fn abandon(&mut self) {
        self.recall();
        self.flush();
        self.outlet.each_meta(|meta, _| meta.close());
        self.each_tracked(|_, trees, outcomes| trees.abandon(outcomes));
        self.tell(true);
    }

    fn close(&mut self) {
        self.recall();
        let ctx = &self.ctx;
        self.start.cancel("open", ctx);
        ctx.0.clean_up_hooks();
        if let Some(mut spout) = self.slot.take() {
            ctx.0.must("close", move || spout.close(ctx));
        }
    }
}
