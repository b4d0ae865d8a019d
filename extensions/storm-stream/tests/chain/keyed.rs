use std::collections::BTreeMap;

use storm_core::prelude::*;
use storm_local::testkit::{MemoryStore, Simulator};
use storm_local::{Checkpoints, LocalCluster};
use storm_stream::Flow;
use test_support::{Counting, Numbers, assert_mentions, ms, secs};

use crate::support::{Event, replay, time};
use crate::{collect, executed, numbers, run, try_run};

#[test]
fn running_aggregates_emit_after_each_tuple() {
    let flow = Flow::new();
    let pairs = flow.source("pairs", replay([('a', 2), ('b', 5), ('a', 1), ('a', 3_u64)])).by_key();
    let second = |(key, (_, value))| (key, value);
    let folded = collect(pairs.clone().fold("fold", 10, |sum, (_, n)| *sum += n));
    let reduced = collect(pairs.clone().reduce("reduce", |a, b| (a.0, a.1 * b.1)).map(second));
    let least = collect(pairs.clone().min_by_key("min", |pair| pair.1).map(second));
    let greatest = collect(pairs.max_by_key("max", |pair| pair.1).map(second));
    run(flow);
    assert_eq!(folded.all(), [('a', 12), ('b', 15), ('a', 13), ('a', 16)]);
    assert_eq!(reduced.all(), [('a', 2), ('b', 5), ('a', 2), ('a', 6)]);
    assert_eq!(least.all(), [('a', 2), ('b', 5), ('a', 1), ('a', 1)]);
    assert_eq!(greatest.all(), [('a', 2), ('b', 5), ('a', 2), ('a', 3)]);
}

#[test]
fn a_running_count_only_rises_and_ends_at_the_total() {
    let flow = Flow::new().executors(3);
    let counts = collect(numbers(&flow, 1_000).key_by(|n| n % 4).count("counts").map(|it| it));
    run(flow);
    let mut latest = BTreeMap::new();
    for (key, count) in counts.all() {
        assert!(latest.insert(key, count) < Some(count));
    }
    assert_eq!(Vec::from_iter(latest), [(0, 250), (1, 250), (2, 250), (3, 250)]);
}

#[test]
fn counts_combine_before_the_shuffle_whether_or_not_keys_repeat() {
    for (keys, most_shuffled) in [(4, 400), (100_000, 100_000)] {
        let flow = Flow::new().executors(2);
        let items = numbers(&flow, 100).flat_map(|n| 1_000 * n..1_000 * (n + 1));
        let counts = items.key_by(move |n| n % keys).at_end().count("counts");
        let spread = collect(counts.key_by(|pair| pair.1).at_end().count("spread"));
        let running = LocalCluster::new().submit("counts", Config::default(), flow.build());
        assert!(executed(&running.unwrap().wait().unwrap(), "counts") <= most_shuffled);
        assert_eq!(spread.all(), [(100_000 / keys, keys)]);
    }
}

#[test]
fn one_call_may_count_more_than_a_combiner_holds() {
    let flow = Flow::new();
    let count = collect(numbers(&flow, 2).flat_map(|_| 0..20_000).all().at_end().count("count"));
    run(flow);
    assert_eq!(count.all(), [((), 40_000)]);
}

#[test]
fn a_quiet_source_gets_its_count_at_once_and_a_kill_is_no_end() {
    let flow = Flow::new();
    let all = flow.source("numbers", Numbers::below(5).then_sleep()).all();
    let (running, last) =
        (collect(all.clone().count("running")), collect(all.at_end().count("last")));
    let simulation = Simulator::new(0).start(Config::default(), flow.build()).unwrap();
    simulation.advance(ms(50));
    assert_eq!(running.all().last(), Some(&((), 5)));
    simulation.kill(secs(5)).unwrap();
    assert!(last.is_empty());
}

#[test]
fn a_sum_that_overflows_ends_the_run() {
    let flow = Flow::new();
    numbers(&flow, 3).all().sum("sum", |_| 100_u8).discard();
    assert_mentions(try_run(flow).unwrap_err(), &["`sum`", "does not fit in `u8`"]);
}

#[test]
fn a_step_has_state_and_timers() {
    let flow = Flow::new().disorder(ms(0));
    let event = |(key, at)| Event { key, at: time(at), id: 0 };
    let events = flow.source("events", replay([(1, 0), (1, 5), (2, 7)].map(event)));
    let quiet = events.key_by_ref(|event| &event.key).process_with_timers(
        "quiet",
        |event, seen: &mut State<u64, u64>, _| {
            *seen.or_default() += 1;
            seen.cancel_timers();
            seen.wake_at(event.at + ms(10));
        },
        |at, seen, out| out.emit((*seen.key(), seen.take(), at.millis())),
    );
    let quiet = collect(quiet);
    run(flow);
    assert_eq!(quiet.all(), [(1, Some(2), 15), (2, Some(1), 17)]);
}

#[test]
fn a_timer_with_nothing_to_run_is_an_error() {
    let flow = Flow::new().disorder(ms(0));
    let events = flow.source("events", replay([Event { key: 0, at: time(0), id: 0 }])).all();
    let set = |event: Event, state: &mut State<(), ()>, _: &mut Out<()>| state.wake_at(event.at);
    events.process("set", set).discard();
    assert_mentions(try_run(flow).unwrap_err(), &["`set`", "`process_with_timers`"]);
}

#[test]
fn a_query_finds_the_latest_value_of_its_key() {
    let flow = Flow::new().executors(2);
    let counts = numbers(&flow, 10).read_first().key_by(|n| n % 3).count("counts");
    let questions = flow.source("questions", replay([0_u64, 2, 7])).key_by(|&key| key);
    let answers = collect(questions.query("answers", counts));
    run(flow);
    assert_eq!(answers.sorted(), [(0, Some(4)), (2, Some(3)), (7, None)]);
}

#[test]
fn steps_may_be_added_and_removed_between_runs() {
    let config = Config::default().checkpoints(Checkpoints::store(MemoryStore::new()));
    for (end, has_more_steps) in [(10, true), (20, false), (30, true)] {
        let flow = Flow::new().disorder(ms(0));
        let events = (0..end).map(|id| Event { key: 0, at: time(id as i64), id });
        let mut events = flow.source("events", replay(events));
        if has_more_steps {
            events = events.map(|it| it).shuffle().filter(|_| true).shuffle();
        }
        flow.source("numbers", Counting::below(end)).discard();
        let count = collect(events.all().at_end().count("count"));
        Simulator::new(end).start(config.clone(), flow.build()).unwrap().wait().unwrap();
        assert_eq!(count.all(), [((), end)]);
    }
}
