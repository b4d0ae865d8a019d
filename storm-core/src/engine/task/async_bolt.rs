//! Runs an async bolt as a blocking one that takes a claim on each input and settles it later.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::future::{BoxFuture, Either, select};
use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};

use super::interface::Calls;
use super::outlet::Outlet;
use crate::engine::lineage::claim::{CallClaim, Claim};
use crate::engine::lineage::claims::Keeper;
use crate::engine::lineage::retries::Tries;
use crate::time::Nanos;
use crate::{
    AsyncInput, Blocking, Bolt, Context, End, Execute, ExecuteAsync, Failure, Fault, Input, Reason,
    Source, Tuple, catch_panic,
};

pub struct Concurrent<B: Bolt> {
    bolt: Arc<B>,
    calls: InFlight<Ended<B::Outputs>>,
    limit: usize,
    timeout: Duration,
    is_merged: bool,
    /// A tick that needs `&mut` is waiting for the calls to end.
    tick_is_due: bool,
}

struct Ended<O> {
    claim: Claim,
    emits: Outlet<O>,
    verdict: Result<(), Failure>,
    /// Whether it failed in a stateful topology, where its emits are dropped.
    is_undone: bool,
    took: Nanos,
}

enum InFlight<T> {
    Ordered(FuturesOrdered<BoxFuture<'static, T>>),
    Unordered(FuturesUnordered<BoxFuture<'static, T>>),
}

impl<T> InFlight<T> {
    fn new(ctx: &Context) -> Self {
        match ctx.0.spec().options.ordered {
            Some(false) => Self::Unordered(FuturesUnordered::new()),
            _ => Self::Ordered(FuturesOrdered::new()),
        }
    }

    fn push(&mut self, call: BoxFuture<'static, T>) {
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

    fn poll_next(&mut self, cx: &mut task::Context<'_>) -> Poll<Option<T>> {
        match self {
            Self::Ordered(calls) => calls.poll_next_unpin(cx),
            Self::Unordered(calls) => calls.poll_next_unpin(cx),
        }
    }
}

impl<B: Bolt + Sync> Concurrent<B> {
    pub fn new(bolt: B, ctx: &Context) -> Self {
        let options = &ctx.0.spec().options;
        Self {
            bolt: Arc::new(bolt),
            calls: InFlight::new(ctx),
            limit: options.concurrency.unwrap_or(1),
            timeout: options.timeout.unwrap_or(ctx.config().settings().message_timeout),
            is_merged: ctx.graph().has_converging_streams(ctx.0.component),
            tick_is_due: false,
        }
    }

    pub fn drive(&mut self, outlet: &mut Outlet<B::Outputs>, ctx: &Context, cancel: bool) -> Calls {
        if cancel {
            (self.calls, self.tick_is_due) = (InFlight::new(ctx), false);
        }
        let waker = ctx.waker();
        let (mut ended, mut took) = (0, 0);
        while let Poll::Ready(Some(mut call)) =
            self.calls.poll_next(&mut task::Context::from_waker(&waker))
        {
            if !call.is_undone {
                *call.claim.anchored.get_mut() ^= call.emits.seal();
                outlet.absorb(&mut call.emits);
            }
            call.claim.settle(call.verdict);
            (ended, took) = (ended + 1, took + call.took);
        }
        let in_flight = self.calls.len();
        let has_ticked = in_flight == 0 && std::mem::take(&mut self.tick_is_due);
        if has_ticked
            && let Err(fault) = catch_panic(|| self.alone().tick(&mut outlet.outputs, ctx))
        {
            ctx.0.host.errors.report("tick", &fault);
        }
        outlet.seal();
        let room = if self.tick_is_due { 0 } else { self.limit - in_flight };
        Calls { room, in_flight, ended, took, has_ticked }
    }

    fn alone(&mut self) -> &mut B {
        Arc::get_mut(&mut self.bolt).expect("no call is in flight")
    }
}

impl<B: Bolt + Sync> Bolt for Concurrent<B> {
    type Outputs = B::Outputs;
    type Mode = Blocking;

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
    fn execute(
        &mut self,
        input: Input<'_, T>,
        _: &mut B::Outputs,
        source: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let (tuple, acks) = (input.tuple, input.call.into_acks());
        let claim = acks.claim(Keeper::Call, &tuple, source);
        let emits = Outlet::<B::Outputs>::twin(self.is_merged, &claim.roots, &mut acks.shares);
        let mut call = AsyncCall {
            bolt: self.bolt.clone(),
            claim: CallClaim::new(claim, acks.shares.draw()),
            emits,
            source: source.clone(),
            ctx: ctx.clone(),
            timeout: self.timeout,
        };
        let (input, tries) = (acks.input, acks.tries.unwrap_or_default());
        self.calls.push(Box::pin(async move {
            let (began, is_stateful) = (call.ctx.0.now(), call.ctx.is_stateful());
            let result = if is_stateful {
                Box::pin(call.persist(tuple, input, tries)).await
            } else {
                call.once(tuple).await
            };
            let AsyncCall { claim, emits, ctx, .. } = call;
            let is_undone = is_stateful && result.is_err();
            let verdict = result.or_else(|failure| claim.result_after(failure));
            Ended { claim: claim.claim, emits, verdict, is_undone, took: ctx.0.now() - began }
        }));
        Ok(())
    }
}

/// All that the call for one tuple needs.
struct AsyncCall<B: Bolt> {
    bolt: Arc<B>,
    claim: CallClaim,
    emits: Outlet<B::Outputs>,
    source: Source,
    ctx: Context,
    timeout: Duration,
}

impl<B: Bolt> AsyncCall<B> {
    async fn once<T: Tuple>(&mut self, tuple: T) -> Result<(), Failure>
    where
        B: ExecuteAsync<T>,
    {
        let Self { bolt, claim, emits, source, ctx, timeout } = self;
        let (input, ctx) = (AsyncInput { tuple, call: claim }, &*ctx);
        let call = async { bolt.execute(input, &mut emits.outputs, source, ctx).await };
        let call = pin!(AssertUnwindSafe(call).catch_unwind());
        // The timer is made only if the call has to wait.
        let timer = pin!(async { ctx.0.host.clock.sleep(*timeout).await });
        match select(call, timer).await {
            Either::Left((result, _)) => result
                .unwrap_or_else(|panic| Err(Fault::from_panic(panic)))
                .map_err(|fault| Failure::from_fault(fault, ctx.0.name())),
            Either::Right(_) => Err(timed_out(*timeout, ctx.0.name())),
        }
    }

    /// Tries again within the call, so that its output keeps its place. A tuple that the bolt has taken
    /// as `Tracked` is left to that claim.
    async fn persist<T: Tuple>(
        &mut self,
        tuple: T,
        input: usize,
        mut tries: Tries,
    ) -> Result<(), Failure>
    where
        B: ExecuteAsync<T>,
    {
        loop {
            let why = match self.once(tuple.clone()).await {
                Err(why) if !self.claim.has_delegate() => why,
                result => return result,
            };
            self.emits.release(true);
            let env = &*self.ctx.0;
            env.count_failure(input, &why);
            let Some(pause) = tries.fail(&why, env) else {
                env.give_up_on(Box::new(tuple), tries.counted, why.to_string());
                return Ok(());
            };
            env.host.clock.sleep(pause).await;
        }
    }
}

fn timed_out(timeout: Duration, bolt: Arc<str>) -> Failure {
    let fault =
        Fault::new(format_args!("a call took over {timeout:?}; raise the bolt's `timeout`"));
    Failure { reason: Reason::Timeout, ..Failure::from_fault(fault, bolt) }
}
