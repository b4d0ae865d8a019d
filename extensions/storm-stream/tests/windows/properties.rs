//! Random windows against the model, through crashes, failed calls and changes of parallelism.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use fastrand::Rng;
use storm_core::prelude::*;
use storm_local::Checkpoints;
use storm_local::testkit::{MemoryStore, Simulator};
use storm_macros::{bolt, topology};
use storm_stream::window::{Merging, WindowsOf};
use storm_stream::{Aggregate, Firing, Window, WindowBolt, WindowSpec, Windowed};
use test_support::{Gather, Log, sorted};

use crate::model::{Bounds, Kind, starts, windows};
use crate::script::{results, start};
use crate::support::{Event, events, ms, replay, time};

/// Keeps all results in state, as text.
#[derive(Clone)]
struct Shown<V>(Log<(Bounds, String)>, PhantomData<V>);

#[bolt]
impl<V: Tuple> Shown<V> {
    fn execute(&mut self, result: Windowed<u64, V>, all: &mut ListState<(), (Bounds, String)>) {
        let Windowed { key, start, end, value } = result;
        all.push(((key, start.millis(), end.millis()), format!("{value:?}")));
    }

    fn finish(&mut self, all: &mut ListState<(), (Bounds, String)>) {
        all.for_each_key(|all| *self.0.lock() = all.iter().cloned().collect());
    }
}

/// Takes the window's place. It is refused if the window has left any pane or timer.
#[derive(Clone)]
struct Heir;

#[bolt]
impl Heir {
    fn execute(&mut self, _: Event) {}
}

fn is_cleaned_up(store: &MemoryStore) -> bool {
    let others = ["events", "shown", "window.(settings)"];
    let checkpoints =
        others.into_iter().fold(Checkpoints::store(store.clone()), Checkpoints::discard);
    let topology = topology! {
        spout events = replay(Vec::<Event>::new());
        bolt window = Heir;
        events => window by shuffle;
    };
    let run = Simulator::new(0).start(Config::default().checkpoints(checkpoints), topology);
    run.unwrap()
        .wait()
        .inspect_err(|error| test_support::assert_mentions(error, &["no longer takes"]))
        .is_ok()
}

fn job<A: Aggregate<Event>, W: WindowsOf<Event>>(
    window: &WindowBolt<u64, Event, A, W>,
    (input, disorder): (&[Event], u64),
    (readers, tasks): (usize, usize),
    shown: &Log<(Bounds, String)>,
) -> Topology {
    topology! {
        spout events(executors = readers, disorder = ms(disorder)) = replay(input.to_vec());
        bolt window(executors = tasks) = window.clone();
        bolt shown = Shown::<W::Value<A::Output>>(shown.clone(), PhantomData);
        events => window by fields(key);
        window => shown by global;
        window.late => _;
    }
}

#[track_caller]
fn check<A: Aggregate<Event>, W: WindowsOf<Event>>(
    seed: u64,
    kind: Kind,
    window: WindowBolt<u64, Event, A, W>,
    expected: impl Fn(Vec<Event>) -> A::Output,
) {
    let mut dice = Rng::with_seed(seed);
    let (disorder, readers) = (dice.u64(..40), dice.usize(1..=3));
    let input = events(seed, 200, dice.u64(1..=4), disorder);
    let (store, shown) = (MemoryStore::new(), Log::new());
    let checkpoints = Checkpoints::store(store.clone()).every(ms(30));
    let config = Config::default().workers(dice.usize(1..=3)).checkpoints(checkpoints);
    let simulator = Simulator::new(seed).fail("window", if dice.bool() { 0.02 } else { 0.0 });
    let topology = |_| job(&window, (&input, disorder), (readers, dice.usize(1..=4)), &shown);
    simulator.run_through_crashes(config, topology).unwrap();

    let model = windows(kind, &input).into_iter();
    let model = model.map(|(bounds, events)| (bounds, format!("{:?}", expected(events))));
    assert_eq!(shown.sorted(), sorted(model.collect()), "seed {seed}, {kind:?}");
    assert!(is_cleaned_up(&store), "seed {seed}, {kind:?}");
}

