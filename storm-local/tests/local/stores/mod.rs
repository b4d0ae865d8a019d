//! What a run does with its checkpoint store, and when that fails.

mod damage;
mod faults;
mod folder;
mod inspection;
mod owners;
mod sample;
mod savepoints;

use storm_local::Checkpoints;
use storm_local::testkit::MemoryStore;
use test_support::{Sums, assert_mentions};

use crate::support::*;

/// A copy of a store that an earlier build wrote.
pub fn load_sample(name: &str) -> MemoryStore {
    let folder = format!("{}/tests/local/stores/{name}", env!("CARGO_MANIFEST_DIR"));
    let store = MemoryStore::new();
    for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, bytes) = (file.file_name().into_string(), std::fs::read(file.path()));
        store.edit(|files| files.insert(name.unwrap(), bytes.unwrap()));
    }
    store
}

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
