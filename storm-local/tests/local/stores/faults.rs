//! Stores that fail, and stores that must not fill up.

use std::fmt;

use storm_core::checkpoint::Store;

use super::*;

#[test]
fn an_outage_of_an_hour_is_waited_out_at_the_start_and_at_the_end() {
    let store = MemoryStore::new();
    store.go_away_for(secs(3_600));
    let (sums, run) = start(on(&store), 10_000);
    run.advance(secs(3_599));
    assert!(sums.seen.is_empty());
    while sums.seen.is_empty() {
        run.advance(ms(500));
    }
    store.go_away_for(secs(3_600));
    assert!(run.wait().unwrap().elapsed > secs(7_200));
    sums.assert_exact();
    assert!(store.calls() < 10_000, "{} calls", store.calls());
    assert_eq!(finish(on(&store), 10_000), 0);
}

#[test]
fn lost_requests_and_lost_replies_change_nothing() {
    for seed in 0..10 {
        let store = MemoryStore::new();
        store.fail_at_random(seed, 0.4);
        assert_eq!(finish(on(&store), 3_000), 3_000);
        assert_eq!(finish(on(&store), 5_000), 2_000);
    }
}

#[test]
fn an_error_at_any_call_ends_the_run_and_the_next_resumes() {
    for calls in 0.. {
        let store = MemoryStore::new();
        store.fail_after(calls, Fault::new("access denied"));
        let Err(error) = start(on(&store), 3_000).1.wait() else { return assert!(calls > 10) };
        assert_mentions(error, &["store `memory` could not", "access denied", "start again"]);
        store.heal();
        finish(on(&store), 3_000);
    }
}

#[test]
fn files_and_bytes_stay_bounded_over_thousands_of_checkpoints() {
    let store = MemoryStore::new();
    let (_, run) = start(on(&store).every(ms(10)), u64::MAX);
    let sizes = [(); 6].map(|()| {
        run.advance(secs(5));
        let files = store.files();
        (files.len(), files.values().map(Vec::len).sum::<usize>())
    });
    assert!(store.calls() > 6_000, "{} calls", store.calls());
    // The state is some 30 KB.
    assert!(sizes.iter().all(|&(files, bytes)| files < 300 && bytes < 150_000), "{sizes:?}");
}

struct Overwriting(MemoryStore);

impl Store for Overwriting {
    fn create(&self, name: &str, chunks: &[&[u8]]) -> Result<bool, Fault> {
        self.0.remove(name)?;
        self.0.create(name, chunks)
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        self.0.read(name)
    }

    fn list(&self) -> Result<Vec<String>, Fault> {
        self.0.list()
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        self.0.remove(name)
    }
}

impl fmt::Display for Overwriting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[test]
fn a_store_that_overwrites_is_refused_at_every_start() {
    let store = MemoryStore::new();
    for _ in 0..2 {
        let error = refusal(Checkpoints::store(Overwriting(store.clone())));
        assert_mentions(error, &["ignores conditional writes"]);
    }
}
