//! A function's two ends in a topology.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use storm_core::prelude::*;
use storm_core::{Blocking, Bolt, Execute, Input, NextTuple, Root, Spout, catch_panic};

use crate::CallError;
use crate::fold::{Begin, Fold};
use crate::queue::{Caller, Presence};

type SoFar<R, A> = Result<Box<dyn Fold<R, A>>, Fault>;

/// The spout that emits a [`Function`](crate::Function)'s requests, and folds their replies.
pub struct Requests<Q, R, A> {
    presence: Arc<Presence<Q, A>>,
    begin: Begin<R, A>,
    subscription: u64,
    /// By message id.
    callers: HashMap<u64, (Root, Caller<A>)>,
    folds: HashMap<Root, SoFar<R, A>>,
}

impl<Q, R, A> Requests<Q, R, A> {
    pub(crate) fn new(presence: Arc<Presence<Q, A>>, begin: Begin<R, A>) -> Self {
        Self { presence, begin, subscription: 0, callers: HashMap::new(), folds: HashMap::new() }
    }

    fn failed(&self, cause: impl ToString) -> CallError {
        CallError::Failed(self.presence.0.function.clone(), cause.to_string())
    }
}

impl<Q: Tuple, R: Tuple, A> Requests<Q, R, A> {
    fn fold_replies(&mut self, out: &mut SpoutOut<Q, u64>) {
        for (root, reply) in out.replies() {
            if let Some(entry) = self.folds.get_mut(&root)
                && let Ok(fold) = entry
                && let Err(fault) = catch_panic(|| reply.map(|reply| fold.add(reply)))
            {
                *entry = Err(fault);
            }
        }
    }
}

impl<Q, R, A> Clone for Requests<Q, R, A> {
    fn clone(&self) -> Self {
        Self::new(self.presence.clone(), self.begin.clone())
    }
}

impl<Q: Tuple, R: Tuple, A: Send + 'static> Spout<u64> for Requests<Q, R, A> {
    type Outputs = SpoutOut<Q, u64>;
    type Mode = Blocking;

    const MAKES_REQUESTS: bool = true;
    const LIMITS_RETRIES: bool = true;

    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.subscription = self.presence.0.subscribe(ctx.waker());
        Ok(())
    }

    fn ack(&mut self, id: u64, out: &mut Self::Outputs, _: &Context) -> Result<(), Fault> {
        self.fold_replies(out);
        if let Some((root, caller)) = self.callers.remove(&id) {
            let fold = self.folds.remove(&root).expect("each caller has one");
            let answer = catch_panic(|| fold.map(Fold::finish));
            caller.tell(answer.map_err(|fault| self.failed(fault.within("in its fold"))));
        }
        Ok(())
    }

    fn fail(
        &mut self,
        id: u64,
        why: Failure,
        _: &mut Self::Outputs,
        _: &Context,
    ) -> Result<(), Fault> {
        if let Some((root, caller)) = self.callers.remove(&id) {
            self.folds.remove(&root);
            caller.tell(Err(match why.reason() {
                Reason::Killed => CallError::Unavailable(self.presence.0.function.clone()),
                _ if why.is_transient() => {
                    CallError::Outage(self.presence.0.function.clone(), why.to_string())
                }
                _ => self.failed(why),
            }));
        }
        Ok(())
    }

    fn close(&mut self, _: &Context) -> Result<(), Fault> {
        self.presence.0.unsubscribe(self.subscription);
        Ok(())
    }
}

impl<Q: Tuple, R: Tuple, A: Send + 'static> NextTuple<u64> for Requests<Q, R, A> {
    fn next_tuple(&mut self, out: &mut Self::Outputs, _: &Context) -> Result<Next, Fault> {
        self.fold_replies(out);
        for (id, (request, caller)) in self.presence.0.take_all() {
            if let Some(root) = out.emit_request(request, id) {
                self.folds.insert(root, catch_panic(|| Ok((self.begin)())));
                self.callers.insert(id, (root, caller));
            }
        }
        Ok(Next::Sleep(Duration::MAX))
    }
}

/// The bolt that sends each of its inputs back to the request that it came from. Any grouping but `all`
/// suits it.
pub struct Replies<R>(pub(crate) PhantomData<fn(R)>);

impl<R> Clone for Replies<R> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<R: Tuple> Bolt for Replies<R> {
    type Outputs = ();
    type Mode = Blocking;

    const TICKS: bool = false;
}

impl<R: Tuple> Execute<R> for Replies<R> {
    fn execute(
        &mut self,
        input: Input<'_, R>,
        (): &mut (),
        _: &Source,
        _: &Context,
    ) -> Result<(), Fault> {
        input.reply()
    }
}
