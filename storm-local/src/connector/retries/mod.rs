//! Decides when a failed tuple is tried again, and when it is given up on.

mod letter;
mod policy;
mod streams;

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::time::{Duration, Instant};

use storm_core::{Context, Failure, Fault, Reason};

pub use letter::DeadLetter;
pub use policy::RetryPolicy;
pub use streams::RetryStreams;

/// With this many tuples waiting for a retry, no new ones are taken. That bounds memory in an outage.
const MOST_WAITING: usize = 4_096;
/// How long a suspect waits for the other tuples to settle. Some may be held for hours.
const ISOLATION_WAIT: Duration = Duration::from_secs(1);
/// The message id of a spout that uses [`Retries`]: what it keeps of a message, and its history.
pub struct Ticket<K> {
    kept: K,
    /// The failures that count against it.
    tries: u32,
    /// The failures in a row that do not.
    excused: u32,
    /// It failed along with other tuples, so it is replayed alone to find which is at fault.
    is_suspect: bool,
    /// Set once it is a dead letter, whose own tries are then counted afresh.
    letter: Option<Box<DeadLetter<()>>>,
}

impl<K> Ticket<K> {
    #[inline]
    fn new(kept: K, letter: Option<Box<DeadLetter<()>>>) -> Self {
        Self { kept, tries: 0, excused: 0, is_suspect: false, letter }
    }

    /// What the spout gave to [`Retries::first_try`] or [`Retries::reject`].
    #[inline]
    pub fn kept(&self) -> &K {
        &self.kept
    }

    /// If the message has been given up on, its dead letter, with the content that `content` makes.
    pub fn letter<L>(&self, content: impl FnOnce(&K) -> L) -> Option<DeadLetter<L>> {
        let DeadLetter { tries, component, cause, tuple: () } = self.letter.as_deref()?.clone();
        Some(DeadLetter { tuple: content(&self.kept), tries, component, cause })
    }
}

/// What a spout should do now. A duration is the time until that changes by itself.
pub enum Turn<K> {
    /// Emit this ticket's [letter](Ticket::letter) if it has one, or else its tuple again.
    Replay(Ticket<K>),
    /// Emit a new message. If there is none, sleep no longer than this.
    Fresh(Duration),
    /// Emit nothing, and sleep this long.
    Hold(Duration),
}

/// Retries, back-off and dead letters for a spout of your own, as [`Reliable`](crate::Reliable)
/// and the connectors have them.
///
/// `K` is what the spout keeps of each message: its offset or id, and enough to emit it again.
/// Every [`Ticket`] that this hands out must be emitted as a message id, and come back through
/// [`acked`](Self::acked) or [`failed`](Self::failed). Dead letters go to the spout's stream called
/// `dead_letters`, as in [`RetryStreams`].
///
/// The spout should set [`LIMITS_RETRIES`](storm_core::Spout::LIMITS_RETRIES), and answer
/// [`is_retrying`](storm_core::Spout::is_retrying) from [`waiting`](Self::waiting).
pub struct Retries<K> {
    policy: RetryPolicy,
    /// By due time, then order of failure.
    paused: BTreeMap<(Instant, u64), Ticket<K>>,
    failures: u64,
    suspects: VecDeque<Ticket<K>>,
    /// Since when the first suspect has waited for the other tuples to settle.
    clearing_since: Option<Instant>,
    is_isolating: bool,
    in_flight: usize,
}

impl<K> Retries<K> {
    /// Starts with no tickets. Each task needs its own.
    pub fn new(policy: RetryPolicy) -> Self {
        Self {
            policy,
            paused: BTreeMap::new(),
            failures: 0,
            suspects: VecDeque::new(),
            clearing_since: None,
            is_isolating: false,
            in_flight: 0,
        }
    }

    /// The policy that it follows.
    pub fn policy(&self) -> RetryPolicy {
        self.policy
    }

    /// How many tickets wait to be emitted again.
    #[inline]
    pub fn waiting(&self) -> usize {
        self.paused.len() + self.suspects.len()
    }

    /// The id to emit a new message with.
    #[inline]
    pub fn first_try(&mut self, kept: K) -> Ticket<K> {
        self.in_flight += 1;
        Ticket::new(kept, None)
    }

