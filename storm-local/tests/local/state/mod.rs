//! Managed state, and what a stateful topology does about failures and restarts.

mod barriers;
mod clock;
mod drift;
mod evolution;
mod failures;
mod far_future;
mod harnesses;
mod kinds;
mod logs;
mod lookups;
mod metrics;
mod random;
mod read_first;
mod restarts;
mod time;
mod timers;

use std::collections::BTreeMap;

use storm_local::Checkpoints;
use storm_local::testkit::MemoryStore;

use crate::support::*;

/// Emits its share of `0..end`, pausing after each thousand.
#[derive(Clone)]
struct Count {
    end: u64,
    pause: Duration,
}

#[spout]
impl Count {
    fn next_tuple(
        &mut self,
        done: &mut Position<u64>,
        out: &mut SpoutOut<u64>,
        ctx: &Context,
    ) -> Next {
        let number = **done * ctx.task_count() as u64 + ctx.task_index() as u64;
        if number >= self.end {
            return Next::Done;
        }
        out.emit(number);
        **done += 1;
        if done.is_multiple_of(1_000) { Next::Sleep(self.pause) } else { Next::Ready }
    }
}

fn count(end: u64) -> Count {
    Count { end, pause: ms(100) }
}

const KEYS: u64 = 97;

#[derive(Clone)]
struct ByRemainder;

#[bolt]
impl ByRemainder {
    fn execute(&mut self, number: u64, out: &mut Out<(u64, u64)>) {
        out.emit((number % KEYS, number));
    }
}

/// Sums by key, and emits the sums if the input ends.
#[derive(Clone)]
struct Sum;

#[bolt]
impl Sum {
    fn execute(&mut self, (_, number): (u64, u64), sum: &mut State<u64, u64>) {
        *sum.or_default() += number;
    }

    fn finish(&mut self, end: End, sum: &State<u64, u64>, out: &mut Out<(u64, u64)>) {
        sum.iter().filter(|_| end == End::InputEnded).for_each(|(&key, &sum)| out.emit((key, sum)));
    }
}

fn sums_of(numbers: impl Iterator<Item = u64>) -> Vec<(u64, u64)> {
    let mut sums = BTreeMap::new();
    numbers.for_each(|number| *sums.entry(number % KEYS).or_default() += number);
    sums.into_iter().collect()
}

fn summing(end: u64, tasks: usize, sums: &Record<(u64, u64)>) -> Topology {
    topology! {
        spout numbers(executors = 2) = count(end);
        bolt keyed(executors = 2) = ByRemainder;
        bolt sum(executors = tasks) = Sum;
        bolt sums = sums.clone();
        numbers => keyed by shuffle;
        keyed => sum by fields(0);
        sum => sums by global;
    }
}

fn stored(store: &MemoryStore) -> Config {
    Config::default().checkpoints(Checkpoints::store(store.clone()).every(ms(200)))
}

#[track_caller]
fn error_of(config: Config, topology: Topology) -> String {
    match Simulator::new(1).start(config, topology) {
        Ok(simulation) => simulation.wait().unwrap_err().to_string(),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}
