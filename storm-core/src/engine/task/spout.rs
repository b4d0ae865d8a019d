//! Drives one spout instance.

use std::any::Any;

use super::mode::Instance;
use crate::catch_panic;
use crate::engine::exchange::buffer::{any_blocked, wire_outputs};
use crate::engine::layout::{Subscriber, TaskParts};
use crate::engine::lineage::trees::{Outcomes, Trees};
use crate::engine::{Sender, Shares};
use crate::{Context, Failure, Fault, Next, NextTuple, Outputs, Spout};

/// A spout task of any type. Errors go to its [`Host`](crate::engine::Host), except those of `next_tuple`.
///
/// Nothing but `close` may be called unless `start` has succeeded. While an async call has the
/// spout, `set_active` must wait, and `notify` can tell it nothing.
pub trait SpoutTask: Sender {
    /// Builds and opens the instance, and returns whether that worked.
    fn start(&mut self) -> bool;
    fn limits_retries(&self) -> bool;
    fn is_retrying(&self) -> bool;
    fn set_active(&mut self, active: bool);
    /// Makes up to `budget` calls of `next_tuple`, besides advancing an async one.
    fn ask(&mut self, budget: usize) -> Asked;
    /// Whether an async call has the spout.
    fn is_lent(&self) -> bool;
    /// Drops the async call, if there is one.
    fn recall(&mut self);
    /// Applies the mail, expires trees, and calls `ack` and `fail`.
    fn notify(&mut self) -> Notified;
    /// Whether there are outcomes that need no mail, and that the spout has yet to be told.
    fn has_outcomes(&mut self) -> bool;
    /// How many ids the spout has yet to get back.
    fn pending(&mut self) -> usize;
    /// Whether it is below `max_pending`.
    fn has_room(&mut self) -> bool;
    /// Fails every pending tree, and discards all further emits.
    fn abandon(&mut self);
    /// Closes and drops the instance.
    fn close(&mut self);
}

/// What one turn of `next_tuple` did.
pub struct Asked {
    pub calls: usize,
    /// The last call's answer, or `None` if an async call is waiting.
    pub answer: Option<Result<Next, Fault>>,
}

/// What a spout has just been told.
#[derive(Default)]
pub struct Notified {
    pub acked: usize,
    pub failed: usize,
    /// How many failures were not transient, and the last of them.
    pub lasting: Option<(usize, Failure)>,
}

/// A way of calling `next_tuple`.
pub trait Asker<S, Id, O>: Default + Send + 'static {
    fn start(&mut self, _outputs: &mut O) {}
    fn ask(
        &mut self,
        seat: &mut Option<Box<S>>,
        outputs: &mut O,
        ctx: &Context,
        limits: Limits,
    ) -> Asked;
    fn recall(&mut self, _seat: &mut Option<Box<S>>, _outputs: &mut O) {}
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
        seat: &mut Option<Box<S>>,
        outputs: &mut S::Outputs,
        ctx: &Context,
        limits: Limits,
    ) -> Asked {
        let (spout, signal) = (&mut **seat.as_mut().expect("started"), &**ctx.host().signal());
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
    unstarted: Option<(Instance<S>, Vec<Vec<Subscriber>>)>,
    /// Empty before `start`, and while an async call has the spout.
    seat: Option<Box<S>>,
    outputs: S::Outputs,
    outcomes: Outcomes<Id>,
    asker: A,
    max_pending: Option<usize>,
    ctx: Context,
}

