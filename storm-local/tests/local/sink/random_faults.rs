//! Whatever the destination does, each tuple is written once and in order, or is one dead letter.

use fastrand::Rng;
use storm_local::{DeadLetter, Reliable, Sink, WriteError};

use super::store::{Store, UNENCODABLE, down, refused};
use crate::support::*;

const ROWS: u64 = 150;

fn config() -> Config {
    Config::default().message_timeout(secs(2)).give_up_after(Duration::MAX)
}

/// Has outages that outlast the message timeout, and every other kind of failure by chance.
fn unreliable_store(mut dice: Rng, bad: Vec<u64>) -> Store {
    let mut down_until = Duration::ZERO;
    Store::new(ms(dice.u64(0..3) * dice.u64(0..100)), move |rows, time| {
        if time >= down_until && dice.u8(0..60) == 0 {
            down_until = time + secs(dice.u64(0..8));
        }
        down(time < down_until)?;
        match dice.u8(0..8) {
            0 => Err(WriteError::TooSlow(Fault::new("no answer"))),
            // The connection breaks part of the way through a pipeline.
            1 | 2 => {
                let breaks_at = dice.usize(0..=rows.len());
                let fault = |at| match at < breaks_at {
                    true => bad.contains(&rows[at]).then(|| (at, Fault::permanent("a bad row"))),
                    false => Some((at, Fault::transient("a broken pipe"))),
                };
                Err(WriteError::Partial((0..rows.len()).filter_map(fault).collect()))
            }
            _ => refused(rows.iter().any(|row| bad.contains(row))),
        }
    })
}

#[test]
fn each_tuple_is_written_once_in_order_or_is_one_dead_letter() {
    let mut cut_runs = 0;
    for seed in 0..60 {
        let mut dice = Rng::with_seed(seed);
        let (bad, good): (Vec<_>, Vec<_>) = (0..ROWS).partition(|_| dice.u8(0..50) == 0);
        let store = unreliable_store(dice.fork(), bad.clone());
        let sink = Sink::new(store.clone())
            .batch(1 << dice.u8(0..9), ms(dice.u64(0..300)))
            .max_bytes(dice.usize(1..2_000));
        let (other_branch, letters) = (Log::<u64>::new(), Log::<DeadLetter<u64>>::new());
        let topology = topology! {
            spout rows = Reliable::iter(0..ROWS);
            bolt store = sink;
            bolt other = other_branch.clone();
            bolt letters = letters.clone();
            rows => store by shuffle;
            rows => other by shuffle;
            rows.dead_letters => letters by shuffle;
        };
        let sim = Simulator::new(seed).start(config(), topology).unwrap();
        sim.advance(ms(dice.u64(0..2_000)));
        _ = sim.rebalance("store", 1);
        let outcome = if seed % 5 == 0 { sim.kill(ms(dice.u64(0..100))) } else { sim.wait() };

        let written = store.rows();
        assert!(!matches!(outcome, Err(RunError::Stuck(_))), "seed {seed}: {outcome:?}");
        if seed % 5 == 0 {
            cut_runs += usize::from(written != good);
            assert!(good.starts_with(&written), "seed {seed}");
            let acked = sim.metrics()["store"].total.acked;
            assert_eq!(acked, written.len() as u64, "seed {seed}");
            continue;
        }
        assert_eq!(outcome.unwrap().failed, bad.len() as u64, "seed {seed}");
        assert_eq!(written, good, "seed {seed}");
        assert_eq!(other_branch.all(), Vec::from_iter(0..ROWS), "seed {seed}");
        let dead = letters.all().into_iter().map(|letter| letter.tuple);
        assert_eq!(sorted(dead.collect()), bad, "seed {seed}");
    }
    assert!(cut_runs > 0, "the seeds exercised too little");
}

/// Tuples that share a tree, or have several, are cut into batches anywhere.
#[test]
fn a_tree_is_acked_only_when_all_of_its_tuples_are_written() {
    const PER_TREE: u64 = 8;
    for seed in 0..40 {
        let mut dice = Rng::with_seed(seed);
        let copies = Vec::from_iter((0..60).map(|_| dice.u64(1..=PER_TREE)));
        let rows_of = move |tree: u64| (0..copies[tree as usize]).map(move |n| tree * PER_TREE + n);
        let bad = Vec::from_iter((0..60).flat_map(&rows_of).filter(|_| dice.u8(0..50) == 0));
        let (store, trees) = (unreliable_store(dice.fork(), bad.clone()), Numbers::new(0..60));
        let (rows, spoilt) = (rows_of.clone(), dice.u64(0..60));
        let even = auto(move |tree, out| rows(tree).step_by(2).for_each(|row| out.emit(row)));
        let rows = rows_of.clone();
        let odd = auto(move |tree, out| {
            rows(tree).skip(1).step_by(2).for_each(|row| out.emit(row));
            (tree == spoilt).then(|| out.emit(UNENCODABLE));
        });
        let sink = Sink::new(store.clone()).batch(dice.usize(1..40), ms(dice.u64(0..300)));
        let topology = topology! {
            spout trees = trees.clone();
            bolt even(tasks = 2) = even;
            bolt odd = odd;
            bolt store(executors = 2) = sink;
            trees => even by shuffle;
            trees => odd by shuffle;
            even => store by shuffle;
            odd => store by fields(self);
        };
        let sim = Simulator::new(seed).start(config(), topology).unwrap();
        while trees.acked.len() + trees.failed.len() < 60 {
            sim.advance(ms(20) + sim.metrics().uptime / 8);
            let written = store.rows();
            let mut owed = trees.acked.all().into_iter().flat_map(&rows_of);
            assert!(owed.all(|row| written.contains(&row)), "seed {seed}");
        }
        let is_bad = |&tree: &u64| tree == spoilt || rows_of(tree).any(|row| bad.contains(&row));
        let expected = (0..60).filter(is_bad).map(|tree| (tree, Reason::Error, at("store")));
        assert_eq!(trees.failures(), Vec::from_iter(expected), "seed {seed}");
        let stats = sim.kill(FOREVER * 100).unwrap().metrics["store"].total.clone();
        let counts = (store.rows().len() as u64, bad.len() as u64 + 1);
        assert_eq!((stats.acked, stats.failed), counts, "seed {seed}");
    }
}
