//! Work that must not grow faster than the job, counted in merges and copies.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use storm_core::prelude::*;
use storm_local::testkit::Simulator;
use storm_macros::{bolt, topology};
use storm_stream::{Aggregate, Window, WindowBolt, Windowed, window::WindowsOf};
use test_support::Log;

use crate::script::event;
use crate::support::{Event, ms, replay, through_crashes};

/// Notes a number from each result.
#[derive(Clone)]
struct Measure<V>(fn(V) -> u64, Log<u64>);

#[bolt]
impl<V: Tuple> Measure<V> {
    fn execute(&mut self, result: Windowed<(), V>) {
        self.1.push(self.0(result.value));
    }
}

fn job<A: Aggregate<Event>, W: WindowsOf<Event>>(
    events: i64,
    window: WindowBolt<(), Event, A, W>,
    measure: Measure<W::Value<A::Output>>,
) -> Topology {
    topology! {
        spout events(disorder = ms(0)) = replay((0..events).map(event));
        bolt window = window;
        bolt measure = measure;
        events => window by global;
        window => measure by global;
        window.late => _;
    }
}

/// With no store, so that every call keeps what undoes it.
fn run<A: Aggregate<Event>, W: WindowsOf<Event>>(
    events: i64,
    window: WindowBolt<(), Event, A, W>,
    measure: fn(W::Value<A::Output>) -> u64,
) -> Vec<u64> {
    let log = Log::new();
    let topology = job(events, window, Measure(measure, log.clone()));
    Simulator::new(1).start(Config::default(), topology).unwrap().wait().unwrap();
    log.take()
}

#[test]
fn a_wide_sliding_window_takes_a_few_dozen_merges_for_each_result() {
    let merges = Arc::new(AtomicU64::new(0));
    let counter = merges.clone();
    let merge = move |a: u64, b: u64| {
        counter.fetch_add(1, Relaxed);
        a + b
    };
    let window =
        Window::sliding(ms(2_000), ms(1)).fold(0, |count: &mut u64, _: Event| *count += 1, merge);
    let counts = run(3_000, window, |count| count);
    assert_eq!((counts.len(), counts.iter().sum()), (4_999, 3_000 * 2_000));
    assert!(merges.load(Relaxed) < 30 * 4_999, "{merges:?}");
}

#[test]
fn the_widest_sliding_window_closes_at_the_end_of_the_input() {
    let counts = run(2, Window::sliding(ms(100_000), ms(1)).count(), |count| count);
    assert_eq!((counts.len(), counts.iter().sum()), (100_001, 200_000));
}

static COPIES: AtomicU64 = AtomicU64::new(0);

#[derive(Debug, Serialize, Deserialize)]
struct Item(u64);

impl Clone for Item {
    fn clone(&self) -> Self {
        COPIES.fetch_add(1, Relaxed);
        Self(self.0)
    }
}

#[test]
fn a_fold_that_grows_is_not_copied_for_each_tuple() {
    type Items = storm_core::Serde<Vec<Item>>;
    let window = Window::tumbling(ms(1_000_000))
        .fold(Items::default(), |all: &mut Items, _: Event| all.push(Item(0)));
    assert_eq!(run(10_000, window, |all| all.len() as u64), [10_000]);
    assert!(COPIES.load(Relaxed) < 50 * 10_000, "{COPIES:?}");
}

#[test]
fn a_large_fold_survives_crashes() {
    let (log, push) = (Log::new(), |all: &mut Vec<Event>, event: Event| all.push(event));
    through_crashes(1, |_| {
        let in_order = |all: Vec<Event>| {
            all.iter().zip(0..).filter(|&(it, at)| *it == event(at)).count() as u64
        };
        job(400, Window::tumbling(ms(1_000)).fold(Vec::new(), push), Measure(in_order, log.clone()))
    });
    assert_eq!(log.distinct(), [400]);
}
