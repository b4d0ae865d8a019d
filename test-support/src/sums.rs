//! A stateful topology whose result shows any tuple that was lost or counted twice.

use std::collections::BTreeMap;

use storm_core::prelude::*;
use storm_macros::{bolt, spout, topology, tuple};

use crate::{Log, ms};

/// Enough that the totals do not fit in a manifest.
const KEYS: u64 = 4_000;
/// The spout sleeps for 10 ms after so many numbers.
const BURST: u64 = 50;

/// Adds up the numbers below an end, by their remainders. It takes a second for each 5,000.
pub struct Sums {
    end: u64,
    /// Each number as it is added.
    pub seen: Log<u64>,
    totals: Log<(u64, u64)>,
}

impl Sums {
    /// With the spout `numbers`, and the bolt `add`, whose state is `total`.
    pub fn below(end: u64) -> (Self, Topology) {
        let sums = Self { end, seen: Log::new(), totals: Log::new() };
        let add = Add { seen: sums.seen.clone(), totals: sums.totals.clone() };
        let topology = topology! {
            spout numbers = Counter { end };
            bolt add(executors = 2) = add;
            numbers => add by fields(key);
        };
        (sums, topology)
    }

    /// Checks the totals that the bolt had at the end.
    #[track_caller]
    pub fn assert_exact(&self) {
        let mut expected = BTreeMap::new();
        (0..self.end).for_each(|number| *expected.entry(number % KEYS).or_default() += number + 1);
        assert!(self.totals.sorted().into_iter().eq(expected), "the totals are wrong");
    }
}

#[tuple]
struct Term {
    key: u64,
    number: u64,
}

#[derive(Clone)]
struct Counter {
    end: u64,
}

#[spout]
impl Counter {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<Term>) -> Next {
        if **next >= self.end {
            return Next::Done;
        }
        out.emit(Term { key: **next % KEYS, number: **next });
        **next += 1;
        if next.is_multiple_of(BURST) { Next::Sleep(ms(10)) } else { Next::Ready }
    }
}

#[derive(Clone)]
struct Add {
    seen: Log<u64>,
    totals: Log<(u64, u64)>,
}

#[bolt]
impl Add {
    fn execute(&mut self, term: Term, total: &mut State<u64, u64>) {
        *total.or_default() += term.number + 1;
        self.seen.push(term.number);
    }

    fn finish(&mut self, total: &mut State<u64, u64>) {
        total.iter().for_each(|(&key, &total)| self.totals.push((key, total)));
    }
}
