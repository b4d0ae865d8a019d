//! Stops, restarts, and what checkpoints hold.

use storm_local::Checkpoints;
use storm_local::testkit::{MemoryStore, Simulation};

use super::*;

type Outer = Gather<Joined<u64, Event, Option<Event>>>;

fn stored(store: &MemoryStore) -> Config {
    Config::default().checkpoints(Checkpoints::store(store.clone()).every(ms(100)))
}

fn start(store: &MemoryStore, topology: Topology) -> Simulation {
    Simulator::new(0).start(stored(store), topology).unwrap()
}

fn joining(
    most: i64,
    [lefts, rights]: [&[i64]; 2],
    all: &Outer,
    late: &Gather<Side<Event, Event>>,
) -> Topology {
    let spout = |times: &[i64]| replay(times.iter().map(|&at| event(0, at, 0)));
    topology! {
        spout lefts(disorder = ms(0)) = spout(lefts);
        spout rights(disorder = ms(0)) = spout(rights);
        bolt pairs = Join::left().interval(Offset::ZERO..=offset(most));
        bolt all = all.clone();
        bolt late = late.clone();
        lefts => pairs.left by fields(key);
        rights => pairs.right by fields(key);
        pairs => all by global;
        pairs.late => late by global;
    }
}

#[test]
fn a_stop_fires_nothing() {
    let (store, all, late) = (MemoryStore::new(), Outer::new(), Gather::new());
    let lefts = Vec::from_iter(0..400);
    let first = start(&store, joining(1_000, [&lefts, &[]], &all, &late));
    first.advance(ms(200));
    first.kill(ms(5_000)).unwrap();
    assert!(first.metrics()["pairs"].tasks[0].total.executed > 0 && all.calls.is_empty());
    start(&store, joining(1_000, [&lefts, &[]], &all, &late)).wait().unwrap();
    assert_eq!(sorted(all.calls.all().iter().map(|it| it.at.millis()).collect()), lefts);
}

#[test]
fn other_bounds_are_refused() {
    let (store, all, late) = (MemoryStore::new(), Outer::new(), Gather::new());
    start(&store, joining(5, [&[1], &[2]], &all, &late)).wait().unwrap();
    let error = error_of(stored(&store), joining(9, [&[1], &[2]], &all, &late));
    assert_mentions(error, &["a left join from 0 ms to 5 ms", "to 9 ms", "discard(\"pairs\")"]);
}

#[test]
fn after_the_end_of_the_input_the_partners_of_what_was_let_go_are_late() {
    let (store, all, late) = (MemoryStore::new(), Outer::new(), Gather::new());
    start(&store, joining(50, [&[1, 20], &[]], &all, &late)).wait().unwrap();
    start(&store, joining(50, [&[1, 20, 71], &[70, 72]], &all, &late)).wait().unwrap();
    assert_eq!(late.calls.all(), [Side::Right(event(0, 70, 0))]);
    let times = |it: &Joined<u64, Event, Option<Event>>| {
        (it.left.at.millis(), it.right.map(|it| it.at.millis()))
    };
    assert_eq!(
        Vec::from_iter(all.calls.all().iter().map(times)),
        [(1, None), (20, None), (71, Some(72))]
    );
}

/// Emits one event, promises this watermark, and never ends.
#[derive(Clone)]
struct Promise(i64);

#[storm_macros::spout]
impl Promise {
    fn next_tuple(
        &mut self,
        has_run: &mut Position<bool>,
        out: &mut SpoutOut<Event>,
        ctx: &Context,
    ) -> Next {
        if !std::mem::replace(&mut **has_run, true) {
            out.emit(event(0, 3, 0));
            ctx.advance_watermark(time(self.0));
        }
        Next::Sleep(ms(1_000))
    }
}

#[test]
fn a_window_join_saves_nothing_once_the_watermark_has_passed() {
    for (watermark, is_clean) in [(8, false), (9, true)] {
        let store = MemoryStore::new();
        let topology = topology! {
            spout lefts(disorder = ms(0)) = Promise(watermark);
            spout rights(disorder = ms(0)) = Promise(watermark);
            bolt pairs = Join::full().window(Window::tumbling(ms(10)));
            lefts => pairs.left by fields(key);
            rights => pairs.right by fields(key);
            pairs => _;
            pairs.late => _;
        };
        let first = start(&store, topology);
        first.advance(ms(500));
        first.kill(ms(5_000)).unwrap();

        // State that is left is refused by a bolt that does not take it.
        let others = ["lefts", "rights", "pairs.(settings)"].into_iter();
        let checkpoints = others.fold(Checkpoints::store(store), Checkpoints::discard);
        let topology = topology! {
            spout events = replay(Vec::<Event>::new());
            bolt pairs = Gather::new();
            events => pairs by global;
        };
        let next = Simulator::new(0).start(Config::default().checkpoints(checkpoints), topology);
        let outcome =
            next.unwrap().wait().inspect_err(|it| assert_mentions(it, &["no longer takes"]));
        assert_eq!(outcome.is_ok(), is_clean, "at {watermark}");
    }
}

/// The bytes that a join's checkpoints write while one key gathers so many tuples.
macro_rules! written {
    ($count:expr, $join:expr $(, $late:ident)?) => {{
        let store = MemoryStore::new();
        let topology = topology! {
            spout lefts(disorder = ms(1_000_000)) = replay((0..$count).map(|at| event(0, -at, 0)));
            spout rights(disorder = ms(0)) = replay([event(1, 0, 0)]);
            bolt pairs = $join;
            lefts => pairs.left by fields(key);
            rights => pairs.right by fields(key);
            pairs => _;
            $(pairs.$late => _;)?
        };
        let (simulation, mut files) = (start(&store, topology), std::collections::BTreeMap::new());
        while simulation.step(10) {
            files.extend(store.files().into_iter().map(|(name, bytes)| (name, bytes.len())));
        }
        simulation.wait().unwrap();
        files.values().sum::<usize>()
    }};
}

#[test]
fn checkpoints_of_a_hot_key_grow_with_its_tuples_and_no_faster() {
    let [few, many] = [1_000_i64, 8_000].map(|count| {
        [
            written!(count, Join::left().interval(offset(0)..=offset(5)), late),
            written!(count, Join::left().window(Window::session(ms(5))), late),
            written!(count, Join::inner().unbounded()),
        ]
    });
    assert!(few.iter().zip(many).all(|(few, many)| many < few * 16), "{few:?}, {many:?}");
}
