//! The loop that every sink shares.

pub mod database;
mod exactly_once;
mod random_faults;
mod stateful;
mod store;

use store::{Store, down, refused};
use storm_local::testkit::BoltHarness;
use storm_local::{Sink, WriteError};
use test_support::assert_mentions;

use crate::support::*;

/// Ten message timeouts.
const LONG: Duration = Duration::from_secs(300);

fn harness(store: &Store, max_size: usize) -> BoltHarness {
    let sink = Sink::new(store.clone()).batch(max_size, secs(1));
    BoltHarness::of(sink).input::<u64>("rows").start()
}

fn feed(sink: &mut BoltHarness, rows: std::ops::Range<u64>) {
    rows.for_each(|row| _ = sink.feed(row));
}

fn into(store: &Store, rows: Numbers) -> Topology {
    let sink = Sink::new(store.clone()).batch(100, ms(50));
    topology! {
        spout rows = rows;
        bolt store = sink;
        rows => store by shuffle;
    }
}

#[test]
fn a_long_outage_replays_nothing_and_holds_back_the_source() {
    let (store, other_branch) = (Store::new(ms(5), |_, time| down(time < 2 * LONG)), Log::new());
    let sim = simulate(
        Config::default(),
        topology! {
            spout rows = Numbers::new(0..20_000).replaying();
            bolt store = Sink::new(store.clone()).batch(100, ms(50));
            bolt other = other_branch.clone();
            rows => store by shuffle;
            rows => other by shuffle;
        },
    );
    sim.advance(LONG);
    let metrics = sim.metrics();
    let gauges = &metrics["store"].total.gauges;
    assert!((200.0..1_000.0).contains(&gauges["unwritten"]), "{gauges:?}");
    assert!((298.0..=300.0).contains(&gauges["outage_seconds"]), "{gauges:?}");
    assert!(metrics["rows"].total.emitted < 10_000);
    assert_mentions(&metrics["store"].errors[0].message, &["the store is down", "keeps trying"]);

    let report = sim.wait().unwrap();
    assert_eq!((report.acked, report.failed), (20_000, 0));
    assert_eq!(report.metrics["store"].total.gauges["outage_seconds"], 0.0);
    assert_eq!(store.rows(), Vec::from_iter(0..20_000));
    assert_eq!(other_branch.all(), store.rows());
}

#[test]
fn a_write_that_outlasts_the_message_timeout_fails_nothing() {
    let store = Store::new(LONG, |_, _| Ok(()));
    let report = simulate(Config::default(), into(&store, Numbers::new(0..500))).wait().unwrap();
    assert_eq!((report.acked, report.failed), (500, 0));
}

#[test]
fn the_next_batch_fills_while_one_is_written() {
    let store = Store::new(secs(60), |_, _| Ok(()));
    let mut sink = harness(&store, 100);
    for row in 0..10_u64 {
        sink.feed(row);
        sink.advance(secs(5));
    }
    assert!(sink.acked().is_empty());
    sink.advance(secs(80));
    assert_eq!(store.batches.all(), [vec![0], Vec::from_iter(1..10)]);
    assert_eq!(sink.acked().len(), 10);
}

#[test]
fn a_batch_is_full_at_its_bytes() {
    let store = Store::new(Duration::ZERO, |_, _| Ok(()));
    let sink = Sink::new(store.clone()).max_bytes(30);
    let mut sink = BoltHarness::of(sink).input::<u64>("rows").start();
    // Each has eight bytes as a record, and two in the buffer.
    feed(&mut sink, 10..17);
    assert_eq!(store.batches.all(), [[10, 11, 12], [13, 14, 15]]);
}

#[test]
fn a_tuple_that_does_not_encode_fails_alone_and_leaves_no_bytes() {
    let store = Store::new(Duration::ZERO, |_, _| Ok(()));
    let mut sink = harness(&store, 2);
    [1, store::UNENCODABLE, store::PANICKING, 2].into_iter().for_each(|row| _ = sink.feed(row));
    let failed: Vec<_> = sink.failed().iter().map(|(row, why)| (*row, why.reason())).collect();
    assert_eq!(failed, [(1, Reason::Error), (2, Reason::Panic)]);
    assert_eq!((store.rows(), sink.acked()), (vec![1, 2], vec![0, 3]));
}

#[test]
fn a_refused_batch_is_searched_by_halves() {
    let store = Store::new(ms(1), |rows, _| refused(rows.contains(&700)));
    let mut sink = harness(&store, 1_024);
    feed(&mut sink, 0..1_024);
    let report = sink.finish().unwrap();
    assert!(matches!(&sink.failed()[..], [(700, why)] if why.is_permanent()));
    assert_eq!(store.rows(), Vec::from_iter((0..1_024).filter(|&row| row != 700)));
    assert!(report.metrics["bolt"].total.counters["writes"] <= 22);
}

