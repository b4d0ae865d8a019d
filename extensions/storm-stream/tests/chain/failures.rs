use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use storm_core::RetryPolicy;
use storm_core::prelude::*;
use storm_local::testkit::{MemoryStore, Simulator};
use storm_local::{Checkpoints, Reliable};
use storm_stream::Flow;
use test_support::{Counting, Log, assert_mentions};

use crate::{collect, numbers, run, try_run};

/// True for one call in `period`, across all its clones.
fn now_and_then(period: u64) -> impl Fn() -> bool + Clone + Send + Sync {
    let calls = Arc::new(AtomicU64::new(1));
    move || calls.fetch_add(1, Relaxed).is_multiple_of(period)
}

#[test]
fn an_error_names_its_step_and_where_that_is_written() {
    let flow = Flow::new();
    let (steps, line) = (numbers(&flow, 3).try_map(|_| Err::<u64, _>("no good")), line!());
    steps.named("check").map(|n| n).all().count("count").discard();
    let place = format!("step `check` at {}:{line}: no good", file!());
    assert_mentions(try_run(flow).unwrap_err(), &["numbers-steps", &place]);
}

#[test]
fn a_panic_names_its_own_step_and_not_one_before_or_after() {
    for (culprit, name) in [(0, "`expand`"), (1, "`filter`")] {
        let flow = Flow::new();
        let steps = numbers(&flow, 1).map(|n| n).expand(move |n, out| {
            out.emit(n);
            assert!(culprit != 0, "boom");
        });
        let steps = steps.filter(move |_| culprit != 1 || panic!("boom"));
        steps.map(|n| n).all().count("count").discard();
        assert_mentions(try_run(flow).unwrap_err(), &[name, "panicked: boom"]);
    }
}

#[test]
fn a_stateless_chain_replays_what_fails() {
    let (flow, fails) = (Flow::new(), now_and_then(4));
    let steps = numbers(&flow, 20).map(|n| n + 1).shuffle();
    let results = collect(steps.try_map(move |n| if fails() { Err("again") } else { Ok(n) }));
    let report = run(flow);
    assert!(report.failed >= 5);
    assert_eq!((report.acked, results.sorted()), (20, Vec::from_iter(1..=20)));
}

#[test]
fn a_failed_call_leaves_nothing_in_a_count_or_a_stream() {
    let (flow, fails) = (Flow::new(), now_and_then(37));
    let items = flow.source("numbers", Counting::below(500)).flat_map(|n| [n % 3, n % 5, 7]);
    let counts = collect(items.clone().key_by(|&n| n).at_end().count("counts"));
    let passed = collect(items.clone().shuffle());
    items.try_for_each(move |_| if fails() { Err("again") } else { Ok(()) });

    assert!(run(flow).errors > 30);
    assert_eq!(counts.sorted(), [(0, 267), (1, 267), (2, 266), (3, 100), (4, 100), (7, 500)]);
    assert_eq!(passed.len(), 1_500);
}

#[test]
fn only_a_chain_that_can_fail_copies_its_input() {
    static COPIES: AtomicU64 = AtomicU64::new(0);

    #[derive(Debug, serde::Serialize, serde::Deserialize)]
    struct Counted;

    impl Clone for Counted {
        fn clone(&self) -> Self {
            COPIES.fetch_add(1, Relaxed);
            Self
        }
    }

    for (is_fallible, copies) in [(false, 0), (true, 50)] {
        let flow = Flow::new();
        let source = flow.source("numbers", Counting::below(50));
        let tuples = source.map(|_| storm_core::Serde(Counted)).shuffle();
        match is_fallible {
            true => tuples.try_for_each(|_| Ok::<_, Fault>(())),
            false => tuples.for_each(|_| {}),
        };
        let config = Config::default().checkpoints(Checkpoints::store(MemoryStore::new()));
        Simulator::new(0).start(config, flow.build()).unwrap().wait().unwrap();
        assert_eq!(COPIES.swap(0, Relaxed), copies);
    }
}

#[test]
fn a_panic_in_a_chain_that_keeps_no_copies_is_rolled_back() {
    let (flow, is_first) = (Flow::new(), Arc::new(AtomicU64::new(0)));
    let steps = flow.source("numbers", Counting::below(100)).inspect(move |&n| {
        assert!(n != 50 || is_first.fetch_add(1, Relaxed) > 0);
    });
    let count = collect(steps.all().at_end().count("count"));
    let config = Config::default().checkpoints(Checkpoints::store(MemoryStore::new()));
    Simulator::new(0).start(config, flow.build()).unwrap().wait().unwrap();
    assert_eq!(count.all(), [((), 100)]);
}

#[test]
fn dead_letters_of_steps_are_a_stream() {
    let flow = Flow::new();
    let lines = flow.source("lines", Reliable::iter(["1", "two", "3", "40"].map(String::from)));
    let (lines, unparsed) = lines.with_dead_letters();
    let unparsed = collect(unparsed);
    let parsed = lines.try_map(|line| line.parse::<u64>());
    let parsed = parsed.options(|it| it.retries(RetryPolicy::default().max_tries(2)));
    let (parsed, refused) = parsed.with_dead_letters();
    let sums = collect(parsed.all().try_process("sum", |n, sum: &mut State<(), u64>, out| {
        *sum.or_default() += n;
        out.emit(*sum.or_default());
        if n == 3 { Err(Fault::permanent("unlucky")) } else { Ok(()) }
    }));
    let refused = collect(refused.map(|letter| (letter.tuple, letter.tries)));

    run(flow);
    let [letter] = &unparsed.all()[..] else { panic!("{:?}", unparsed.all()) };
    assert_eq!((&*letter.tuple, letter.tries), ("two", 2));
    assert_mentions(&letter.cause, &["step `try_map`", "invalid digit"]);
    assert_eq!((sums.all(), refused.all()), (vec![1, 41], vec![(3, 1)]));
}

#[test]
fn dead_letters_of_a_source_are_a_stream() {
    let (flow, passed) = (Flow::new(), Log::new());
    let (source, kept) = (flow.spout("numbers", Reliable::iter(0..3_u64)), passed.clone());
    let letters = collect(source.stream(|streams| &streams.dead_letters).map(|it| it.tuple));
    let odd = source.output().try_expand(|n, out| match n {
        1 => Err(Fault::permanent("odd")),
        _ => {
            out.emit(n);
            Ok(())
        }
    });
    odd.for_each(move |n| kept.push(n));
    run(flow);
    assert_eq!((passed.all(), letters.all()), (vec![0, 2], vec![1]));
}

#[test]
fn a_failed_call_leaves_nothing_in_a_count_that_it_gave_many_new_keys() {
    let (flow, fails) = (Flow::new(), now_and_then(3));
    let source = flow.source("numbers", Counting::below(40));
    let keys = source.clone().flat_map(|n| (0..10 * n).flat_map(|key| [key, key]));
    let counts = collect(keys.key_by(|&key| key).at_end().count("counts"));
    source.try_for_each(move |_| if fails() { Err("again") } else { Ok(()) });

    assert!(run(flow).errors > 10);
    assert_eq!(counts.sorted(), Vec::from_iter((0..390).map(|key| (key, 2 * (39 - key / 10)))));
}
