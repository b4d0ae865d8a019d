//! A bolt's conversation with one child.

use std::collections::VecDeque;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use storm_core::{Context, Fault, Secrets, Source, Tracked};

use super::backlog::Backlog;
use super::child::Child;
use super::message::{Message, Verb};
use super::streams::Relay;
use super::{Shell, ShellStreams};
use crate::values::Values;

const TICK_ID: &str = "tick";

pub struct Session {
    child: Child,
    relay: Relay,
    backlog: Backlog,
    /// What the child said before it was ready, when there was nowhere to emit.
    early: VecDeque<Message>,
    is_ready: bool,
    /// For each unanswered heartbeat, the last tuple before it.
    heartbeats: VecDeque<u64>,
    /// The last tuple before the latest heartbeat that found every tuple settled, and how many
    /// answers are to come up to that heartbeat's.
    quiet_check: (u64, usize),
    /// These times are ages of the child.
    heartbeat_at: Duration,
    tick_at: Duration,
    is_tick_unread: bool,
    /// The child's latest error, until it fails a tuple for it.
    last_error: Option<String>,
    /// The error that it has failed a tuple for since its last ack, which would explain its death.
    explanation: Option<String>,
    pulse: Duration,
    tick_period: Option<Duration>,
    message_timeout: Duration,
}

pub enum SessionError {
    Died(Fault),
    /// Output was lost, and no replay can make up for it.
    Fatal(Fault),
}

#[derive(Serialize)]
struct Delivery<'a> {
    id: String,
    comp: &'a str,
    stream: &'a str,
    task: u32,
    tuple: &'a Values,
}

impl Session {
    pub fn start(shell: &Shell, relay: Relay, ctx: &Context) -> Result<Self, Fault> {
        let mut session = Self {
            child: Child::spawn(shell, ctx)?,
            relay,
            backlog: Backlog::default(),
            early: VecDeque::new(),
            is_ready: false,
            heartbeats: VecDeque::new(),
            quiet_check: (0, 0),
            heartbeat_at: Duration::ZERO,
            tick_at: Duration::ZERO,
            is_tick_unread: false,
            last_error: None,
            explanation: None,
            pulse: shell.pulse(),
            tick_period: ctx.graph().component(ctx.component()).and_then(|own| own.options.tick),
            message_timeout: ctx.config().settings().message_timeout,
        };
        // pystorm sends its pid before it runs `initialize`, so only this shows that it is ready.
        session.heartbeat();
        Ok(session)
    }

    pub fn await_readiness(&mut self) -> Result<(), Fault> {
        while self.child.owes_answer() {
            self.early.extend(self.child.hear(Duration::MAX)?);
        }
        Ok(())
    }

    pub fn is_ready(&self) -> bool {
        self.is_ready
    }

    pub fn owes_answer(&self) -> bool {
        self.child.owes_answer()
    }

    pub fn backlog(&self) -> &Backlog {
        &self.backlog
    }

    pub fn send(
        &mut self,
        (tuple, secrets): (&Values, Secrets),
        source: &Source,
        stream: &str,
        receipt: Tracked<()>,
    ) {
        self.backlog.push(receipt, self.child.secrecy.hide(secrets));
        let (id, task) = (self.backlog.sent().to_string(), source.task().number());
        self.child.tell(&Delivery { id, comp: source.component(), stream, task, tuple });
    }

    pub fn heartbeat(&mut self) {
        self.heartbeat_at = self.child.age();
        self.heartbeats.push_back(self.backlog.sent());
        self.child.ask(&json!({
            "id": "heartbeat", "comp": null, "stream": "__heartbeat", "task": -1, "tuple": [],
        }));
    }

    /// Whether the child has settled every tuple, and has answered a heartbeat since, for it may
    /// emit after it acks. Sends that heartbeat when it is due.
    pub fn seek_quiet(&mut self) -> bool {
        if self.backlog.oldest().is_some() {
            return false;
        } else if self.quiet_check.0 < self.backlog.sent() {
            self.heartbeat();
            self.quiet_check = (self.backlog.sent(), self.heartbeats.len());
        }
        self.quiet_check.1 == 0
    }

    /// Sends a tick, unless one is still waiting for the child.
    pub fn tick(&mut self) {
        self.tick_at = self.child.age();
        if !std::mem::replace(&mut self.is_tick_unread, true) {
            let seconds = self.tick_period.unwrap_or_default().as_secs().max(1);
            self.child.tell(&json!({
                "id": TICK_ID, "comp": "__system", "stream": "__tick", "task": -1,
                "tuple": [seconds],
            }));
        }
    }

