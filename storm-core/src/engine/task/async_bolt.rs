//! Runs an async bolt as a blocking one.
//!
//! A call that ends when it is first polled, with none before it, is acked as a blocking call is. For
//! any other, the task takes a claim on the input, and settles it later.

use std::sync::Arc;
use std::task::{self, Poll, Waker};
use std::time::Duration;

use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};

use super::async_call::{AsyncCall, Ended, Waiting};
use super::interface::Calls;
use super::outlet::Outlet;
use crate::engine::lineage::claim::CallClaim;
use crate::engine::lineage::input_acks::Call;
use crate::time::Nanos;
use crate::{
    Blocking, Bolt, Context, End, Execute, ExecuteAsync, Fault, Input, Source, Tuple, catch_panic,
};

pub struct Concurrent<B: Bolt> {
    bolt: Arc<B>,
    calls: InFlight<B>,
    /// Those of calls that have ended, for the next to use.
    spares: Vec<Box<AsyncCall<B>>>,
    limit: usize,
    waker: Waker,
    /// A tick that needs `&mut` is waiting for the calls to end.
    tick_is_due: bool,
}

enum InFlight<B: Bolt> {
    Ordered(FuturesOrdered<Waiting<B>>),
    Unordered(FuturesUnordered<Waiting<B>>),
}

impl<B: Bolt> InFlight<B> {
    fn new(ctx: &Context) -> Self {
        match ctx.0.spec().options.ordered {
            Some(false) => Self::Unordered(FuturesUnordered::new()),
            _ => Self::Ordered(FuturesOrdered::new()),
        }
    }

    fn push(&mut self, call: Waiting<B>) {
        match self {
            Self::Ordered(calls) => calls.push_back(call),
            Self::Unordered(calls) => calls.push(call),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Ordered(calls) => calls.len(),
            Self::Unordered(calls) => calls.len(),
        }
    }

    /// Whether a new call's emits would have to wait for another's.
    #[inline]
    fn is_queued(&self) -> bool {
        matches!(self, Self::Ordered(calls) if !calls.is_empty())
    }

    fn poll_next(&mut self, cx: &mut task::Context<'_>) -> Poll<Option<(Ended<B>, Nanos)>> {
        match self {
            Self::Ordered(calls) => calls.poll_next_unpin(cx),
            Self::Unordered(calls) => calls.poll_next_unpin(cx),
        }
    }
}

impl<B: Bolt + Sync> Concurrent<B> {
    pub fn new(bolt: B, ctx: &Context) -> Self {
        Self {
            bolt: Arc::new(bolt),
            calls: InFlight::new(ctx),
            spares: Vec::new(),
            limit: ctx.0.spec().options.concurrency.unwrap_or(1),
            waker: ctx.waker(),
            tick_is_due: false,
        }
    }

    pub fn drive(&mut self, outlet: &mut Outlet<B::Outputs>, ctx: &Context, cancel: bool) -> Calls {
        if cancel {
            (self.calls, self.tick_is_due) = (InFlight::new(ctx), false);
        }
        let (mut ended, mut took) = (0, 0);
        while let Poll::Ready(Some((Ended { mut call, result }, time))) =
            self.calls.poll_next(&mut task::Context::from_waker(&self.waker))
        {
            let mut claim = call.claim.take().expect("it has waited");
            let is_reusable = call.is_reusable();
            // In a stateful topology, a failed call's emits are dropped.
            if result.is_ok() || !ctx.is_stateful() {
                *claim.claim.anchored.get_mut() ^= call.emits.seal();
                outlet.absorb(&mut call.emits);
            }
            let verdict = result.or_else(|failure| claim.result_after(*failure));
            claim.claim.settle(verdict);
            if is_reusable {
                call.emits.clear();
                self.spares.push(call);
            }
            (ended, took) = (ended + 1, took + time);
        }
        let in_flight = self.calls.len();
        let has_ticked = in_flight == 0 && std::mem::take(&mut self.tick_is_due);
        if has_ticked
            && let Err(fault) = catch_panic(|| self.alone().tick(&mut outlet.outputs, ctx))
        {
            ctx.0.host.errors.report("tick", &fault);
        }
        outlet.seal();
        let room = if self.tick_is_due { 0 } else { self.limit.saturating_sub(in_flight) };
        Calls { room, in_flight, ended, took, has_ticked }
    }

    fn alone(&mut self) -> &mut B {
        self.spares.clear();
        Arc::get_mut(&mut self.bolt).expect("no call is in flight")
    }
}

impl<B: Bolt + Sync> Bolt for Concurrent<B> {
    type Outputs = B::Outputs;
    type Mode = Blocking;

    /// Its calls deal with their own failures.
    const CAN_FAIL: bool = false;

    fn needs_watermarks(&self) -> bool {
        self.bolt.needs_watermarks()
    }

    fn watermark_lag(&self) -> Duration {
        self.bolt.watermark_lag()
    }

    async fn prepare_async(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.alone().prepare_async(ctx).await
    }

    fn tick_period(&self) -> Option<Duration> {
        self.bolt.tick_period()
    }

    fn tick(&mut self, out: &mut B::Outputs, ctx: &Context) -> Result<(), Fault> {
        self.bolt.tick_shared(out, ctx).unwrap_or_else(|| {
            self.tick_is_due = true;
            Ok(())
        })
    }

    fn barrier(&mut self, out: &mut B::Outputs, ctx: &Context) -> Result<(), Fault> {
        self.alone().barrier(out, ctx)
    }

    fn flush(&mut self, out: &mut B::Outputs, ctx: &Context) -> Result<(), Fault> {
        self.alone().flush(out, ctx)
    }

    fn finish(&mut self, end: End, out: &mut B::Outputs, ctx: &Context) -> Result<(), Fault> {
        self.alone().finish(end, out, ctx)
    }

    fn cleanup(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.alone().cleanup(ctx)
    }
}

impl<B: ExecuteAsync<T>, T: Tuple> Execute<T> for Concurrent<B> {
    #[inline]
    fn execute(
        &mut self,
        Input { tuple, call: input, .. }: Input<'_, T>,
        outputs: &mut B::Outputs,
        source: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let mut call = self.spares.pop().unwrap_or_else(|| {
            AsyncCall::new(self.bolt.clone(), source, ctx, &mut input.acks.shares)
        });
        call.begin(source, input.acks, input.acks.cursor.roots_at(input.remaining));
        let copy = input.acks.keeps_copies().then(|| tuple.clone());
        let claim = |input: Call<'_>| -> CallClaim {
            input.into_acks().claim_for_call(copy.map(|copy| Box::new(copy) as _), source)
        };
        let waiting = if B::TRACKS {
            call.claim = Some(claim(input));
            Waiting::new(call.run(tuple), None, ctx)
        } else if self.calls.is_queued() {
            Waiting::new(call.run(tuple), Some(claim(input)), ctx)
        } else {
            let mut future = call.run(tuple);
            if let Poll::Ready(mut ended) =
                future.poll_unpin(&mut task::Context::from_waker(&self.waker))
            {
                let is_reusable = ended.call.is_reusable();
                if ended.result.is_ok() && ended.call.emits.hand_over(outputs) {
                    if is_reusable {
                        self.spares.push(ended.call);
                    }
                    return Ok(());
                }
                future = Box::pin(std::future::ready(ended));
            }
            Waiting::new(future, Some(claim(input)), ctx)
        };
        self.calls.push(waiting);
        if self.calls.len() >= self.limit {
            ctx.0.host.signal.interrupt();
        }
        Ok(())
    }
}
