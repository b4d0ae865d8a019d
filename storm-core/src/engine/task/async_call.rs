//! One call of an async bolt: its timeout, and in a stateful topology its further tries.

use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, select};
use storm_acker::Shares;

use super::outlet::Outlet;
use crate::engine::lineage::claim::CallClaim;
use crate::engine::lineage::input_acks::InputAcks;
use crate::engine::lineage::retries::Tries;
use crate::engine::lineage::span::Roots;
use crate::time::Nanos;
use crate::{AsyncInput, Bolt, Context, ExecuteAsync, Failure, Fault, Reason, Source, Tuple};

/// The buffers of a call that emitted more than this are not kept for the next.
const MOST_KEPT: usize = 1_024;

/// All that the call for one tuple needs.
pub struct AsyncCall<B: Bolt> {
    bolt: Arc<B>,
    /// While it runs, only if the bolt may split a `Tracked` off it.
    pub claim: Option<CallClaim>,
    pub emits: Outlet<B::Outputs>,
    source: Source,
    /// The position of the tuple's edge among the bolt's inputs, and the tuple's past.
    input: usize,
    tries: Tries,
    /// In a stateful topology only a request has a tree, and it gets one try.
    has_tree: bool,
    ctx: Context,
    timeout: Duration,
}

pub struct Ended<B: Bolt> {
    pub call: Box<AsyncCall<B>>,
    pub result: Result<(), Box<Failure>>,
}

impl<B: Bolt> AsyncCall<B> {
    #[cold]
    pub fn new(bolt: Arc<B>, source: &Source, ctx: &Context, seeds: &mut Shares) -> Box<Self> {
        Box::new(Self {
            bolt,
            claim: None,
            emits: Outlet::twin(ctx.graph().has_converging_streams(ctx.0.component), seeds),
            source: source.clone(),
            input: 0,
            tries: Tries::default(),
            has_tree: false,
            ctx: ctx.clone(),
            timeout: ctx
                .0
                .spec()
                .options
                .timeout
                .unwrap_or(ctx.config().settings().message_timeout),
        })
    }

    /// Makes it the call for the current tuple.
    #[inline(always)]
    pub fn begin(&mut self, source: &Source, acks: &InputAcks, roots: Roots) {
        if !Arc::ptr_eq(&self.source.component, &source.component) {
            self.source.component = source.component.clone();
        }
        (self.source.stream, self.source.task) = (source.stream, source.task);
        (self.input, self.tries) = (acks.input, acks.tries.unwrap_or_default());
        self.has_tree = !roots.is_none();
        self.emits.anchor_to(&roots);
    }

    #[inline(always)]
    pub fn is_reusable(&mut self) -> bool {
        let mut emitted = 0;
        self.emits.each_meta(|_, count| emitted += count);
        emitted <= MOST_KEPT
    }

    #[inline(always)]
    pub fn run<T: Tuple>(mut self: Box<Self>, tuple: T) -> BoxFuture<'static, Ended<B>>
    where
        B: ExecuteAsync<T>,
    {
        if self.ctx.is_stateful() && !self.has_tree {
            Box::pin(async move { Ended { result: self.persist(tuple).await, call: self } })
        } else {
            Box::pin(async move { Ended { result: self.once(tuple).await, call: self } })
        }
    }

    async fn once<T: Tuple>(&mut self, tuple: T) -> Result<(), Box<Failure>>
    where
        B: ExecuteAsync<T>,
    {
        let Self { bolt, claim, emits, source, ctx, timeout, .. } = self;
        let (input, ctx) = (AsyncInput { tuple, call: claim.as_mut() }, &*ctx);
        let call = async { bolt.execute(input, &mut emits.outputs, source, ctx).await };
        let call = pin!(AssertUnwindSafe(call).catch_unwind());
        // The timer is made only if the call has to wait.
        let timer = pin!(async { ctx.0.host.clock.sleep(*timeout).await });
        match select(call, timer).await {
            Either::Left((result, _)) => result
                .unwrap_or_else(|panic| Err(Fault::from_panic(panic)))
                .map_err(|fault| Box::new(Failure::from_fault(fault, ctx.0.name()))),
            Either::Right(_) => Err(Box::new(timed_out(*timeout, ctx.0.name()))),
        }
    }

    /// Tries again within the call, so that its output keeps its place. A tuple that the bolt has taken
    /// as `Tracked` is left to that claim.
    async fn persist<T: Tuple>(&mut self, tuple: T) -> Result<(), Box<Failure>>
    where
        B: ExecuteAsync<T>,
    {
        loop {
            let why = match self.once(tuple.clone()).await {
                Err(why) if !self.claim.as_ref().is_some_and(CallClaim::has_delegate) => why,
                result => return result,
            };
            self.emits.release(true);
            let env = &*self.ctx.0;
            env.count_failure(self.input, &why);
            let Some(pause) = self.tries.fail(&why, env) else {
                env.give_up_on(Box::new(tuple), self.tries.counted, why.to_string());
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

/// A call in flight. It ends with its claim in it, and with the time that it took.
pub struct Waiting<B: Bolt> {
    future: BoxFuture<'static, Ended<B>>,
    claim: Option<CallClaim>,
    began: Nanos,
}

impl<B: Bolt> Waiting<B> {
    pub fn new(
        future: BoxFuture<'static, Ended<B>>,
        claim: Option<CallClaim>,
        ctx: &Context,
    ) -> Self {
        Self { future, claim, began: ctx.0.now() }
    }
}

impl<B: Bolt> Future for Waiting<B> {
    type Output = (Ended<B>, Nanos);

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        let mut ended = ready!(self.future.poll_unpin(cx));
        if let Some(claim) = self.claim.take() {
            ended.call.claim = Some(claim);
        }
        let took = ended.call.ctx.0.now() - self.began;
        Poll::Ready((ended, took))
    }
}
