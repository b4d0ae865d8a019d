//! Open windows carry on in a build whose accumulator has another type.

use storm_core::prelude::*;
use storm_local::Checkpoints;
use storm_local::testkit::{MemoryStore, Simulator};
use storm_macros::{topology, tuple};
use storm_stream::{Window, Windowed};
use test_support::Gather;

use crate::script::event;
use crate::support::{Event, ms, replay};

#[tuple]
#[derive(Default)]
struct Before {
    times: Vec<i64>,
    note: String,
}

#[tuple]
#[derive(Default, PartialEq)]
struct After {
    since_upgrade: u64,
    times: Vec<i64>,
}

/// Runs the first so many events into one window, which closes if that is all of them.
fn run<V: Tuple + Default>(
    store: &MemoryStore,
    (events, all): (i64, i64),
    add: fn(&mut V, Event),
) -> Vec<V> {
    let results = Gather::<Windowed<(), V>>::default();
    let topology = topology! {
        spout events(disorder = ms(0), open_ended = events < all) = replay((0..events).map(event));
        bolt window = Window::tumbling(ms(1_000)).fold(V::default(), add);
        bolt results = results.clone();
        events => window by global;
        window => results by global;
        window.late => _;
    };
    let config = Config::default().checkpoints(Checkpoints::store(store.clone()));
    Simulator::new(1).start(config, topology).unwrap().wait().unwrap();
    results.calls.all().into_iter().map(|result| result.value).collect()
}

/// A large accumulator is kept in another way than a small one.
#[test]
fn an_accumulator_of_any_size_gains_and_drops_fields() {
    for before in [3, 400] {
        let (store, all) = (MemoryStore::new(), before + 5);
        let add = |acc: &mut Before, event: Event| acc.times.push(event.at.millis());
        assert!(run(&store, (before, all), add).is_empty());
        let add = |acc: &mut After, event: Event| {
            acc.times.push(event.at.millis());
            acc.since_upgrade += 1;
        };
        let expected = After { since_upgrade: 5, times: (0..all).collect() };
        assert_eq!(run(&store, (all, all), add), [expected]);
    }
}
