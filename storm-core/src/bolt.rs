use std::time::Duration;

use crate::engine::lineage::claim::CallClaim;
use crate::engine::lineage::claims::Keeper;
use crate::engine::lineage::input_acks::Call;
use crate::engine::lineage::reply::Reply;
use crate::engine::task::bolt_mode::BoltMode;
use crate::participant::Participant;
use crate::{Context, End, Fault, Outputs, Source, Timestamp, Tracked, Tuple};

/// A component that processes tuples. `#[bolt]` implements this, and one [`Execute`] or
/// [`ExecuteAsync`] for each input type.
///
/// A task calls `prepare`; then `execute` and `tick`; `flush` at least once when the input has
/// ended; `finish` once; and `cleanup` once. The calls never overlap, except async ones.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a bolt",
    label = "not a bolt",
    note = "put `#[bolt]` on the `impl` block that holds its `execute` method"
)]
#[allow(unused_variables)]
pub trait Bolt: Send + Sized + 'static {
    /// Its streams: `()`, an [`Out`](crate::Out), or a struct of several.
    type Outputs: Outputs;
    /// [`Blocking`](crate::Blocking) for [`Execute`], or [`Async`](crate::Async) for
    /// [`ExecuteAsync`].
    type Mode: BoltMode<Self>;

    /// Whether it has a `tick` method, without which a tick period is refused.
    const TICKS: bool = true;
    /// Whether `execute` may return an error, or take its input as [`Tracked`]. If not, a stateful
    /// topology can save itself a copy of each input, and roll back if it fails all the same.
    const CAN_FAIL: bool = true;
    /// The same for `timer`.
    const TIMER_CAN_FAIL: bool = true;
    /// An async bolt's own default for the option [`concurrency`](crate::topology::Options::concurrency()).
    const CONCURRENCY: Option<usize> = None;
    /// An async bolt's own default for the option [`timeout`](crate::topology::Options::timeout()).
    const CALL_TIMEOUT: Option<Duration> = None;

    /// What a connector's loop saves with each checkpoint.
    #[doc(hidden)]
    fn participant(&mut self) -> Option<&mut dyn Participant> {
        None
    }

    /// The same as [`CAN_FAIL`](Self::CAN_FAIL), for a bolt that knows only at run time.
    fn can_fail(&self) -> bool {
        Self::CAN_FAIL
    }

    /// Whether it goes by event time, so that a topology is refused unless every spout that feeds it
    /// makes watermarks. `#[bolt]` takes this from a method of the same name.
    fn needs_watermarks(&self) -> bool {
        false
    }

    /// How much older than its own watermark the tuples that it emits may be. The watermark that it
    /// passes on trails by that much. `#[bolt]` takes this from a method of the same name.
    fn watermark_lag(&self) -> Duration {
        Duration::ZERO
    }

    /// The settings that give its state a meaning, such as a window's size. Checkpoints save this text,
    /// and a start with another is refused. `#[bolt]` takes this from a method of the same name.
    fn state_settings(&self) -> String {
        String::new()
    }

    /// Runs before any tuple flows. An error ends the run.
    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// What a task calls to prepare the bolt. An async bolt overrides it, in place of
    /// [`prepare`](Self::prepare), to await something. It is dropped if the run ends first.
    fn prepare_async(&mut self, ctx: &Context) -> impl Future<Output = Result<(), Fault>> + Send {
        std::future::ready(self.prepare(ctx))
    }

    /// The tick period to use when the topology gives none. It is read after `prepare`.
    fn tick_period(&self) -> Option<Duration> {
        None
    }

    /// Runs once per tick period. In an async bolt it waits for the calls in flight.
    fn tick(&mut self, out: &mut Self::Outputs, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// An async bolt's tick that need not wait, if it has one.
    fn tick_shared(&self, out: &mut Self::Outputs, ctx: &Context) -> Option<Result<(), Fault>> {
        None
    }

    /// Runs soon after a wake of [`Context::waker`], once there is room downstream, so that a
    /// blocking bolt can emit what another thread has made. A [permanent](Fault::permanent) error
    /// ends the run.
    fn woken(&mut self, out: &mut Self::Outputs, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// For a blocking bolt whose work goes on between its calls: advances that work, and says how
    /// much there is. It runs between batches of input, and after a wake of [`Context::waker`].
    ///
    /// `must_end` is true when a kill's deadline passes, and before `cleanup`. The bolt then has
    /// under a second to become idle.
    ///
    /// # Errors
    /// Any error ends the run.
    fn poll(&mut self, must_end: bool, ctx: &Context) -> Result<Load, Fault> {
        Ok(Load::Idle)
    }

    /// Runs when the watermark or the clock reaches a time that was set through a
    /// [`State`](crate::State), with that key.
    fn timer(
        &mut self,
        at: Timestamp,
        out: &mut Self::Outputs,
        ctx: &Context,
    ) -> Result<(), Fault> {
        Err(Fault::permanent("it set a timer, but has no `timer` method; add one"))
    }

    /// In a stateful topology, runs when a checkpoint reaches a task that has had input since the last.
    /// A bolt that holds [`Tracked`] tuples should settle them here, since the checkpoint waits for them.
    fn barrier(&mut self, out: &mut Self::Outputs, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs whenever a blocking bolt's task sends its output on: about each millisecond, when its
    /// input runs out, and before it passes a barrier or a watermark. A bolt that combines the results
    /// of several calls emits them here. They are untracked, and an error ends the run.
    fn release(&mut self, out: &mut Self::Outputs, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// Asks the bolt to settle what it holds, because the input has ended. It runs again if more
    /// tuples arrive, as replays do.
    fn flush(&mut self, out: &mut Self::Outputs, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs when every tree has settled, after the `finish` of every upstream bolt. An error ends
    /// the run.
    fn finish(&mut self, end: End, out: &mut Self::Outputs, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }

    /// Runs last, however the run ends, if `prepare` succeeded.
    fn cleanup(&mut self, ctx: &Context) -> Result<(), Fault> {
        Ok(())
    }
}

/// How much work a bolt has under way between its calls. See [`Bolt::poll`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// None.
    Idle,
    /// Some, which `flush` and `finish` wait for.
    Busy,
    /// So much that input waits too. It stays in the task's queue, where it does not time out.
    Full,
}

/// A bolt that takes tuples of type `T`.
///
/// `#[bolt]` uses `Which` to tell apart the inputs of a generic bolt, whose types may turn out the same.
pub trait Execute<T: Tuple, Which = ()>: Bolt {
    /// Processes one tuple. An error or a panic fails it.
    fn execute(
        &mut self,
        input: Input<'_, T>,
        out: &mut Self::Outputs,
        source: &Source,
        ctx: &Context,
    ) -> Result<(), Fault>;
}

/// A bolt that takes tuples of type `T`, several at a time.
pub trait ExecuteAsync<T: Tuple>: Bolt + Sync {
    /// Whether it may call [`AsyncInput::track`]. If not, a call that does not wait costs far less.
    const TRACKS: bool = true;

    /// Processes one tuple. An error, a panic or running out of time fails it.
    fn execute(
        &self,
        input: AsyncInput<'_, T>,
        out: &mut Self::Outputs,
        source: &Source,
        ctx: &Context,
    ) -> impl Future<Output = Result<(), Fault>> + Send;
}

/// The tuple of one [`Execute`] call, before the bolt has chosen how to ack it.
pub struct Input<'a, T> {
    pub(crate) tuple: T,
    pub(crate) source: &'a Source,
    pub(crate) call: Call<'a>,
}

impl<T: Tuple> Input<'_, T> {
    /// Takes the tuple, to be acked when the call returns `Ok`.
    #[inline]
    pub fn take(self) -> T {
        self.tuple
    }

    /// Sends the tuple back to the spout whose [request](crate::Spout::MAKES_REQUESTS) it came from.
    ///
    /// # Errors
    /// If it belongs to no tree, or cannot be encoded in 1 MiB.
    pub fn reply(self) -> Result<(), Fault> {
        self.call.into_acks().reply(Reply::new(&self.tuple)?)
    }

    /// Takes the tuple, to be settled by hand.
    #[inline(always)]
    pub fn track(self) -> Tracked<T> {
        let claim = self.call.into_acks().claim(Keeper::User, &self.tuple, self.source);
        Tracked { tuple: self.tuple, claim }
    }

    /// Like [`track`](Self::track), for a bolt that is sure to settle the tuple by itself in due
    /// course. As in a queue, the tuple's tree times out only if the task is stuck.
    #[inline]
    pub fn track_as_queued(self) -> Tracked<T> {
        let claim = self.call.into_acks().claim(Keeper::Queue, &self.tuple, self.source);
        Tracked { tuple: self.tuple, claim }
    }
}

/// The tuple of one [`ExecuteAsync`] call, before the bolt has chosen how to ack it.
pub struct AsyncInput<'a, T> {
    pub(crate) tuple: T,
    pub(crate) call: Option<&'a mut CallClaim>,
}

impl<T> AsyncInput<'_, T> {
    /// Takes the tuple, to be acked when the call returns `Ok`.
    pub fn take(self) -> T {
        self.tuple
    }

    /// Takes the tuple, to be settled by hand.
    ///
    /// # Panics
    /// If the bolt has said that it never [does](ExecuteAsync::TRACKS).
    pub fn track(self) -> Tracked<T> {
        let call = self.call.expect("it tracks its input, so its `TRACKS` must be `true`");
        Tracked { tuple: self.tuple, claim: call.delegate() }
    }
}
