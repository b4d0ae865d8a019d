//! Decides when a failed tuple is tried again, and when it is given up on.

mod isolation;
mod memory;
mod route;
mod ticket;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use isolation::Isolation;
use memory::Memory;
use storm_core::{DeadLetter, RetryPolicy};

use storm_core::{Context, Failure, Fault, Reason};
pub use ticket::Ticket;
use ticket::{Probe, ProbeKind};

/// With this many tuples pausing before a retry, no new ones are taken: they would only fail too.
const MOST_PAUSED: usize = 4_096;
/// A tuple that cannot be parted from others, as in a join, shares this many failures before they
/// count as its tries. By chance alone, fewer than one innocent suspect in ten million gets so far.
const MOST_DOUBTS: u32 = 16;

/// What a spout should do now. A duration is the time until that changes by itself.
pub enum Action<K> {
    /// Emit this ticket's [letter](Ticket::letter) if it has one, or else its tuple again.
    Replay(Ticket<K>),
    /// Emit a new message. If there is none, sleep no longer than this.
    Fresh(Duration),
    /// Emit nothing, and sleep this long.
    Hold(Duration),
}

/// One task's failed messages, each under its id `K`, and the memory of all that it has in flight.
///
/// Every [`Ticket`] that [`next`](Self::next) hands out must come back through
/// [`acked`](Self::acked) or [`failed`](Self::failed).
pub struct Retries<K> {
    policy: RetryPolicy,
    /// By due time, then order of failure.
    paused: BTreeMap<(Instant, u64), Ticket<K>>,
    failures: u64,
    isolation: Isolation<K>,
    memory: Memory,
    /// Nothing is paused, and there are no suspects.
    is_calm: bool,
}

impl<K> Retries<K> {
    pub fn new(policy: RetryPolicy) -> Self {
        Self {
            policy,
            paused: BTreeMap::new(),
            failures: 0,
            isolation: Isolation::new(),
            memory: Memory::default(),
            is_calm: true,
        }
    }

    /// How many tickets wait to be emitted again.
    #[inline]
    pub fn waiting(&self) -> usize {
        self.paused.len() + self.isolation.len()
    }

    /// Makes a dead letter of a message that cannot be emitted, such as one that does not decode.
    /// It comes out of [`next`](Self::next).
    ///
    /// # Errors
    /// A permanent one that quotes `cause`, if `dead_letters` is not wired.
    pub fn reject(
        &mut self,
        mut ticket: Ticket<K>,
        cause: impl Display,
        ctx: &Context,
    ) -> Result<(), Fault> {
        require_dead_letters(&cause, ctx)?;
        let cause = cause.to_string();
        ticket.become_letter(DeadLetter { tuple: (), tries: 0, component: None, cause });
        self.begin_waiting(&ticket);
        self.pause(ticket, ctx.now());
        Ok(())
    }

    /// A first try takes so much memory. It gets a ticket only if it fails.
    #[inline]
    pub fn first_try_sent(&mut self, bytes: usize) {
        self.memory.send(bytes);
    }

    #[inline]
    pub fn first_try_landed(&mut self, bytes: usize) {
        self.memory.land(bytes);
    }

