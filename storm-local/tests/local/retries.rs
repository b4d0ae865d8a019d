//! Retries and dead letters, in a spout that has offsets of its own.

use storm_core::{Blocking, NextTuple, Spout};
use storm_local::testkit::SpoutHarness;
use storm_local::{DeadLetter, Retries, RetryPolicy, RetryStreams, Ticket, Turn};

use crate::support::*;

/// Emits the number on each line. Its dead letters hold a line's place.
struct Lines {
    lines: &'static [&'static str],
    read: usize,
    retries: Retries<usize>,
    settled: Log<usize>,
}

impl Lines {
    fn new(lines: &'static [&'static str], policy: RetryPolicy, settled: &Log<usize>) -> Self {
        Self { lines, read: 0, retries: Retries::new(policy), settled: settled.clone() }
    }
}

type Streams = RetryStreams<u64, usize, usize>;

impl Spout<Ticket<usize>> for Lines {
    type Outputs = Streams;
    type Mode = Blocking;
    const LIMITS_RETRIES: bool = true;

    fn ack(&mut self, id: Ticket<usize>, _: &mut Streams, _: &Context) -> Result<(), Fault> {
        self.settled.push(self.retries.acked(id));
        Ok(())
    }

    fn fail(
        &mut self,
        id: Ticket<usize>,
        why: Failure,
        _: &mut Streams,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.retries.failed(id, &why, ctx)
    }
}

impl NextTuple<Ticket<usize>> for Lines {
    fn next_tuple(&mut self, out: &mut Streams, ctx: &Context) -> Result<Next, Fault> {
        match self.retries.next(ctx) {
            Turn::Replay(ticket) => match ticket.letter(|&at| at) {
                Some(letter) => out.dead_letters.emit_with_id(letter, ticket),
                None => out.out.emit_with_id(self.lines[*ticket.kept()].parse()?, ticket),
            },
            Turn::Fresh(_) if self.read < self.lines.len() => {
                match self.lines[self.read].parse() {
                    Ok(number) => out.out.emit_with_id(number, self.retries.first_try(self.read)),
                    Err(error) => self.retries.reject(self.read, error, ctx)?,
                }
                self.read += 1;
            }
            Turn::Fresh(_) if self.retries.waiting() == 0 => return Ok(Next::Done),
            Turn::Fresh(rest) | Turn::Hold(rest) => return Ok(Next::Sleep(rest)),
        }
        Ok(Next::Ready)
    }
}

/// Fails one tuple again and again, checking each pause, until it is given up on.
fn assert_pauses(policy: RetryPolicy, pauses: &[u64]) {
    let settled = Log::new();
    let mut spout = SpoutHarness::new(Lines::new(&["7"], policy, &settled), Config::default());
    let mut tuple = spout.next_tuple().remove(0);
    for &pause in pauses {
        spout.fail(tuple);
        spout.advance(secs(pause) - ms(100));
        assert!(spout.next_tuple().is_empty(), "sooner than {pause} s");
        spout.advance(ms(100));
        tuple = spout.next_tuple().remove(0);
    }
    assert_eq!(settled.len(), 0);
    spout.fail(tuple);
    assert!(spout.next_tuple().is_empty());
    assert_eq!(settled.take(), [0]);
}

#[test]
fn pauses_double_until_the_tries_are_used_up() {
    let policy = RetryPolicy::default().back_off(secs(4), Duration::MAX);
    assert_pauses(policy.max_tries(5), &[4, 8, 16, 32]);
    assert_pauses(policy.max_tries(4), &[4, 8, 16]);
}

#[test]
fn the_longest_pause_caps_even_the_first() {
    assert_pauses(RetryPolicy::default().back_off(secs(500), secs(2)).max_tries(3), &[2, 2]);
}

#[test]
fn a_rejected_message_is_a_dead_letter_that_had_no_tries() {
    let (settled, letters) = (Log::new(), Record::<DeadLetter<usize>>::new());
    let log = settled.clone();
    let topology = topology! {
        spout lines = move |_| Lines::new(&["1", "two", "3"], RetryPolicy::default(), &log);
        bolt letters = letters.clone();
        lines => _;
        lines.dead_letters => letters by shuffle;
    };
    simulate(Config::default(), topology).wait().unwrap();
    let cause = "invalid digit found in string".into();
    assert_eq!(letters.tuples(), [DeadLetter { tuple: 1, tries: 0, component: None, cause }]);
    assert_eq!(sorted(settled.take()), [0, 1, 2]);
}

#[test]
fn with_no_dead_letter_stream_a_rejection_ends_the_run() {
    let topology = topology! {
        spout lines = |_| Lines::new(&["two"], RetryPolicy::default(), &Log::new());
        lines => _;
    };
    let error = simulate(Config::default(), topology).wait().unwrap_err().to_string();
    assert!(error.contains("invalid digit") && error.contains("`lines.dead_letters`"), "{error}");
}
