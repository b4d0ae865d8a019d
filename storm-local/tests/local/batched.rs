//! The batching sink.

use storm_local::testkit::BoltHarness;
use storm_local::{Batched, DeadLetter, Reliable};

use crate::support::*;

fn harness(
    max_age: Duration,
    refuse: fn(&[u64]) -> Result<(), Fault>,
) -> (BoltHarness, Log<Vec<u64>>) {
    let written = Log::new();
    let log = written.clone();
    let sink = Batched::new(3, max_age, move |rows: &[u64]| {
        refuse(rows).map(|()| log.push(rows.to_vec()))
    });
    (BoltHarness::of(sink).input::<u64>("rows").start(), written)
}

#[test]
fn it_writes_on_size_age_and_end_of_input_and_acks_only_then() {
    let (mut sink, written) = harness(secs(600), |_| Ok(()));
    (0..5_u64).for_each(|row| _ = sink.feed(row));
    assert_eq!((written.take(), sink.acked()), (vec![vec![0, 1, 2]], vec![0, 1, 2]));

    // This is far past the message timeout, which must not fail the waiting tuples.
    sink.advance(secs(440));
    assert_eq!((written.len(), sink.acked().len()), (0, 3));
    sink.advance(secs(160));
    assert_eq!((written.take(), sink.acked().len()), (vec![vec![3, 4]], 5));

    sink.feed(5_u64);
    assert_eq!(sink.finish().unwrap().acked, 6);
    assert_eq!(written.take(), [[5]]);
}

#[test]
fn a_batch_of_large_tuples_is_full_sooner() {
    let sizes = Log::new();
    let log = sizes.clone();
    let sink = Batched::new(1_000, secs(600), move |rows: &[String]| {
        log.push(rows.len());
        Ok(())
    });
    let mut sink = BoltHarness::of(sink).input::<String>("rows").start();
    (0..20).for_each(|_| _ = sink.feed("x".repeat(4 << 20)));
    assert_eq!(sizes.take(), [8, 8]);
}

#[test]
fn a_batch_is_no_larger_than_max_pending_lets_it_grow() {
    let sizes = Log::new();
    let log = sizes.clone();
    let sink = Batched::new(100_000, secs(600), move |rows: &[u64]| {
        log.push(rows.len());
        Ok(())
    });
    let topology = topology! {
        spout numbers(max_pending = 4_000) = Reliable::iter(0..10_000_u64);
        bolt store = sink;
        numbers => store by shuffle;
    };
    Simulator::new(1).start(Config::default(), topology).unwrap().wait().unwrap();
    assert_eq!(sizes.take(), [2_000; 5]);
}

#[test]
fn a_transient_error_keeps_the_batch_whole_and_fails_nothing() {
    let tries = Log::new();
    let log = tries.clone();
    let sink = Batched::new(3, secs(1), move |rows: &[u64]| {
        log.push(rows.to_vec());
        if log.len() < 200 { Err(Fault::transient("down")) } else { Ok(()) }
    });
    let mut sink = BoltHarness::of(sink).input::<u64>("rows").start();
    (0..3_u64).for_each(|row| _ = sink.feed(row));
    let report = sink.finish().unwrap();
    assert_eq!((report.acked, report.failed), (3, 0));
    assert_eq!(tries.take(), vec![vec![0, 1, 2]; 200]);
}

#[test]
fn a_bad_row_does_not_condemn_its_batch() {
    let (written, letters) = (Log::new(), Record::<DeadLetter<u64>>::new());
    let log = written.clone();
    let sink = Batched::new(64, ms(100), move |rows: &[u64]| {
        assert!(!rows.contains(&500), "a row that panics");
        if rows.iter().any(|row| row % 100 == 7) {
            return Err(Fault::new("constraint violated"));
        }
        rows.iter().for_each(|&row| log.push(row));
        Ok(())
    });
    let sim = simulate(
        Config::default(),
        topology! {
            spout rows = Reliable::iter(0..1_000_u64).max_tries(2);
            bolt sink(executors = 2) = sink;
            bolt letters = letters.clone();
            rows => sink by shuffle;
            rows.dead_letters => letters by shuffle;
        },
    );
    assert_eq!(sim.wait().unwrap().failed, 22);
    let (bad, good): (Vec<_>, Vec<_>) = (0..1_000).partition(|row| row % 100 == 7 || *row == 500);
    assert_eq!(sorted(written.take()), good);
    assert_eq!(sorted(letters.tuples().iter().map(|letter| letter.tuple).collect()), bad);
}
