//! A plain writer in a stateful topology: at least once, with retries in place.

use storm_local::testkit::MemoryStore;
use storm_local::{Batched, Checkpoints, DeadLetter, RetryPolicy, Sink};
use test_support::{Counting, assert_mentions};

use super::database::Database;
use crate::support::*;

fn config(store: &MemoryStore) -> Config {
    Config::default().checkpoints(Checkpoints::store(store.connect()).every(ms(100)))
}

fn into(rows: &Database<u64>, letters: &Log<DeadLetter<u64>>) -> Topology {
    topology! {
        spout numbers = Counting::below(1_000).paced(10, ms(10));
        bolt store(retries = RetryPolicy::default().max_tries(4)) =
            Sink::new(rows.clone()).batch(32, FOREVER);
        bolt letters = letters.clone();
        numbers => store by shuffle;
        store.dead_letters => letters by shuffle;
    }
}

#[test]
fn crashes_and_kills_in_an_outage_lose_nothing() {
    for seed in 0..40 {
        let (store, rows, letters) = (MemoryStore::new(), Database::new(seed), Log::new());
        let mut random = fastrand::Rng::with_seed(seed);
        let start = || Simulator::new(seed).start(config(&store), into(&rows, &letters)).unwrap();
        for _ in 0..4 {
            let sim = start();
            sim.advance(ms(random.u64(..300)));
            rows.lock().is_down = true;
            sim.advance(ms(random.u64(..300)));
            if random.bool() {
                sim.kill(ms(100)).unwrap();
            }
            rows.lock().is_down = false;
        }
        start().wait().unwrap();
        let mut written = sorted(rows.rows());
        written.dedup();
        assert_eq!((written, letters.len()), (Vec::from_iter(0..1_000), 0), "seed {seed}");
    }
}

#[test]
fn a_refused_tuple_has_its_tries_and_is_then_a_letter() {
    for seed in 0..10 {
        let (rows, letters) = (Database::new(seed), Log::new());
        rows.lock().unencodable = |row| row == 300;
        rows.lock().refuses = |row, random| match row {
            100 => Some(Fault::new("for now")),
            200 => Some(Fault::permanent("for good")),
            400 if random.u8(..10) > 0 => Some(Fault::transient("it is busy")),
            _ => None,
        };
        simulate(config(&MemoryStore::new()), into(&rows, &letters)).wait().unwrap();
        let found = sorted(letters.all().iter().map(|it| (it.tuple, it.tries)).collect());
        assert_eq!(found, [(100, 4), (200, 1), (300, 1)], "seed {seed}");
        let others = (0..1_000).filter(|row| ![100, 200, 300].contains(row));
        assert_eq!(sorted(rows.rows()), Vec::from_iter(others));
    }
}

#[test]
fn batched_writes_at_each_checkpoint_and_an_unwired_letter_ends_the_run() {
    let rows = Log::new();
    let written = rows.clone();
    let sink = Batched::new(1_000, FOREVER, move |batch: &[u64]| {
        if batch.contains(&5) {
            return Err(Fault::permanent("five is bad"));
        }
        batch.iter().for_each(|&row| written.push(row));
        Ok(())
    });
    let topology = topology! {
        spout numbers = Counting::below(10).paced(1, secs(1));
        bolt store = sink;
        numbers => store by shuffle;
    };
    let sim = simulate(config(&MemoryStore::new()), topology);
    sim.advance(ms(2_500));
    assert_eq!(rows.all(), [0, 1, 2]);
    assert_mentions(sim.wait().unwrap_err(), &["`store`", "five is bad", "dead_letters"]);
}
