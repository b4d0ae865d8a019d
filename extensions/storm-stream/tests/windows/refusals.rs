//! What is refused before any tuple flows.

use std::time::Duration;

use storm_core::prelude::*;
use storm_local::Checkpoints;
use storm_local::testkit::{MemoryStore, Simulation, Simulator};
use storm_macros::topology;
use storm_stream::Window;
use storm_stream::window::WindowsOf;
use storm_stream::{Aggregate, WindowBolt};
use test_support::assert_mentions;

use crate::support::{Event, events, ms, replay};

fn run<A: Aggregate<Event>, W: WindowsOf<Event>>(
    store: &MemoryStore,
    window: WindowBolt<u64, Event, A, W>,
) -> Result<(), String> {
    start(store, window)?.wait().map(drop).map_err(|error| error.to_string())
}

fn start<A: Aggregate<Event>, W: WindowsOf<Event>>(
    store: &MemoryStore,
    window: WindowBolt<u64, Event, A, W>,
) -> Result<Simulation, String> {
    let topology = topology! {
        spout events(disorder = ms(0)) = replay(events(1, 20, 2, 0));
        bolt spend = window;
        events => spend by fields(key);
        spend => _;
        spend.late => _;
    };
    let config = Config::default().checkpoints(Checkpoints::store(store.clone()));
    Simulator::new(1).start(config, topology).map_err(|error| error.to_string())
}

#[test]
fn a_window_that_makes_no_sense_is_named_with_its_remedy() {
    let store = &MemoryStore::new();
    let cases = [
        (run(store, Window::tumbling(ms(0)).count()), "size is zero"),
        (run(store, Window::tumbling(Duration::MAX).count()), "size is millions of years"),
        (run(store, Window::tumbling(Duration::from_micros(1_500)).count()), "whole milliseconds"),
        (run(store, Window::sliding(ms(10), ms(0)).count()), "slide is zero"),
        (run(store, Window::sliding(ms(100_001), ms(1)).count()), "over 100000 times its slide"),
        (run(store, Window::session(ms(0)).count()), "gap is zero"),
        (run(store, Window::session(ms(5)).offset(ms(1)).count()), "means nothing for a session"),
        (run(store, Window::daily("Europe/Olso").count()), "`Europe/Olso` is unknown"),
        (run(store, Window::sliding_count(0, 1).count()), "count is 0"),
    ];
    for (result, problem) in cases {
        assert_mentions(result.unwrap_err(), &["`spend`", problem]);
    }
}

#[test]
fn a_window_needs_watermarks_and_a_place_for_late_tuples() {
    let topology = topology! {
        spout events = replay(events(1, 20, 2, 0));
        bolt spend = Window::tumbling(ms(10)).count();
        events => spend by fields(key);
        spend => _;
    };
    let error = Simulator::new(1).start(Config::default(), topology).err().unwrap();
    assert_mentions(error, &["`spend`", "`disorder`", "late"]);
}

#[test]
fn a_restart_with_other_windows_is_refused_even_if_none_is_open() {
    let (store, window) = (&MemoryStore::new(), || Window::tumbling(ms(10)));
    run(store, window().count()).unwrap();
    let others = [
        (run(store, Window::tumbling(ms(60)).count()), "windows of 60 ms"),
        (run(store, window().offset(ms(3)).count()), "offset by 3 ms"),
        (run(store, window().allow_lateness(ms(5)).count()), "5 ms of lateness"),
        (run(store, Window::sliding(ms(10), ms(5)).count()), "10 ms each 5"),
        (run(store, Window::session(ms(10)).count()), "a gap of 10 ms"),
        (run(store, Window::daily("Asia/Tokyo").count()), "days in Asia/Tokyo"),
    ];
    for (result, now) in others {
        assert_mentions(
            result.unwrap_err(),
            &["saved for windows of 10 ms,", now, "discard(\"spend\")"],
        );
    }
    run(store, window().early_every(ms(100)).count()).unwrap();
}

#[test]
fn another_accumulator_is_refused_by_its_cause_and_may_be_discarded_only_whole() {
    let (store, window) = (&MemoryStore::new(), || Window::tumbling(ms(10)));
    let first = start(store, window().fold(0_u32, |count, _| *count += 1)).unwrap();
    first.advance(ms(5));
    first.kill(ms(1_000)).unwrap();
    let error = run(store, window().fold(0_u16, |count, _| *count += 1)).unwrap_err();
    assert_mentions(&error, &["was u32 and is u16", "discard(\"spend\")"]);
    assert!(!error.contains("awaits_early_result"), "{error}");
}
