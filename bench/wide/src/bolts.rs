//! Bolts that keep each key's sum in one way or another, and the sink that checks the sums.

use std::hash::Hash;
use std::marker::PhantomData;
use std::time::Duration;

use storm_bench_state::digest::{Digest, weigh};
use storm_bench_state::events::{Event, EventKey};
use storm_core::StateKey;
use storm_core::prelude::*;
use storm_macros::{bolt, tuple};

/// A key's number, and some part of its sum.
pub type Part = (u64, u64);

const TIMER_DELAY: Duration = Duration::from_millis(500);
const LONGEST_LIST: usize = 16;
const MAP_ENTRIES: u64 = 50;

#[derive(Clone)]
pub struct Check(pub u64, pub Digest);

#[bolt]
impl Check {
    fn execute(&mut self, (key, part): Part) {
        self.0 = self.0.wrapping_add(weigh(key, part));
    }

    fn finish(&mut self) {
        self.1.add_weighed(self.0);
    }
}

#[derive(Clone)]
pub struct InHashMap<K>(pub foldhash::HashMap<K, u64>);

#[bolt]
impl<K: EventKey + Hash + Eq> InHashMap<K> {
    fn execute(&mut self, event: Event<K>) {
        *self.0.entry(event.key).or_default() += event.value;
    }

    fn finish(&mut self, out: &mut Out<Part>) {
        self.0.iter().for_each(|(key, &sum)| out.emit((key.number(), sum)));
    }
}

#[derive(Clone)]
pub struct InState<K>(pub PhantomData<K>);

#[bolt]
impl<K: EventKey + StateKey> InState<K> {
    fn execute(&mut self, event: Event<K>, sum: &mut State<K, u64>) {
        *sum.or_default() += event.value;
    }

    fn finish(&mut self, sum: &State<K, u64>, out: &mut Out<Part>) {
        sum.iter().for_each(|(key, &sum)| out.emit((key.number(), sum)));
    }
}

/// A kilobyte.
#[tuple]
pub struct Histogram(Vec<u64>);

impl Default for Histogram {
    fn default() -> Self {
        Self(vec![0; 125])
    }
}

impl Histogram {
    fn add(&mut self, value: u64) {
        self.0[value as usize / 8] += value;
    }

    fn part(&self, key: u64) -> Part {
        (key, self.0.iter().sum())
    }
}

#[derive(Clone, Default)]
pub struct LargeInHashMap(foldhash::HashMap<u64, Histogram>);

#[bolt]
impl LargeInHashMap {
    fn execute(&mut self, event: Event<u64>) {
        self.0.entry(event.key).or_default().add(event.value);
    }

    fn finish(&mut self, out: &mut Out<Part>) {
        self.0.iter().for_each(|(&key, values)| out.emit(values.part(key)));
    }
}

#[derive(Clone)]
pub struct Large;

#[bolt]
impl Large {
    fn execute(&mut self, event: Event<u64>, values: &mut State<u64, Histogram>) {
        values.or_default().add(event.value);
    }

    fn finish(&mut self, values: &State<u64, Histogram>, out: &mut Out<Part>) {
        values.iter().for_each(|(&key, values)| out.emit(values.part(key)));
    }
}

#[derive(Clone)]
pub struct LargeFallible;

#[bolt]
impl LargeFallible {
    fn execute(
        &mut self,
        event: Event<u64>,
        values: &mut State<u64, Histogram>,
    ) -> Result<(), &str> {
        values.or_default().add(event.value);
        if event.value < 1_000 { Ok(()) } else { Err("the value is too large") }
    }

    fn finish(&mut self, values: &State<u64, Histogram>, out: &mut Out<Part>) {
        values.iter().for_each(|(&key, values)| out.emit(values.part(key)));
    }
}

/// Keeps each key's latest values.
#[derive(Clone)]
pub struct Recent;

#[bolt]
impl Recent {
    fn execute(
        &mut self,
        event: Event<u64>,
        values: &mut ListState<u64, u64>,
        out: &mut Out<Part>,
    ) {
        values.push(event.value);
        if values.len() > LONGEST_LIST {
            out.emit((event.key, values.pop_front().unwrap_or(0)));
        }
    }

    fn finish(&mut self, values: &mut ListState<u64, u64>, out: &mut Out<Part>) {
        values.for_each_key(|values| out.emit((*values.key(), values.iter().sum())));
    }
}

#[derive(Clone)]
pub struct ByEntry;

#[bolt]
impl ByEntry {
    fn execute(&mut self, event: Event<u64>, sums: &mut MapState<u64, u64, u64>) {
        *sums.or_default(event.value % MAP_ENTRIES) += event.value;
    }

    fn finish(&mut self, sums: &mut MapState<u64, u64, u64>, out: &mut Out<Part>) {
        sums.for_each_key(|sums| out.emit((*sums.key(), sums.iter().map(|(_, sum)| sum).sum())));
    }
}

/// Sets a timer for every event, or moves its key's one timer.
#[derive(Clone)]
pub struct Timers {
    pub cancels: bool,
}

#[bolt]
impl Timers {
    fn execute(&mut self, event: Event<u64>, sum: &mut State<u64, u64>) {
        *sum.or_default() += event.value;
        if self.cancels {
            sum.cancel_timers();
        }
        sum.wake_at(event.at + TIMER_DELAY);
    }

    fn timer(&mut self, sum: &mut State<u64, u64>, out: &mut Out<Part>) {
        out.emit((*sum.key(), sum.take().unwrap_or(0)));
    }
}
