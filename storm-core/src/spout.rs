use std::time::Duration;

use crate::engine::task::spout_mode::SpoutMode;
use crate::participant::Participant;
use crate::{Context, Failure, Fault, Outputs};

/// A source of tuples, tracked by ids of type `Id`. `#[spout]` implements this, and
/// [`NextTuple`] or [`NextTupleAsync`].
///
/// A task calls `open`; `activate`; then `next_tuple`, `ack` and `fail`; `deactivate`; and `close`
/// once. The calls never overlap. An error from any but `next_tuple` and `ack` ends the run.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a spout",
    label = "not a spout",
    note = "put `#[spout]` on the `impl` block that holds its `next_tuple` method"
)]
#[allow(unused_variables)]
pub trait Spout<Id: Send + 'static = ()>: Send + Sized + 'static {
    /// Its streams: a [`SpoutOut`](crate::SpoutOut), or a struct of several.
    type Outputs: Outputs;
    /// [`Blocking`](crate::Blocking) for [`NextTuple`], or [`Async`](crate::Async) for
    /// [`NextTupleAsync`].
    type Mode: SpoutMode<Self, Id>;

    /// Whether it wants `ack` and `fail` calls. An async spout that does not is never interrupted
    /// to receive them.
    const WANTS_OUTCOMES: bool = true;
    /// Whether it stops retrying by itself, which exempts it from
    /// [`give_up_after`](crate::Config::give_up_after).
    const LIMITS_RETRIES: bool = false;

    /// Whether each tuple that it emits with an id is a *request*, whose caller is waiting. Bolts may
    /// [reply](crate::Input::reply) to one.
    ///
    /// A request is a tree even in a stateful topology, or with acking off. A call that fails on it is
    /// not tried again, and no checkpoint has it.
    const MAKES_REQUESTS: bool = false;

    /// Whether it must run on the tokio pool, although its `next_tuple` is not async.
    fn needs_pool(&self) -> bool {
        false
    }

    /// Whether it has failed tuples waiting to be emitted again. While it does, a kill's drain
    /// keeps calling `next_tuple`, after `deactivate`, and the spout must emit nothing new.
    fn is_retrying(&self) -> bool {
        false
    }

    /// What a connector's loop saves with each checkpoint.
    #[doc(hidden)]
    fn participant(&mut self) -> Option<&mut dyn Participant> {
        None
    }

    /// Runs before any tuple flows.
    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// What a task calls to open the spout. An async spout overrides it, in place of
    /// [`open`](Self::open), to await something. It is dropped if the run ends first.
    fn open_async(&mut self, ctx: &Context) -> impl Future<Output = Result<(), Fault>> + Send {
        std::future::ready(self.open(ctx))
    }

    /// Runs before the first `next_tuple`, and when the topology is activated again.
    fn activate(&mut self, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs when the topology is deactivated, killed or finished. Outcomes still arrive.
    fn deactivate(&mut self, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// The tuple emitted with `id`, and everything anchored to it, has been processed.
    fn ack(&mut self, id: Id, out: &mut Self::Outputs, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// The tuple emitted with `id` has failed. Emit it again, here or later, to replay it.
    ///
    /// Without this method nothing can replay the tuple, so it is lost, and the run is no success.
    fn fail(
        &mut self,
        id: Id,
        why: Failure,
        out: &mut Self::Outputs,
        ctx: &Context,
    ) -> Result<(), Fault> {
        ctx.0.record.counters.lock().lose(1, &why);
        Ok(())
    }

    /// Runs last, however the run ends, if `open` succeeded.
    fn close(&mut self, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }
}

/// A spout that is asked for tuples with a plain call.
pub trait NextTuple<Id: Send + 'static = ()>: Spout<Id> {
    /// Emits any number of tuples, without blocking for long. After an error it is asked again,
    /// unless the error is [permanent](Fault::permanent).
    fn next_tuple(&mut self, out: &mut Self::Outputs, ctx: &Context) -> Result<Next, Fault>;
}

/// A spout that awaits its tuples.
pub trait NextTupleAsync<Id: Send + 'static = ()>: Spout<Id> {
    /// Emits any number of tuples.
    ///
    /// The future holds the spout, so it is dropped when another call has waited 500 ms for it.
    /// Keep progress in `self` across an await that can last so long, as under `select!`.
    fn next_tuple(
        &mut self,
        out: &mut Self::Outputs,
        ctx: &Context,
    ) -> impl Future<Output = Result<Next, Fault>> + Send;
}

/// When to ask a spout for tuples again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// As soon as there is room.
    Ready,
    /// Soon: within 50 ms.
    Idle,
    /// After this long, or sooner after an `ack`, a `fail` or a wake of [`Context::waker`].
    /// `Duration::MAX` waits for one of those.
    Sleep(Duration),
    /// Only after a `fail`.
    Done,
}