/// By turns: sessions, sliding windows of any shape, and those wide enough for blocks.
fn merging(seed: u64) -> (Kind, WindowSpec<Merging>) {
    let mut dice = Rng::with_seed(seed);
    let (size, slide) = match seed % 3 {
        0 => {
            let gap = dice.i64(1..20);
            return (Kind::Session { gap }, Window::session(ms(gap as u64)));
        }
        1 => (dice.i64(1..40), dice.i64(3..25)),
        _ => (dice.i64(100..400), dice.i64(2..5)),
    };
    let offset = dice.i64(0..30);
    let window = Window::sliding(ms(size as u64), ms(slide as u64)).offset(ms(offset as u64));
    (Kind::Sliding { size, slide, offset }, window)
}

fn add_id(sum: &mut u64, event: Event) {
    *sum += event.id;
}

fn sum_of_ids(events: Vec<Event>) -> u64 {
    events.iter().map(|event| event.id).sum()
}

/// It has many ties.
fn score(event: &Event) -> u64 {
    event.id % 5
}

#[test]
fn tumbling_windows_match_the_model() {
    for seed in 0..8 {
        let mut dice = Rng::with_seed(seed);
        let (size, offset) = (dice.i64(1..80), dice.i64(0..100));
        let kind = Kind::Sliding { size, slide: size, offset };
        let window = Window::tumbling(ms(size as u64)).offset(ms(offset as u64));
        check(seed, kind, window.clone().fold(0, add_id), sum_of_ids);
        check(seed + 100, kind, window.collect(), |events| events);
    }
}

#[test]
fn sliding_windows_and_sessions_match_the_model() {
    for seed in 0..12 {
        let (kind, window) = merging(seed);
        check(seed, kind, window.clone().fold(0, add_id, |a: u64, b: u64| a + b), sum_of_ids);
        if seed % 3 < 2 {
            check(seed + 100, kind, window.collect(), |events| events);
        }
    }
}

#[test]
fn count_windows_match_the_model() {
    for seed in 0..6 {
        let mut dice = Rng::with_seed(seed);
        let size = dice.usize(1..30);
        let in_order = Window::count(size)
            .fold(Vec::new(), |all: &mut Vec<Event>, event: Event| all.push(event));
        check(seed, Kind::Count { size, slide: size }, in_order, |events| events);

        let slide = dice.usize(1..30);
        check(
            seed,
            Kind::Count { size, slide },
            Window::sliding_count(size, slide).collect(),
            |events| events,
        );
        let (size, slide) = (dice.usize(40..140), dice.usize(1..3));
        check(
            seed,
            Kind::Count { size, slide },
            Window::sliding_count(size, slide).count(),
            |events| events.len() as u64,
        );
    }
}

#[test]
fn every_aggregate_matches_the_model() {
    let best = |mut events: Vec<Event>, count| {
        events.sort_by_key(|event| Reverse(score(event)));
        events.truncate(count);
        events
    };
    // In units of 2⁻²⁰, they need more digits than a float has.
    let units = |event: &Event| i128::from(event.id * 7_919 + 1) << (event.id % 4 * 20);
    let float = |units: i128| units as f64 / f64::from(1 << 20);
    for seed in 20..23 {
        let (kind, w) = merging(seed);
        check(seed, kind, w.clone().count(), |all| all.len() as u64);
        check(seed, kind, w.clone().sum(|it: &Event| it.id), sum_of_ids);
        check(seed, kind, w.clone().sum(move |it: &Event| float(units(it))), |all| {
            float(all.iter().map(units).sum())
        });
        check(seed, kind, w.clone().min(score), |all| all.iter().map(score).min().unwrap());
        check(seed, kind, w.clone().max(score), |all| all.iter().map(score).max().unwrap());
        check(seed, kind, w.clone().min_by_key(score), |all| {
            all.into_iter().min_by_key(score).unwrap()
        });
        check(seed, kind, w.clone().max_by_key(score), |all| best(all, 1)[0]);
        check(seed, kind, w.clone().top(3, score), |all| best(all, 3));
        check(seed, kind, w.reduce(Event::max), |all| all.into_iter().max().unwrap());
    }
}

