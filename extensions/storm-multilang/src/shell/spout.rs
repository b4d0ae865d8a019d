//! The spout that stands for a child. The two take turns: a command, then emits until a `sync`.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;
use storm_core::{Blocking, Context, Failure, Fault, Next, NextTuple, Spout};

use super::child::Child;
use super::message::{Message, Verb};
use super::replays::Replays;
use super::streams::Relay;
use super::{MessageId, Shell, ShellStreams};

/// A longer turn is left open, so that the tuples before it need not wait for its end.
const PATIENCE: Duration = Duration::from_millis(2);

/// A program as a spout, with the streams `O`. Make one with [`Shell::spout`].
pub struct ShellSpout<O> {
    shell: Shell,
    relay: Relay,
    child: Option<Child>,
    generation: u64,
    /// Whether the child has ended a `next` turn without an error.
    is_proven: bool,
    /// Until the first `next`, any trouble is a failure to start.
    has_been_asked: bool,
    /// A child has exited with status 0.
    has_ended: bool,
    is_active: bool,
    /// Emits from turns during which there was nowhere to emit.
    early: VecDeque<MessageId>,
    replays: Replays,
    emitted: usize,
    /// What has gone wrong, for `next_tuple` to report.
    trouble: Option<Fault>,
    streams: PhantomData<fn() -> O>,
}

#[derive(Serialize)]
struct Command<'a> {
    command: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
}

impl<O> ShellSpout<O> {
    pub(super) fn new(shell: Shell) -> Self {
        Self {
            shell,
            relay: Relay::default(),
            child: None,
            generation: 0,
            is_proven: false,
            has_been_asked: false,
            has_ended: false,
            is_active: false,
            early: VecDeque::new(),
            replays: Replays::default(),
            emitted: 0,
            trouble: None,
            streams: PhantomData,
        }
    }
}

impl<O: ShellStreams<MessageId>> ShellSpout<O> {
    fn is_in_turn(&self) -> bool {
        self.child.as_ref().is_some_and(Child::owes_answer)
    }

    /// Ends any open turn, and begins another.
    fn begin_turn(&mut self, command: Command<'_>, out: Option<&mut O>, ctx: &Context) {
        self.listen(Duration::MAX, out, ctx);
        self.child.iter_mut().for_each(|child| child.ask(&command));
    }

    fn take_turn(&mut self, command: Command<'_>, mut out: Option<&mut O>, ctx: &Context) {
        self.begin_turn(command, out.as_deref_mut(), ctx);
        self.listen(Duration::MAX, out, ctx);
    }

    /// Handles the child's messages until its turn ends, or it has been quiet for `patience`.
    fn listen(&mut self, patience: Duration, mut out: Option<&mut O>, ctx: &Context) {
        while let Some(out) = &mut out
            && let Some(early) = self.early.pop_front()
        {
            self.forward(early, out, ctx);
            self.relay.forget();
        }
        while let Some(child) = self.child.as_mut().filter(|child| child.owes_answer()) {
            match child.hear(patience) {
                Ok(Some(message)) => self.handle(message, out.as_deref_mut(), ctx),
                Ok(None) if patience < Duration::MAX => return,
                Ok(None) => {}
                Err(cause) => {
                    self.has_ended = child.has_succeeded() && self.has_been_asked;
                    self.child = None;
                    if !self.has_ended {
                        self.note(cause, ctx);
                    }
                }
            }
        }
    }

    fn handle(&mut self, message: Message, out: Option<&mut O>, ctx: &Context) {
        match message.command {
            Verb::Emit => {
                let (emit, generation) = (Arc::new(message), self.generation);
                let id = MessageId { emit: emit.clone(), generation, is_replay: false };
                match out {
                    Some(out) => self.forward(id, out, ctx),
                    None => self.early.push_back(id),
                }
                self.child.iter().for_each(|child| self.relay.answer(&emit, child));
            }
            Verb::Error => self.note(Fault::new(message.text()), ctx),
            _ => {}
        }
    }

    fn forward(&mut self, id: MessageId, out: &mut O, ctx: &Context) {
        self.emitted += 1;
        let emit = id.emit.clone();
        if let Err(why) = self.relay.forward(&emit, (&[], emit.id.as_ref().and(Some(id))), out, ctx)
        {
            self.note(Fault::permanent(why), ctx);
        }
    }

    /// Keeps the first fault, unless it is to make way for one that ends the run.
    fn note(&mut self, fault: Fault, ctx: &Context) {
        match &self.trouble {
            Some(first) if first.is_permanent() || !fault.is_permanent() => ctx.report_error(fault),
            _ => self.trouble.replace(fault).iter().for_each(|first| ctx.report_error(first)),
        }
    }

    /// A new child knows nothing of the old one's ids, so it is not told of them.
    fn report(&mut self, command: &str, id: &MessageId, out: &mut O, ctx: &Context) {
        self.replays.settle(id);
        if id.generation == self.generation {
            self.take_turn(Command { command, id: id.emit.id.as_deref() }, Some(out), ctx);
        }
    }