#[test]
fn of_a_partial_write_only_the_transient_failures_are_written_again() {
    let store = Store::new(Duration::ZERO, |rows, _| match rows.len() {
        5 => Err(WriteError::Partial(vec![
            (3, Fault::transient("busy")),
            (2, Fault::permanent("too large")),
            (0, Fault::transient("busy")),
        ])),
        _ => Ok(()),
    });
    let mut sink = harness(&store, 5);
    feed(&mut sink, 0..5);
    assert!(!sink.acked().contains(&0));
    sink.advance(secs(1));
    assert_eq!(store.batches.all(), [[1, 4], [0, 3]]);
    assert_eq!(sink.acked(), [0, 1, 3, 4]);
    assert!(matches!(&sink.failed()[..], [(2, why)] if why.is_permanent()));
}

#[test]
fn writes_shrink_while_they_are_too_slow_and_then_grow_back() {
    let store = Store::new(Duration::ZERO, |_, _| Ok(())).slow_until(secs(300), 10);
    let sim = simulate(Config::default(), into(&store, Numbers::new(0..10_000)));
    assert_eq!(sim.wait().unwrap().failed, 0);
    assert_eq!(store.rows(), Vec::from_iter(0..10_000));
    let sizes: Vec<_> = store.batches.all().iter().map(Vec::len).collect();
    assert!(sizes[..10].iter().all(|&size| size <= 10), "{sizes:?}");
    assert!(sizes[sizes.len() - 10..].contains(&100), "{sizes:?}");
    assert!(sim.metrics()["store"].total.errors <= 4, "it kept trying larger writes");
}

#[test]
fn a_fatal_error_or_a_panic_ends_the_run_and_makes_no_dead_letter() {
    let fatal = Store::new(ms(1), |_, _| Err(WriteError::Fatal(Fault::new("the table is gone"))));
    let panicking = Store::new(Duration::ZERO, |_, _| panic!("the table is gone"));
    for store in [fatal, panicking] {
        let rows = Numbers::new(0..500);
        let error = simulate(Config::default(), into(&store, rows.clone())).wait().unwrap_err();
        assert_mentions(error, &["bolt `store`", "the table is gone"]);
        let is_excused = |why: &Failure| why.is_transient() || why.reason() == Reason::Killed;
        assert!(rows.failed.all().iter().all(|(_, why)| is_excused(why)));
    }
}

#[test]
fn a_kill_in_an_outage_ends_and_says_what_was_not_written() {
    let hanging = Store::new(1_000 * LONG, |_, _| Ok(()));
    for (store, cause) in [(Store::new(ms(1), |_, _| down(true)), "is down"), (hanging, "confirm")]
    {
        let sim = simulate(Config::default(), into(&store, Numbers::new(0..150)));
        sim.advance(secs(60));
        let report = sim.kill(secs(5)).unwrap();
        assert_eq!((report.drained, report.acked, report.failed), (false, 0, 150));
        let last_error = &report.metrics["store"].errors.last().unwrap().message;
        assert_mentions(last_error, &["of this task's tuples not written", cause]);

        let sim = simulate(Config::default(), into(&store, Numbers::new(0..50).untracked()));
        sim.advance(secs(60));
        let error = sim.kill(secs(5)).unwrap_err();
        assert!(matches!(error, RunError::Lost { tuples: 50, .. }), "{error}");
        assert_mentions(error, &["50 of this task's tuples not written", cause]);
    }
}

#[derive(Clone, Default)]
struct Sum(u64);

#[bolt]
impl Sum {
    fn execute(&mut self, row: u64) {
        self.0 += row;
    }

    fn finish(&mut self, out: &mut Out<u64>) {
        out.emit(self.0);
    }
}

fn total_into(store: &Store) -> Topology {
    let sink = Sink::new(store.clone()).batch(100, 100 * LONG);
    topology! {
        spout rows = Numbers::new(0..10);
        bolt sum = Sum::default();
        bolt store = sink;
        rows => sum by shuffle;
        sum => store by shuffle;
    }
}

#[test]
fn what_an_upstream_finish_emits_is_held_through_an_outage_too() {
    let store = Store::new(ms(1), |_, time| down(time < LONG));
    let report = simulate(Config::default(), total_into(&store)).wait().unwrap();
    assert_eq!(store.rows(), [45]);
    assert!(report.elapsed < 2 * LONG, "it waited for the batch to grow old");
}

#[test]
fn on_real_threads_a_writer_has_timers_and_a_kill_ends_its_outage() {
    let mut refusals = 0..3;
    let store = Store::new(ms(1), move |_, _| down(refusals.next().is_some()));
    for config in [Config::default(), Config::default().shared_pool(true)] {
        let running = submit(config, into(&store, Numbers::new(0..250).then_sleep()));
        wait_until(&running, |metrics| metrics["rows"].total.acked == 250);
        running.kill(FOREVER).unwrap();
        assert_eq!(store.batches.take().concat(), Vec::from_iter(0..250));
    }

    let running = submit(Config::default(), total_into(&Store::new(ms(1), |_, _| down(true))));
    wait_until(&running, |metrics| metrics["store"].total.errors > 0);
    assert_mentions(running.kill(Duration::ZERO).unwrap_err(), &["not written", "is down"]);
}
