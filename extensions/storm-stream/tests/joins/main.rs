//! Joins, co-groups and deduplication. Numbered cases are those that were run on Flink 2.3.

mod chain;
mod dedup;
mod interval;
mod random;
mod restarts;
#[path = "../support/mod.rs"]
mod support;
mod table;
mod window;

use storm_core::prelude::*;
use storm_core::{Topology, Tuple};
use storm_local::testkit::{BoltHarness, Simulator};
use storm_macros::{topology, tuple};
use storm_stream::{Dedup, Enriched, Join, Joined, Offset, Side, Window, Windowed};
use support::{Event, events, ms, replay, time};
use test_support::{Gather, assert_mentions, sorted};

#[tuple]
#[derive(PartialEq)]
struct L(#[time] Timestamp);

#[tuple]
#[derive(PartialEq)]
struct R(#[time] Timestamp);

fn offset(millis: i64) -> Offset {
    let length = ms(millis.unsigned_abs());
    if millis < 0 { Offset::before(length) } else { Offset::after(length) }
}

fn event(key: u64, millis: i64, id: u64) -> Event {
    Event { key, at: time(millis), id }
}

/// A harness for a join of `L` and `R` that has one key.
macro_rules! harness {
    ($join:expr) => {
        BoltHarness::of($join).keyed_input("l", |_: &L| ()).keyed_input("r", |_: &R| ()).start()
    };
}

use harness;

/// Follows a script such as `L10 R8 W9`: tuples of either side, and watermarks.
fn play(harness: &mut BoltHarness, script: &str) {
    for (what, at) in script.split(' ').map(|word| word.split_at(1)) {
        let at = time(at.parse().unwrap());
        match what {
            "L" => _ = harness.feed(L(at)),
            "R" => _ = harness.feed(R(at)),
            _ => harness.watermark(at),
        }
    }
}

/// The new results, each as `left,right@time`.
fn results<A: Tuple + Into<Option<L>>, B: Tuple + Into<Option<R>>>(
    harness: &mut BoltHarness,
) -> String {
    let show = |at: Option<Timestamp>| at.map_or("-".into(), |at| at.millis().to_string());
    let results = harness.emitted::<Joined<(), A, B>>("out").into_iter().map(|it| {
        let (left, right) = (it.left.into().map(|it| it.0), it.right.into().map(|it| it.0));
        format!("{},{}@{}", show(left), show(right), it.at.millis())
    });
    Vec::from_iter(results).join(" ")
}

fn late(harness: &mut BoltHarness) -> Vec<Side<L, R>> {
    harness.emitted("late")
}

fn error_of(config: Config, topology: Topology) -> String {
    match Simulator::new(0).start(config, topology) {
        Ok(simulation) => simulation.wait().unwrap_err().to_string(),
        Err(error) => error.to_string(),
    }
}
