//! Random chains against the same steps on iterators, through crashes, rescales and failed calls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use storm_core::prelude::*;
use storm_stream::{Flow, Stream};
use test_support::{Gather, sorted};

use crate::support::{replay, through_crashes};

/// Adds a step to the chain, and applies it to what the chain should carry.
fn add_step(kind: u8, stream: Stream<u64>, model: &mut Vec<u64>, tasks: usize) -> Stream<u64> {
    let before = std::mem::take(model).into_iter();
    let (after, stream): (Vec<_>, _) = match kind {
        0 => (before.map(|n| n * 7 % 101).collect(), stream.map(|n| n * 7 % 101)),
        1 => (before.filter(|n| n % 3 > 0).collect(), stream.filter(|n| n % 3 > 0)),
        2 => (before.flat_map(|n| n..n + n % 3).collect(), stream.flat_map(|n| n..n + n % 3)),
        3 => (before.collect(), stream.repartition(tasks)),
        4 => (before.map(|n| n + 1).collect(), stream.map_async(async |n| n + 1).concurrency(3)),
        5 => {
            let (even, odd) = stream.split(|n| n % 2 == 0);
            (before.map(|n| n >> (1 - n % 2)).collect(), even.map(|n| n / 2).union(odd))
        }
        6 => {
            let few = stream.clone().filter(|n| n % 4 == 0);
            (before.clone().chain(before.filter(|n| n % 4 == 0)).collect(), stream.union(few))
        }
        _ => {
            let calls = Arc::new(AtomicU64::new(1));
            let flaky = move |n| match calls.fetch_add(1, Relaxed) % 200 {
                0 => Err(Fault::transient("not now")),
                _ => Ok(n),
            };
            (before.collect(), stream.try_map(flaky))
        }
    };
    *model = after;
    stream
}

#[test]
fn a_random_chain_gives_what_iterators_give() {
    for seed in 0..60 {
        let (gather, mut expected) = (Gather::<(u64, u64)>::new(), Vec::new());
        through_crashes(seed, |tasks| {
            let (flow, mut dice) = (Flow::new().executors(tasks), fastrand::Rng::with_seed(seed));
            let mut model: Vec<_> = (0..120).map(|_| dice.u64(..100)).collect();
            let source = flow.source("numbers", replay(model.clone()));
            let mut stream = source.executors(dice.usize(1..=2));
            for _ in 0..dice.usize(..8) {
                stream = add_step(dice.u8(..8), stream, &mut model, tasks);
            }
            let mut sums = BTreeMap::new();
            model.iter().for_each(|n| *sums.entry(n % 9).or_default() += n);
            expected = sums.into_iter().collect();

            let keyed = stream.key_by(|n| n % 9);
            let sums = match dice.u8(..3) {
                0 => keyed.at_end().sum("sums", |&n| n),
                1 => keyed.at_end().fold("sums", 0, |sum, n| *sum += n),
                _ => {
                    let running = keyed.sum("sums", |&n| n).by_key();
                    running.at_end().max_by_key("last", |sum| sum.1).map(|(_, sum)| sum)
                }
            };
            sums.all().sink("gather", gather.clone());
            flow.build()
        });
        assert_eq!(sorted(gather.result.all()), expected, "seed {seed}");
    }
}
