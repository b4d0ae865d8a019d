//! Calls an async `next_tuple`, lending the spout to the call's future until that ends.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{self, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::interface::Asked;
use super::spout::{Asker, Limits, position_in};
use crate::output::traits::{EmitOrder, nth};
use crate::{Context, Fault, Next, NextTupleAsync, Outputs};

type Answer = Result<Next, Fault>;
/// Gives back the spout and its outputs.
type Call<S, O> = BoxFuture<'static, (Box<S>, Box<O>, Answer)>;

pub struct Lender<S, O> {
    /// The outputs that calls emit to. They relay to the real ones.
    twins: Option<Box<O>>,
    call: Option<Call<S, O>>,
    recalled: Arc<AtomicBool>,
    order: EmitOrder,
    /// The position that the call in flight began at, until it emits. A checkpoint then need not wait.
    position: Option<Result<Option<Vec<u8>>, Fault>>,
}

impl<S, O> Default for Lender<S, O> {
    fn default() -> Self {
        let (recalled, order) = Default::default();
        Self { twins: None, call: None, recalled, order, position: None }
    }
}

impl<S, O: Outputs> Lender<S, O> {
    fn poll(
        &mut self,
        slot: &mut Option<Box<S>>,
        outputs: &mut O,
        waker: &Waker,
    ) -> Option<Answer> {
        let polled = self.call.as_mut()?.poll_unpin(&mut task::Context::from_waker(waker));
        let mut order = self.order.lock();
        self.position.take_if(|known| !order.is_empty() && !matches!(known, Ok(None)));
        for emits in order.chunk_by(PartialEq::eq) {
            nth(outputs, emits[0], |output| output.collect(emits.len()));
        }
        order.clear();
        drop(order);
        let Poll::Ready((spout, twins, answer)) = polled else { return None };
        (*slot, self.twins, self.call) = (Some(spout), Some(twins), None);
        Some(answer)
    }
}

impl<S: NextTupleAsync<Id>, Id: Send + 'static> Asker<S, Id, S::Outputs> for Lender<S, S::Outputs> {
    fn start<'a>(&'a mut self, outputs: &'a mut S::Outputs) -> &'a mut S::Outputs {
        let twins = self.twins.insert(Box::default());
        for stream in 0..S::Outputs::NAMES.len() {
            nth(outputs, stream, |output| {
                nth(&mut **twins, stream, |twin| output.relay_from(twin, &self.order, stream));
            });
        }
        twins
    }

    fn outputs<'a>(&'a mut self, _: &'a mut S::Outputs) -> Option<&'a mut S::Outputs> {
        self.twins.as_deref_mut()
    }

    fn position(&mut self, _: &mut S::Outputs) -> Poll<Result<Option<Vec<u8>>, Fault>> {
        let known = self.twins.as_deref_mut().map(position_in).or_else(|| self.position.clone());
        known.map_or(Poll::Pending, Poll::Ready)
    }

    fn ask(
        &mut self,
        slot: &mut Option<Box<S>>,
        outputs: &mut S::Outputs,
        ctx: &Context,
        limits: Limits,
    ) -> Asked {
        let (signal, mut calls) = (&ctx.0.host.signal, 0);
        let waker = ctx.waker();
        loop {
            if let Some((mut spout, mut twins)) = slot.take().zip(self.twins.take()) {
                self.position = ctx.is_stateful().then(|| position_in(&mut *twins));
                let (ctx, recalled) = (ctx.clone(), self.recalled.clone());
                self.call = Some(Box::pin(async move {
                    let call = async { spout.next_tuple(&mut twins, &ctx).await };
                    let answer = unless_recalled(call, &recalled).await;
                    (spout, twins, answer)
                }));
            }
            let answer = self.poll(slot, outputs, &waker);
            calls += usize::from(answer.is_some());
            let wants_more = matches!(answer, Some(Ok(Next::Ready))) && !signal.is_interrupted();
            if !(wants_more && limits.allow_more(calls, outputs)) {
                return Asked { calls, answer };
            }
        }
    }

    fn recall(&mut self, slot: &mut Option<Box<S>>, outputs: &mut S::Outputs) {
        self.recalled.store(true, Relaxed);
        self.poll(slot, outputs, Waker::noop());
        self.recalled.store(false, Relaxed);
    }
}

async fn unless_recalled(call: impl Future<Output = Answer>, recalled: &AtomicBool) -> Answer {
    let mut call = pin!(AssertUnwindSafe(call).catch_unwind());
    let ended = poll_fn(|cx| {
        if recalled.load(Relaxed) { Poll::Ready(Ok(Ok(Next::Ready))) } else { call.poll_unpin(cx) }
    });
    ended.await.unwrap_or_else(|panic| Err(Fault::from_panic(panic)))
}
