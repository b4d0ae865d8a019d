//! The bolt that stands for a child, and replaces it when it dies.

use std::marker::PhantomData;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use storm_core::{
    Blocking, Bolt, Context, End, Execute, Fault, Input, Load, Secrets, Source, Tuple,
};
use storm_local::BackOff;

use super::handshake::stream_name;
use super::session::{Session, SessionError};
use super::streams::Relay;
use super::{Shell, ShellStreams};
use crate::values;

/// Other calls get a turn after this many of the child's messages.
const MESSAGES_PER_WAKE: usize = 256;
/// The task sleeps through the pause before a restart, so a kill may wait this long.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));

/// A program as a bolt, with the streams `O`. Make one with [`Shell::bolt`].
pub struct ShellBolt<O> {
    shell: Shell,
    relay: Relay,
    /// `None` from a child's death until there is work for the next.
    session: Option<Session>,
    /// The pauses between children that die before they are ready. The first restart has none.
    back_off: Option<BackOff>,
    /// An error that must end the run, which only `woken` and `finish` can do.
    fatal: Option<Fault>,
    stops_pulse_on_drop: Option<Sender<()>>,
    streams: PhantomData<fn() -> O>,
}

impl<O> ShellBolt<O> {
    pub(super) fn new(shell: Shell) -> Self {
        Self {
            shell,
            relay: Relay::default(),
            session: None,
            back_off: None,
            fatal: None,
            stops_pulse_on_drop: None,
            streams: PhantomData,
        }
    }
}

impl<O: ShellStreams<()>> ShellBolt<O> {
    fn revive(&mut self, ctx: &Context) -> Result<&mut Session, Fault> {
        if self.session.is_none() {
            match &mut self.back_off {
                Some(back_off) => thread::sleep(back_off.next_pause()),
                None => self.back_off = Some(BackOff::new(PAUSES.0, PAUSES.1, ctx)),
            }
            self.session = Some(Session::start(&self.shell, self.relay.clone(), ctx)?);
            ctx.counter("child_restarts").add(1);
        }
        Ok(self.session.as_mut().expect("just started"))
    }

    /// Handles one of the child's messages, and returns whether there was one.
    fn step(&mut self, patience: Duration, out: &mut O, ctx: &Context) -> bool {
        let Some(session) = &mut self.session else { return false };
        match session.step(patience, out, ctx) {
            Ok(has_heard) => return has_heard,
            Err(SessionError::Died(cause)) => {
                self.back_off.take_if(|_| session.is_ready());
                ctx.report_error(format_args!("{}. It will be replaced", session.abandon(cause)));
                self.session = None;
            }
            Err(SessionError::Fatal(cause)) => {
                self.fatal.get_or_insert(cause);
                ctx.waker().wake();
            }
        }
        true
    }

    /// Handles the child's messages for as long as it lives and `is_busy`.
    fn wait_while(&mut self, is_busy: impl Fn(&Session) -> bool, out: &mut O, ctx: &Context) {
        while let Some(session) = self.session.as_mut().filter(|session| is_busy(session)) {
            let patience = session.prod();
            self.step(patience, out, ctx);
        }
    }
}

impl<O> Clone for ShellBolt<O> {
    fn clone(&self) -> Self {
        Self::new(self.shell.clone())
    }
}

impl<O: ShellStreams<()>> Bolt for ShellBolt<O> {
    type Outputs = O;
    type Mode = Blocking;

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        ctx.add_task_hook(self.relay.clone());
        let session = Session::start(&self.shell, self.relay.clone(), ctx)?;
        self.session.insert(session).await_readiness()?;

        let ((stop, stopped), waker, pulse) = (mpsc::channel(), ctx.waker(), self.shell.pulse());
        self.stops_pulse_on_drop = Some(stop);
        thread::Builder::new().name("shell-pulse".into()).spawn(move || {
            while stopped.recv_timeout(pulse) == Err(RecvTimeoutError::Timeout) {
                waker.wake_by_ref();
            }
        })?;
        Ok(())
    }

    fn tick(&mut self, _: &mut O, ctx: &Context) -> Result<(), Fault> {
        self.revive(ctx).map(Session::tick)
    }

    fn woken(&mut self, out: &mut O, ctx: &Context) -> Result<(), Fault> {
        if (0..MESSAGES_PER_WAKE).all(|_| self.step(Duration::ZERO, out, ctx)) {
            ctx.waker().wake();
        }
        self.fatal.take().map_or(Ok(()), Err)
    }

    fn poll(&mut self, must_end: bool, ctx: &Context) -> Result<Load, Fault> {
        // A checkpoint must have all that the child emits for the tuples before it.
        let session = self.session.as_mut().filter(|_| ctx.is_stateful() && !must_end);
        Ok(if session.is_none_or(Session::seek_quiet) { Load::Idle } else { Load::Busy })
    }

    fn finish(&mut self, _: End, out: &mut O, ctx: &Context) -> Result<(), Fault> {
        // The run has waited for the tracked tuples, and knows nothing of the others.
        self.wait_while(|session| session.backlog().has_untracked(), out, ctx);
        if let Some(session) = self.session.as_mut().filter(|it| it.backlog().oldest().is_none()) {
            // The child may have emitted after its last ack.
            session.heartbeat();
            self.wait_while(Session::owes_answer, out, ctx);
        }
        self.fatal.take().map_or(Ok(()), Err)
    }

    fn cleanup(&mut self, _: &Context) -> Result<(), Fault> {
        if let Some(mut session) = self.session.take() {
            session.dismiss();
        }
        Ok(())
    }
}

impl<T: Tuple, O: ShellStreams<()>> Execute<T> for ShellBolt<O> {
    fn execute(
        &mut self,
        input: Input<'_, T>,
        out: &mut O,
        source: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let (tuple, receipt) = input.track_as_queued().into_parts();
        let values = values::encode(&tuple, None).map_err(Fault::permanent)?;
        self.wait_while(|session| session.backlog().is_full(), out, ctx);
        let sender = ctx.graph().component(source.component()).expect("a component");
        let session = self.revive(ctx).map_err(Fault::transient)?;
        let stream = stream_name(sender, source.stream());
        session.send((&values, Secrets::of([&tuple])), source, stream, receipt);
        Ok(())
    }
}
