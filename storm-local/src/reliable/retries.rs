//! Decides when a failed tuple is tried again, and when it is given up on.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use storm_core::{Context, Failure, Fault, Reason};

use super::DeadLetter;

/// With this many tuples waiting for a retry, no new ones are taken. That bounds memory in an outage.
const MOST_WAITING: usize = 4_096;
/// How long a suspect waits for the other tuples to settle. Some may be held for hours.
const ISOLATION_WAIT: Duration = Duration::from_secs(1);
/// Keeps a due time within what `Instant` can hold.
const LONGEST_PAUSE: Duration = Duration::from_secs(365 * 24 * 3_600);

#[derive(Clone, Copy)]
pub struct Policy {
    pub max_tries: u32,
    pub first_pause: Duration,
    pub longest_pause: Duration,
    pub has_dead_letters: bool,
}

impl Default for Policy {
    fn default() -> Self {
        let (first_pause, longest_pause) = (Duration::from_millis(10), Duration::from_secs(10));
        Self { max_tries: 10, first_pause, longest_pause, has_dead_letters: false }
    }
}

/// The message id of a [`Reliable`](super::Reliable): a copy of the tuple, and its history.
pub struct Ticket<T> {
    tuple: T,
    /// The failures that count against it.
    tries: u32,
    /// The failures in a row that do not.
    excused: u32,
    /// It failed along with other tuples, so it is replayed alone to find which is at fault.
    is_suspect: bool,
    /// Set once it is a dead letter, whose own tries are then counted afresh.
    letter: Option<Box<DeadLetter<()>>>,
}

impl<T: Clone> Ticket<T> {
    pub(super) fn tuple(&self) -> &T {
        &self.tuple
    }

    pub(super) fn letter(&self) -> Option<DeadLetter<T>> {
        let DeadLetter { tries, component, cause, tuple: () } = self.letter.as_deref()?.clone();
        Some(DeadLetter { tuple: self.tuple.clone(), tries, component, cause })
    }
}

/// What the spout should do now. A duration is the time until that changes by itself.
pub enum Turn<T> {
    Replay(Ticket<T>),
    Fresh(Duration),
    Hold(Duration),
}

pub struct Retries<T> {
    /// By due time, then order of failure.
    paused: BTreeMap<(Instant, u64), Ticket<T>>,
    failures: u64,
    suspects: VecDeque<Ticket<T>>,
    /// Since when the first suspect has waited for the other tuples to settle.
    clearing_since: Option<Instant>,
    is_isolating: bool,
    in_flight: usize,
}

impl<T> Default for Retries<T> {
    fn default() -> Self {
        let (paused, suspects) = Default::default();
        Self {
            paused,
            failures: 0,
            suspects,
            clearing_since: None,
            is_isolating: false,
            in_flight: 0,
        }
    }
}

impl<T> Retries<T> {
    pub fn waiting(&self) -> usize {
        self.paused.len() + self.suspects.len()
    }

    pub fn first_try(&mut self, tuple: T) -> Ticket<T> {
        self.in_flight += 1;
        Ticket { tuple, tries: 0, excused: 0, is_suspect: false, letter: None }
    }

    pub fn next(&mut self, ctx: &Context) -> Turn<T> {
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

    pub fn acked(&mut self, ticket: Ticket<T>) -> T {
        self.landed(&ticket);
        ticket.tuple
    }

    /// # Errors
    /// If the tuple is given up on, and has nowhere to go.
    pub fn failed(
        &mut self,
        mut ticket: Ticket<T>,
        why: &Failure,
        policy: &Policy,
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
        let failures = if is_excused { ticket.excused } else { ticket.tries };
        let doubled = policy.first_pause.saturating_mul(2_u32.saturating_pow(failures - 1));
        let mut pause = doubled.min(policy.longest_pause).min(LONGEST_PAUSE);
        if !is_excused && (why.is_permanent() || ticket.tries >= policy.max_tries) {
            ticket = condemn(ticket, why, policy, ctx)?;
            pause = Duration::ZERO;
        }
        self.failures += 1;
        self.paused.insert((ctx.now() + pause, self.failures), ticket);
        Ok(())
    }

    fn landed(&mut self, ticket: &Ticket<T>) {
        self.in_flight -= 1;
        self.is_isolating &= !ticket.is_suspect;
    }
}

fn condemn<T>(
    ticket: Ticket<T>,
    why: &Failure,
    policy: &Policy,
    ctx: &Context,
) -> Result<Ticket<T>, Fault> {
    let (tries, spout) = (ticket.tries, ctx.component());
    if ticket.letter.is_some() {
        return Err(Fault::new(format_args!(
            "a dead letter failed on try {tries}, {why}; its bolt must accept every letter"
        )));
    } else if !policy.has_dead_letters {
        return Err(Fault::new(format_args!(
            "a tuple was given up on at try {tries}, {why}; to carry on past such tuples, wire \
             `{spout}.dead_letters` to a bolt"
        )));
    }
    let letter = DeadLetter {
        tuple: (),
        tries,
        component: why.component().map(str::to_owned),
        cause: why.to_string(),
    };
    Ok(Ticket {
        tuple: ticket.tuple,
        tries: 0,
        excused: 0,
        is_suspect: false,
        letter: Some(Box::new(letter)),
    })
}
