//! What goes by the clock or by arrival: whole windows, and early results.

use storm_core::prelude::*;
use storm_local::testkit::{BoltHarness, Simulator};
use storm_macros::topology;
use storm_stream::{Window, Windowed};
use test_support::Gather;

use crate::script::play;
use crate::support::{events, ms, replay, through_crashes};

/// The clock's own times depend on the simulator, so this leaves out each window's bounds.
fn unbounded(output: &str) -> String {
    Vec::from_iter(output.split(' ').map(|result| result.split_once(')').unwrap().1)).join(" ")
}

#[test]
fn windows_by_the_clock_close_on_time_and_at_the_end_of_the_input() {
    let tumbling = Window::tumbling(ms(1_000)).by_clock().collect();
    let output = play(tumbling, "+100 7 W50 +500 3 +390 +20 5");
    assert_eq!(unbounded(&output), "{3,7}@+20 {5}@end");

    let sliding = Window::sliding(ms(2_000), ms(1_000)).by_clock().collect();
    assert_eq!(unbounded(&play(sliding, "+100 1 +1000 2")), "{1}@+1000 {1,2}@end {2}@end");

    let session = Window::session(ms(100)).by_clock().collect();
    assert_eq!(unbounded(&play(session, "1 +90 2 +95 +10 3")), "{1,2}@+10 {3}@end");
}

#[test]
fn early_results_come_once_a_period_while_there_is_news() {
    let window = Window::tumbling(ms(10)).early_every(ms(100)).collect();
    assert_eq!(
        play(window, "1 2 +101 +500 3 12 +102 4 W9 +103"),
        "[0,10){1,2}early@+101 [0,10){1,2,3}early@+102 [10,20){12}early@+102 [0,10){1,2,3,4}@W9 \
         [10,20){12}early@+103 [10,20){12}@end"
    );
    let session = Window::session(ms(10)).early_every(ms(100)).collect();
    assert_eq!(play(session, "5 +60 1 +41 +70 W15"), "[1,15){1,5}early@+41 [1,15){1,5}@W15");

    let by_clock = Window::tumbling(ms(1_000)).by_clock().early_every(ms(500)).collect();
    assert_eq!(unbounded(&play(by_clock, "1 +500 2 +490 +20")), "{1}early@+500 {1,2}@+20");
}

#[test]
fn tuples_with_no_time_are_counted_as_they_arrive() {
    let window = Window::sliding_count(20, 15).collect();
    let mut bolt = BoltHarness::of(window).keyed_input("numbers", |_: &u64| ()).start();
    let values = |bolt: &mut BoltHarness| {
        Vec::from_iter(bolt.emitted::<Windowed<(), Vec<u64>>>("out").into_iter().map(|it| it.value))
    };
    (0..32_u64).rev().for_each(|number| _ = bolt.feed(number));
    assert_eq!(values(&mut bolt), [17..32, 2..22].map(|range| Vec::from_iter(range.rev())));
    bolt.finish().unwrap();
    assert_eq!(values(&mut bolt), [Vec::from_iter((0..7).rev())]);
}

#[test]
fn timed_tuples_are_counted_as_they_arrive_if_no_watermarks_come() {
    let (input, results) = (events(1, 10, 1, 30), Gather::new());
    let topology = topology! {
        spout events = replay(input.clone());
        bolt window = Window::count(4).fold(Vec::new(), |ids: &mut Vec<u64>, it: crate::support::Event| ids.push(it.id));
        bolt results = results.clone();
        events => window by global;
        window => results by global;
        window.late => _;
    };
    Simulator::new(1).start(Config::default(), topology).unwrap().wait().unwrap();
    let ids = Vec::from_iter(results.result.all().into_iter().map(|it| it.value));
    assert_eq!(ids, [0..4, 4..8, 8..10].map(Vec::from_iter));
}

#[test]
fn each_tuple_is_in_as_many_windows_by_the_clock_through_crashes() {
    for seed in 0..9 {
        let (window, each) = match seed % 3 {
            0 => (Window::sliding(ms(25), ms(25)), 1),
            1 => (Window::sliding(ms(60), ms(20)), 3),
            _ => (Window::session(ms(12)), 1),
        };
        let results = Gather::new();
        through_crashes(seed, |tasks| {
            topology! {
                spout numbers = replay((0..200_u64).map(|number| (number % 7, number)));
                bolt window(executors = tasks) = window.clone().by_clock().collect();
                bolt results = results.clone();
                numbers => window by fields(0);
                window => results by global;
                window.late => _;
            }
        });
        let numbers =
            results.result.all().into_iter().flat_map(|it| it.value).map(|(_, number)| number);
        let expected = (0..200).flat_map(|number| vec![number; each]);
        assert_eq!(
            test_support::sorted(numbers.collect()),
            Vec::from_iter(expected),
            "seed {seed}"
        );
    }
}
