//! Takes a component from its factory to the end of its `open` or `prepare`, which may be async.

use std::task::{self, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::parts::Instance;
use crate::engine::exchange::router::Subscriber;
use crate::{Context, Fault};

pub struct Start<C> {
    pub unstarted: Option<(Instance<C>, Vec<Vec<Subscriber>>)>,
    /// It owns the component, and gives it back once that is ready. Dropping it cancels the start.
    pub call: Option<BoxFuture<'static, Result<C, Fault>>>,
}

impl<C> Start<C> {
    pub fn new(instance: Instance<C>, subscribers: Vec<Vec<Subscriber>>) -> Self {
        Self { unstarted: Some((instance, subscribers)), call: None }
    }

    /// Ends with the component, or with `None` if the start has failed, which ends the run.
    pub fn poll(&mut self, method: &'static str, ctx: &Context) -> Poll<Option<C>> {
        let Some(mut call) = self.call.take() else { return Poll::Ready(None) };
        let polled = ctx.0.must(method, || {
            let polled = call.poll_unpin(&mut task::Context::from_waker(&ctx.waker()));
            self.call = polled.is_pending().then_some(call);
            Ok(polled?.map(Some))
        });
        polled.unwrap_or(Poll::Ready(None))
    }

    pub fn cancel(&mut self, method: &'static str, ctx: &Context) {
        ctx.0.must(method, || {
            self.call = None;
            Ok(())
        });
    }
}