    fn ask(&mut self, out: &mut O, ctx: &Context) -> Result<Next, Fault> {
        self.check()?;
        if !self.is_active || self.has_ended || (self.replays.is_full() && !self.is_in_turn()) {
            self.listen(Duration::MAX, Some(out), ctx);
            return self.check().map(|()| if self.has_ended { Next::Done } else { Next::Idle });
        }
        if self.child.is_none() {
            self.child = Some(Child::spawn(&self.shell, ctx)?);
            (self.generation, self.is_proven) = (self.generation + 1, false);
            ctx.counter("child_restarts").add(1);
            self.take_turn(Command { command: "activate", id: None }, Some(out), ctx);
        }
        if !self.is_in_turn() {
            (self.has_been_asked, self.emitted) = (true, 0);
            self.begin_turn(Command { command: "next", id: None }, Some(out), ctx);
        }
        // Waiting for a new child makes one that never works give nothing but errors, so that the
        // runtime backs off, and in the end gives up.
        self.listen(if self.is_proven { PATIENCE } else { Duration::MAX }, Some(out), ctx);
        if let Some(child) = &self.child {
            // Wakes are for open turns only, or an idle child's own answers would keep it busy.
            child.set_wakes(child.owes_answer());
            self.listen(Duration::ZERO, Some(out), ctx);
        }
        self.is_proven = self.trouble.is_none();
        self.check()?;
        Ok(match self.emitted {
            _ if self.is_in_turn() => Next::Sleep(self.shell.pulse()),
            0 => Next::Idle,
            _ => Next::Ready,
        })
    }

    fn check(&mut self) -> Result<(), Fault> {
        self.trouble.take().map_or(Ok(()), Err)
    }
}

impl<O> Clone for ShellSpout<O> {
    fn clone(&self) -> Self {
        Self::new(self.shell.clone())
    }
}

impl<O: ShellStreams<MessageId>> Spout<MessageId> for ShellSpout<O> {
    type Outputs = O;
    type Mode = Blocking;

    fn is_retrying(&self) -> bool {
        !self.early.is_empty() || self.replays.waiting() > 0
    }

    fn open(&mut self, ctx: &Context) -> Result<(), Fault> {
        ctx.add_task_hook(self.relay.clone());
        self.child = Some(Child::spawn(&self.shell, ctx)?);
        self.listen(Duration::MAX, None, ctx);
        self.check()
    }

    fn activate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.is_active = true;
        self.take_turn(Command { command: "activate", id: None }, None, ctx);
        // pystorm sends its pid before it runs `initialize`, so a failed start may show only now.
        if self.has_been_asked { Ok(()) } else { self.check() }
    }

    fn deactivate(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.is_active = false;
        self.take_turn(Command { command: "deactivate", id: None }, None, ctx);
        ctx.waker().wake();
        Ok(())
    }

    fn ack(&mut self, id: MessageId, out: &mut O, ctx: &Context) -> Result<(), Fault> {
        self.report("ack", &id, out, ctx);
        Ok(())
    }

    fn fail(
        &mut self,
        id: MessageId,
        why: Failure,
        out: &mut O,
        ctx: &Context,
    ) -> Result<(), Fault> {
        if why.is_transient() {
            self.replays.add(id, ctx);
            return Ok(());
        }
        self.report("fail", &id, out, ctx);
        if self.has_ended {
            return Err(Fault::new(format_args!(
                "a tuple failed ({why}) after the child had exited; it must wait for its acks"
            )));
        }
        Ok(())
    }

    fn close(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.child = None;
        match self.check() {
            Err(fault) if fault.is_permanent() => return Err(fault),
            other => other.err().iter().for_each(|fault| ctx.report_error(fault)),
        }
        let untracked = self.early.iter().filter(|early| early.emit.id.is_none()).count();
        // A child that has exited is past reading its source again.
        match untracked + if self.has_ended { self.replays.waiting() } else { 0 } {
            0 => Ok(()),
            lost => Err(Fault::new(format_args!(
                "the child's last {lost} tuples were lost; allow a longer drain"
            ))),
        }
    }
}

impl<O: ShellStreams<MessageId>> NextTuple<MessageId> for ShellSpout<O> {
    fn next_tuple(&mut self, out: &mut O, ctx: &Context) -> Result<Next, Fault> {
        for replay in self.replays.take_due(ctx) {
            self.forward(replay, out, ctx);
            self.relay.forget();
        }
        Ok(match (self.ask(out, ctx)?, self.replays.pause(ctx)) {
            (Next::Done, Some(pause)) => Next::Sleep(pause),
            (Next::Sleep(time), Some(pause)) => Next::Sleep(time.min(pause)),
            (next, _) => next,
        })
    }
}