    /// Whether memory allows another first try. If not, [`next`](Self::next) says what to do.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.memory.has_room()
    }

    /// Whether there will be no replay before the next failure.
    pub fn is_calm(&self) -> bool {
        self.is_calm
    }

    /// Says whether to replay something, to emit a new message, or to wait.
    pub fn next(&mut self, ctx: &Context) -> Action<K> {
        let rest = match if self.is_calm { Action::Fresh(Duration::MAX) } else { self.retry(ctx) } {
            Action::Fresh(rest) => rest,
            action => return action,
        };
        self.memory
            .wait_for_room(ctx)
            .map_or(Action::Fresh(rest), |wait| Action::Hold(wait.min(rest)))
    }

    /// The message, or its dead letter, has been processed, or is no longer this task's concern.
    #[inline]
    pub fn acked(&mut self, ticket: Ticket<K>) -> K {
        self.memory.land(ticket.bytes);
        if let Some(probe) = ticket.history.probe {
            self.isolation.landed(probe, false);
        }
        ticket.id
    }

    /// Schedules a replay or a dead letter.
    ///
    /// # Errors
    /// If the tuple is given up on, and has nowhere to go.
    pub fn failed(
        &mut self,
        mut ticket: Ticket<K>,
        why: &Failure,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.memory.land(ticket.bytes);
        self.begin_waiting(&ticket);
        let history = &mut ticket.history;
        let probe = history.probe.take();
        probe.into_iter().for_each(|probe| self.isolation.landed(probe, true));
        // A probe may have been too small for a bolt that waits for more tuples.
        let was_starved = probe.is_some() && why.reason() == Reason::Timeout;
        history.is_singled_out = !was_starved && is_single(probe);

        if was_starved || why.is_transient() || why.reason() == Reason::Killed {
            history.excused = history.excused.saturating_add(1);
            let pause = self.policy.in_outage(ctx).pause_after(history.excused);
            self.pause(ticket, ctx.now() + pause);
            return Ok(());
        }
        history.excused = 0;
        let is_narrowed = probe.is_some_and(|probe| self.isolation.has_tried_to_part(probe));
        if !why.is_shared() || (is_narrowed && history.doubts == MOST_DOUBTS) {
            history.is_singled_out |= why.is_shared();
            return self.count_try(ticket, why, ctx);
        }
        history.doubts += u32::from(is_narrowed);
        match probe {
            Some(probe) => self.isolation.add_again(ticket, probe, ctx),
            None => self.isolation.add(ticket, why, ctx),
        }
        Ok(())
    }

    fn retry(&mut self, ctx: &Context) -> Action<K> {
        let (now, mut rest) = (ctx.now(), Duration::MAX);
        while let Some(first) = self.paused.first_entry() {
            if first.key().0 > now {
                rest = first.key().0 - now;
                break;
            }
            let ticket = first.remove();
            if !ticket.history.is_singled_out {
                return self.replay(ticket);
            }
            self.isolation.add_single(ticket);
        }
        match self.isolation.next(now, ctx) {
            Ok(ticket) => return self.replay(ticket),
            Err(until_next_probe) => rest = rest.min(until_next_probe),
        }
        self.is_calm = self.paused.is_empty() && self.isolation.is_idle();
        let is_full = self.paused.len() >= MOST_PAUSED || self.memory.has_too_many_waiting();
        if is_full || self.isolation.is_overwhelmed() {
            Action::Hold(rest)
        } else {
            Action::Fresh(rest)
        }
    }

    fn replay(&mut self, ticket: Ticket<K>) -> Action<K> {
        self.memory.resend(ticket.bytes);
        Action::Replay(ticket)
    }

    fn count_try(
        &mut self,
        mut ticket: Ticket<K>,
        why: &Failure,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let history = &mut ticket.history;
        history.tries = history.tries.saturating_add(1);
        let tries = history.tries;
        if let Some(pause) = self.policy.pause_after_try(tries, why) {
            self.pause(ticket, ctx.now() + pause);
            return Ok(());
        } else if history.letter.is_some() {
            return Err(Fault::new(format_args!(
                "a dead letter failed on try {tries}, {why}; its bolt must accept every letter"
            )));
        }
        require_dead_letters(&format_args!("a tuple was given up on at try {tries}, {why}"), ctx)?;
        let component = why.component().map(str::to_owned);
        ticket.become_letter(DeadLetter { tuple: (), tries, component, cause: why.to_string() });
        self.pause(ticket, ctx.now());
        Ok(())
    }

    fn begin_waiting(&mut self, ticket: &Ticket<K>) {
        self.memory.wait(ticket.bytes);
        self.is_calm = false;
    }

    fn pause(&mut self, ticket: Ticket<K>, until: Instant) {
        self.failures += 1;
        self.paused.insert((until, self.failures), ticket);
    }
}

fn is_single(probe: Option<Probe>) -> bool {
    probe.is_some_and(|probe| probe.kind == ProbeKind::Single)
}

/// The error that ends the run, if the spout's `dead_letters` is not wired.
pub fn require_dead_letters(cause: &dyn Display, ctx: &Context) -> Result<(), Fault> {
    if route::takes_dead_letters(ctx) {
        return Ok(());
    }
    Err(Fault::permanent(format_args!(
        "{cause}; to carry on past such tuples, wire `{}.dead_letters` to a bolt",
        ctx.component()
    )))
}