    /// Keeps things moving while the task waits inside a call, where the runtime can neither tick
    /// it nor see its progress. Returns when to do so again.
    pub fn prod(&mut self) -> Duration {
        self.backlog.oldest().inspect(|receipt| receipt.reset_timeout());
        if self.backlog.has_unread() && !self.child.owes_answer() {
            self.heartbeat();
        }
        let period = self.tick_period.unwrap_or(Duration::MAX);
        if self.child.age() - self.tick_at >= period {
            self.tick();
        }
        period.min(self.message_timeout / 16)
    }

    /// Handles one of the child's messages, and returns whether there was one.
    pub fn step<O: ShellStreams<()>>(
        &mut self,
        patience: Duration,
        out: &mut O,
        ctx: &Context,
    ) -> Result<bool, SessionError> {
        let message = match self.early.pop_front() {
            None => self.child.hear(patience).map_err(SessionError::Died)?,
            early => early,
        };
        let now = self.child.age();
        if now - self.heartbeat_at >= self.pulse && !self.child.owes_answer() {
            self.heartbeat();
        }
        let Some(message) = message else { return Ok(false) };
        match message.command {
            Verb::Emit => self.forward(&message, now, out, ctx)?,
            Verb::Ack | Verb::Fail => self.settle(&message, now),
            Verb::Sync => {
                (self.is_ready, self.is_tick_unread) = (true, false);
                self.backlog.mark_read(self.heartbeats.pop_front().unwrap_or(0), now);
                self.quiet_check.1 = self.quiet_check.1.saturating_sub(1);
                self.backlog.expire(self.message_timeout, now);
            }
            Verb::Error => ctx.report_error(self.last_error.insert(message.text())),
            Verb::Log | Verb::Other => {}
        }
        Ok(true)
    }

    /// Fails what a dead child had, and returns the full cause.
    pub fn abandon(&mut self, mut cause: Fault) -> Fault {
        if let Some(last_line) = self.explanation.as_ref().and_then(|error| error.lines().last()) {
            cause = Fault::new(format_args!("after the error `{last_line}`, {cause}"));
        }
        self.backlog.fail_all(&cause, self.is_ready && self.explanation.is_none());
        cause
    }

    /// Fails what the child has at the end of the run.
    pub fn dismiss(&mut self) {
        self.backlog.fail_all(&Fault::new("the run ended before the child had answered"), false);
    }

    fn forward<O: ShellStreams<()>>(
        &mut self,
        message: &Message,
        now: Duration,
        out: &mut O,
        ctx: &Context,
    ) -> Result<(), SessionError> {
        let named = || message.anchors().iter().filter(|&id| id != TICK_ID);
        let mut ids: Vec<u64> = named().filter_map(|id| id.parse().ok()).collect();
        ids.retain(|&id| self.backlog.get(id).is_some());
        if ids.len() < named().count() {
            ctx.report_error(
                "the child anchored to a tuple that was already acked, failed or timed out, so \
                 that tuple does not answer for the emit; it must emit before it acks",
            );
        }
        self.backlog.mark_read(ids.iter().copied().max().unwrap_or(0), now);
        let entries = ids.iter().filter_map(|&id| self.backlog.get(id));
        let anchors: Vec<_> = entries.map(|entry| entry.receipt.anchor()).collect();
        let forwarded = self.relay.forward(message, (&anchors, None), out, ctx);
        self.relay.answer(message, &self.child);
        match forwarded.map_err(Fault::permanent) {
            Err(fault) if ids.is_empty() => return Err(SessionError::Fatal(fault)),
            Err(fault) => ids.iter().for_each(|&id| self.backlog.mark_failed(id, &fault)),
            Ok(()) => {}
        }
        Ok(())
    }

    fn settle(&mut self, message: &Message, now: Duration) {
        self.is_tick_unread &= message.input_id() != TICK_ID;
        let entry = message.input_id().parse().ok().and_then(|id| self.backlog.take(id, now));
        let Some(entry) = entry else { return };
        let (has_failed, last_error) = (message.command == Verb::Fail, self.last_error.take());
        self.explanation = last_error.clone().or(self.explanation.take()).filter(|_| has_failed);
        match entry.failure.or(last_error.filter(|_| has_failed).map(Fault::new)) {
            Some(fault) => entry.receipt.fail_with(fault),
            None if has_failed => entry.receipt.fail(),
            None => entry.receipt.ack(),
        }
    }
}