#[test]
fn a_stop_fires_nothing_and_leaves_its_windows_to_the_next_run() {
    let (input, (kind, window)) = (events(1, 200, 3, 10), merging(2));
    let (window, store, shown) = (window.count(), MemoryStore::new(), Log::new());
    let start = |tasks| {
        let config = Config::default().checkpoints(Checkpoints::store(store.clone()));
        Simulator::new(1).start(config, job(&window, (&input, 10), (1, tasks), &shown)).unwrap()
    };
    let first = start(2);
    first.advance(ms(120));
    assert!(first.kill(ms(5_000)).unwrap().drained);
    let model =
        windows(kind, &input).into_iter().map(|(bounds, all)| (bounds, all.len().to_string()));
    let model = sorted(model.collect());
    assert!(!shown.is_empty() && shown.all().iter().all(|result| model.contains(result)));
    assert!(!is_cleaned_up(&store));
    start(3).wait().unwrap();
    assert_eq!(shown.sorted(), model);
}

#[test]
fn results_are_not_late_for_a_window_that_follows() {
    for seed in 0..6 {
        let (input, (kind, window)) = (events(seed, 200, 3, 10), merging(seed));
        let (totals, late) = (Gather::new(), Gather::new());
        crate::support::through_crashes(seed, |tasks| {
            topology! {
                spout events(disorder = ms(10)) = replay(input.clone());
                bolt first(executors = tasks) = window.clone().count();
                bolt second = Window::tumbling(ms(2)).sum(|it: &Windowed<u64, u64>| it.value);
                bolt totals = totals.clone();
                bolt late = late.clone();
                events => first by fields(key);
                first => second by global;
                second => totals by global;
                second.late => late by global;
                first.late => _;
            }
        });
        let mut model = BTreeMap::new();
        for ((_, _, end), events) in windows(kind, &input) {
            *model.entry((end - 1).div_euclid(2) * 2).or_default() += events.len() as u64;
        }
        let totals = totals.result.all().into_iter().map(|it| (it.start.millis(), it.value));
        assert_eq!((sorted(totals.collect()), late.calls.len()), (Vec::from_iter(model), 0));
    }
}

/// The model keeps each window by itself, where the bolt shares panes and blocks.
#[test]
fn sliding_windows_take_late_events_as_separate_windows_would() {
    for seed in 0..12 {
        let mut dice = Rng::with_seed(seed);
        let (size, slide, lateness) = (dice.i64(4..300), dice.i64(1..5), dice.i64(0..3) * 15);
        let window = Window::sliding(ms(size as u64), ms(slide as u64));
        let mut bolt = start(window.allow_lateness(ms(lateness as u64)).count());
        let (mut counts, mut watermark) = (BTreeMap::<i64, u64>::new(), -1_000);
        for event in events(seed, 100, 1, size as u64 + 60) {
            let (at, mut expected) = (event.at.millis(), Vec::new());
            let lasts = starts(at, size, slide, 0).map(|start| start + size - 1);
            let lasts: Vec<_> = lasts.filter(|last| last + lateness > watermark).collect();
            for &last in &lasts {
                let count = counts.entry(last).or_default();
                *count += 1;
                expected.extend((last <= watermark).then_some((last, Firing::Late(*count))));
            }
            bolt.feed(event);
            if at > watermark && dice.bool() {
                let closed = counts.range(watermark + 1..=at);
                expected.extend(closed.map(|(&last, &count)| (last, Firing::OnTime(count))));
                watermark = at;
                bolt.watermark(time(at));
            }
            let got = results(&mut bolt).into_iter().map(|it| (it.event_time().millis(), it.value));
            assert_eq!(Vec::from_iter(got), expected, "seed {seed}");
            assert_eq!(bolt.emitted::<Event>("late").len(), usize::from(lasts.is_empty()));
        }
    }
}