impl<S: Spout<Id>, Id: Send + 'static, A: Asker<S, Id, S::Outputs>> SpoutDriver<S, Id, A> {
    pub fn new(instance: Instance<S>, parts: TaskParts) -> Self {
        let TaskParts { ctx, subscribers, .. } = parts;
        Self {
            unstarted: Some((instance, subscribers)),
            seat: None,
            outputs: S::Outputs::default(),
            outcomes: Outcomes { acked: Vec::new(), failed: Vec::new() },
            asker: A::default(),
            max_pending: ctx.spec().options.max_pending.or(ctx.config().settings().max_pending),
            ctx,
        }
    }

    /// Visits the streams whose ids are the spout's.
    fn each_tracked(&mut self, mut visit: impl FnMut(usize, &mut Trees<Id>, &mut Outcomes<Id>)) {
        let mut index = 0;
        self.outputs.each(|output| {
            if let Some(trees) =
                output.trees().and_then(|trees| (trees as &mut dyn Any).downcast_mut())
            {
                visit(index, trees, &mut self.outcomes);
            }
            index += 1;
        });
    }

    fn tell(&mut self) -> Notified {
        let Self { seat, outputs, outcomes: Outcomes { acked, failed }, ctx, .. } = self;
        if seat.is_none() && S::WANTS_OUTCOMES {
            return Notified::default();
        }
        let lasting = || failed.iter().map(|(_, why)| why).filter(|why| !why.is_transient());
        let lasting = lasting().next_back().map(|why| (lasting().count(), why.clone()));
        let notified = Notified { acked: acked.len(), failed: failed.len(), lasting };
        let (mut acked, failed) = (acked.drain(..), failed.drain(..));
        if let Some(spout) = seat {
            while let Err(fault) =
                catch_panic(|| acked.try_for_each(|id| spout.ack(id, outputs, ctx)))
            {
                ctx.host().report("ack", &fault);
            }
            for (id, why) in failed {
                ctx.must("fail", || spout.fail(id, why, outputs, ctx));
            }
        }
        notified
    }
}

impl<S: Spout<Id>, Id: Send + 'static, A: Send> Sender for SpoutDriver<S, Id, A> {
    fn send_all(&mut self) {
        self.outputs.each(|output| output.buffer().send_all());
    }

    fn hurry(&mut self) {
        self.outputs.each(|output| output.buffer().meta().hurry());
    }

    fn is_blocked(&mut self) -> bool {
        any_blocked(&mut self.outputs)
    }
}

impl<S: Spout<Id>, Id: Send + 'static, A: Asker<S, Id, S::Outputs>> SpoutTask
    for SpoutDriver<S, Id, A>
{
    fn start(&mut self) -> bool {
        let ((instance, subscribers), ctx) =
            (self.unstarted.take().expect("once"), self.ctx.clone());
        let mut seeds = Shares::from_seed(ctx.seed());
        self.each_tracked(|index, trees, _| *trees = Trees::new(&ctx, index, seeds.draw()));
        self.asker.start(&mut self.outputs);
        self.seat = ctx.must("open", || {
            ctx.add_configured_hooks();
            wire_outputs(&mut self.outputs, &ctx, subscribers, &mut seeds)?;
            let mut spout = Box::new(instance(&ctx)?);
            spout.open(&ctx)?;
            Ok(spout)
        });
        self.seat.is_some()
    }

    fn limits_retries(&self) -> bool {
        S::LIMITS_RETRIES
    }

    fn is_retrying(&self) -> bool {
        self.seat.as_ref().is_some_and(|spout| spout.is_retrying())
    }

    fn set_active(&mut self, active: bool) {
        let (spout, ctx) = (self.seat.as_mut().expect("not lent"), &self.ctx);
        if active {
            ctx.must("activate", || spout.activate(ctx));
        } else {
            ctx.must("deactivate", || spout.deactivate(ctx));
        }
    }

    fn ask(&mut self, budget: usize) -> Asked {
        let limits = Limits { calls: budget, max_pending: self.max_pending };
        self.asker.ask(&mut self.seat, &mut self.outputs, &self.ctx, limits)
    }

    fn is_lent(&self) -> bool {
        self.seat.is_none()
    }

    fn recall(&mut self) {
        self.asker.recall(&mut self.seat, &mut self.outputs);
    }

    fn notify(&mut self) -> Notified {
        self.each_tracked(|_, trees, outcomes| trees.receive(outcomes));
        self.tell()
    }

    fn has_outcomes(&mut self) -> bool {
        let is_instant = !self.ctx.config().settings().acking;
        self.outcomes.acked.len() + self.outcomes.failed.len() > 0
            || (is_instant && self.pending() > 0)
    }

    fn pending(&mut self) -> usize {
        pending(&mut self.outputs).0 + self.outcomes.acked.len() + self.outcomes.failed.len()
    }

    fn has_room(&mut self) -> bool {
        self.max_pending.is_none_or(|limit| pending(&mut self.outputs).1 < limit)
    }

    fn abandon(&mut self) {
        self.recall();
        self.send_all();
        self.outputs.each(|output| output.buffer().meta().close());
        self.each_tracked(|_, trees, outcomes| trees.abandon(outcomes));
        self.tell();
    }

    fn close(&mut self) {
        self.recall();
        let ctx = &self.ctx;
        ctx.clean_up_hooks();
        if let Some(mut spout) = self.seat.take() {
            ctx.must("close", move || spout.close(ctx));
        }
    }
}