    /// Makes a dead letter of a message that cannot be emitted, such as one that does not decode.
    /// It comes out of [`next`](Self::next).
    ///
    /// # Errors
    /// A permanent one that quotes `cause`, if `dead_letters` is not wired.
    pub fn reject(&mut self, kept: K, cause: impl Display, ctx: &Context) -> Result<(), Fault> {
        require_dead_letters(&cause, ctx)?;
        let letter = DeadLetter { tuple: (), tries: 0, component: None, cause: cause.to_string() };
        self.pause(Ticket::new(kept, Some(Box::new(letter))), ctx.now());
        Ok(())
    }

    /// Call this first in each `next_tuple`.
    #[inline]
    pub fn next(&mut self, ctx: &Context) -> Turn<K> {
        if self.is_isolating {
            return Turn::Hold(Duration::MAX);
        } else if self.waiting() == 0 {
            return Turn::Fresh(Duration::MAX);
        }
        let now = ctx.now();
        while self.suspects.is_empty() {
            let first = self.paused.first_entry().expect("some are waiting");
            let rest = first.key().0 - now;
            if !rest.is_zero() {
                return if self.waiting() < MOST_WAITING {
                    Turn::Fresh(rest)
                } else {
                    Turn::Hold(rest)
                };
            }
            let ticket = first.remove();
            if !ticket.is_suspect {
                self.in_flight += 1;
                return Turn::Replay(ticket);
            }
            self.suspects.push_back(ticket);
        }
        let rest = (*self.clearing_since.get_or_insert(now) + ISOLATION_WAIT) - now;
        if self.in_flight > 0 && !rest.is_zero() {
            return Turn::Hold(rest);
        }
        let suspect = self.suspects.pop_front().expect("not empty");
        if self.suspects.is_empty() {
            self.clearing_since = None;
        }
        (self.is_isolating, self.in_flight) = (true, self.in_flight + 1);
        Turn::Replay(suspect)
    }

    /// The message, or its dead letter, has been processed, or is no longer this task's concern.
    #[inline]
    pub fn acked(&mut self, ticket: Ticket<K>) -> K {
        self.landed(&ticket);
        ticket.kept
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
        self.landed(&ticket);
        let is_excused = why.is_transient() || why.reason() == Reason::Killed;
        if !is_excused && why.is_shared() && !ticket.is_suspect {
            ticket.is_suspect = true;
            self.suspects.push_back(ticket);
            return Ok(());
        }
        // A bolt that waits for more tuples would starve one that is sent alone.
        ticket.is_suspect &= why.reason() != Reason::Timeout;
        ticket.excused = if is_excused { ticket.excused.saturating_add(1) } else { 0 };
        ticket.tries += u32::from(!is_excused);
        if !is_excused && (why.is_permanent() || ticket.tries >= self.policy.max_tries) {
            self.pause(condemn(ticket, why, ctx)?, ctx.now());
        } else {
            let failures = if is_excused { ticket.excused } else { ticket.tries };
            self.pause(ticket, ctx.now() + self.policy.pause_after(failures));
        }
        Ok(())
    }

    fn pause(&mut self, ticket: Ticket<K>, until: Instant) {
        self.failures += 1;
        self.paused.insert((until, self.failures), ticket);
    }

    #[inline]
    fn landed(&mut self, ticket: &Ticket<K>) {
        self.in_flight -= 1;
        self.is_isolating &= !ticket.is_suspect;
    }
}

fn condemn<K>(ticket: Ticket<K>, why: &Failure, ctx: &Context) -> Result<Ticket<K>, Fault> {
    let tries = ticket.tries;
    if ticket.letter.is_some() {
        return Err(Fault::new(format_args!(
            "a dead letter failed on try {tries}, {why}; its bolt must accept every letter"
        )));
    }
    require_dead_letters(&format_args!("a tuple was given up on at try {tries}, {why}"), ctx)?;
    let component = why.component().map(str::to_owned);
    let letter = DeadLetter { tuple: (), tries, component, cause: why.to_string() };
    Ok(Ticket::new(ticket.kept, Some(Box::new(letter))))
}

fn require_dead_letters(cause: &dyn Display, ctx: &Context) -> Result<(), Fault> {
    let (graph, spout) = (ctx.graph(), ctx.component());
    let position = graph.position(spout).expect("its own name");
    let is_wired = graph.components[position].streams.iter().enumerate().any(|(index, stream)| {
        stream.name == "dead_letters"
            && (stream.discarded || graph.outputs(position).any(|edge| edge.stream == index))
    });
    if is_wired {
        return Ok(());
    }
    Err(Fault::permanent(format_args!(
        "{cause}; to carry on past such tuples, wire `{spout}.dead_letters` to a bolt"
    )))
}
