//! What a run does with its checkpoint store, and when that fails.

mod damage;
mod faults;
mod folder;
mod owners;
mod sample;

use storm_local::Checkpoints;
use storm_local::testkit::MemoryStore;
use test_support::{Sums, assert_mentions};

use crate::support::*;

fn on(store: &MemoryStore) -> Checkpoints {
    Checkpoints::store(store.clone()).every(ms(250))
}

fn start(checkpoints: Checkpoints, end: u64) -> (Sums, Simulation) {
    let (sums, topology) = Sums::below(end);
    (sums, simulate(Config::default().checkpoints(checkpoints), topology))
}

/// Runs to the end, and returns how many numbers were left to add.
#[track_caller]
fn finish(checkpoints: Checkpoints, end: u64) -> usize {
    let (sums, run) = start(checkpoints, end);
    run.wait().unwrap();
    sums.assert_exact();
    sums.seen.len()
}

#[track_caller]
fn refusal(checkpoints: Checkpoints) -> RunError {
    let (sums, run) = start(checkpoints, 10_000);
    let error = run.wait().unwrap_err();
    assert!(sums.seen.is_empty());
    error
}
