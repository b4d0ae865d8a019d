//! The forms that a user writes, with nothing but the edges to say what the types are.

use std::any::type_name;
use std::marker::PhantomData;

use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_core::{Serde, TopologyBuilder};
use storm_grouping::{Fields, Global, field};
use storm_local::testkit::Simulator;
use storm_macros::{bolt, topology, tuple};
use storm_stream::{Window, Windowed};
use test_support::Gather;

use crate::support::{ms, replay, time};

#[tuple]
struct Payment {
    card: String,
    shop: CompactString,
    cents: u64,
    #[time]
    at: Timestamp,
}

fn payments() -> Vec<Payment> {
    let payment = |(card, cents, at): (&str, _, _)| Payment {
        card: card.into(),
        shop: "s".into(),
        cents,
        at: time(at),
    };
    [("a", 1, 0), ("a", 2, 9), ("b", 4, 9), ("a", 8, 25)].map(payment).into()
}

fn run(topology: Topology) {
    Simulator::new(1).start(Config::default(), topology).unwrap().wait().unwrap();
}

#[derive(Clone)]
struct Alert;

#[bolt]
impl Alert {
    fn execute(&mut self, spend: Windowed<String, u64>, out: &mut Out<(String, i64, i64, u64)>) {
        out.emit((spend.key, spend.start.millis(), spend.end.millis(), spend.value));
    }
}

#[test]
fn a_fold_gives_a_result_for_each_key_and_window() {
    let alerts = Gather::new();
    run(topology! {
        spout payments(disorder = ms(0)) = replay(payments());
        bolt spend(executors = 2) = Window::tumbling(ms(10)).fold(0, |sum: &mut u64, p: Payment| *sum += p.cents);
        bolt alert = Alert;
        bolt alerts = alerts.clone();
        payments => spend by fields(card);
        spend => alert by shuffle;
        spend.late => _;
        alert => alerts by global;
    });
    let expected = [("a", 0, 10, 3), ("a", 20, 30, 8), ("b", 0, 10, 4)];
    assert_eq!(
        alerts.result.sorted(),
        expected.map(|(key, start, end, sum)| (key.to_owned(), start, end, sum))
    );
}

/// Takes any tuple, as a sink does, and tells its type.
#[derive(Clone)]
struct TypeOf<T>(PhantomData<T>);

#[bolt]
impl<T: Tuple> TypeOf<T> {
    fn execute(&mut self, _: T, out: &mut Out<String>) {
        out.emit(type_name::<T>().to_owned());
    }
}

#[test]
fn the_type_of_the_key_comes_from_the_edge() {
    let (types, window) = (Gather::new(), || Window::tumbling(ms(100)));
    run(topology! {
        spout payments(disorder = ms(0)) = replay(payments().into_iter().take(1).collect::<Vec<_>>());
        bolt one = window().count();
        bolt several = window().count();
        bolt none = window().count();
        bolt of_one = TypeOf(PhantomData);
        bolt of_several = TypeOf(PhantomData);
        bolt of_none = TypeOf(PhantomData);
        bolt types = types.clone();
        one => of_one by fields(key);
        several => of_several by shuffle;
        none => of_none by shuffle;
        payments => one by fields(card);
        payments => several by fields(shop, card, cents);
        payments => none by global;
        one.late => _;
        several.late => _;
        none.late => _;
        of_one => types by global;
        of_several => types by global;
        of_none => types by global;
    });
    let expected = [
        type_name::<Windowed<(), u64>>(),
        type_name::<Windowed<(CompactString, String, u64), u64>>(),
        type_name::<Windowed<String, u64>>(),
    ];
    assert_eq!(types.result.sorted(), expected);
}

#[test]
fn a_merge_may_have_any_of_three_forms_and_an_accumulator_any_serde_type() {
    let (window, sums, ranges) = (|| Window::session(ms(20)), Gather::new(), Gather::new());
    let add = |sum: &mut u64, p: Payment| *sum += p.cents;
    let mut input = payments();
    // The last of these joins two sessions.
    (input[1].at, input[2].at) = (time(40), time(40));
    input[3].at = time(20);
    run(topology! {
        spout payments(disorder = ms(50)) = replay(input);
        bolt in_place = window().fold(0, add, |a: &mut u64, b: u64| *a += b);
        bolt borrowing = window().fold(0, add, |a: &mut u64, b: &u64| *a += b);
        bolt by_value = window().fold(0, add, |a: u64, b: u64| a + b);
        bolt range = Window::count(4).fold(Serde(0..0), |range: &mut Serde<std::ops::Range<u64>>, p: Payment| range.end += p.cents);
        bolt sums = sums.clone();
        bolt ranges = ranges.clone();
        payments => in_place by global;
        payments => borrowing by global;
        payments => by_value by global;
        payments => range by global;
        in_place => sums by global;
        borrowing => sums by global;
        by_value => sums by global;
        range => ranges by global;
        in_place.late => _;
        borrowing.late => _;
        by_value.late => _;
        range.late => _;
    });
    assert_eq!(
        sums.result.all(),
        vec![Windowed { key: (), start: time(0), end: time(60), value: 15 }; 3]
    );
    assert_eq!(ranges.result.all()[0].value, Serde(0..15));
}

#[test]
fn the_builder_takes_the_same_bolts() {
    let (mut builder, results) = (TopologyBuilder::new(), Gather::new());
    let payments =
        builder.spout("payments", Options::default().disorder(ms(0)), replay(payments()));
    let largest = Window::tumbling(ms(100)).max(|p: &Payment| p.cents);
    let largest = builder.bolt("largest", Options::default(), largest);
    let record = builder.bolt("results", Options::default(), results.clone());
    builder.connect(
        payments.output().to(&largest),
        Fields::new(field("shop", |p: &Payment| &p.shop[..])),
    );
    builder.connect(largest.output().to(&record), Global);
    builder.discard(largest.stream(|streams| &streams.late));
    run(builder.build());
    assert_eq!(
        results.result.all(),
        [Windowed { key: "s".to_owned(), start: time(0), end: time(100), value: 8 }]
    );
}
