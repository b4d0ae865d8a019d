//! Replays, dead letters, skipped records and outages.

use storm_local::reader::Restart;
use storm_local::testkit::SpoutHarness;
use storm_local::{DeadLetter, RetryPolicy};
use test_support::assert_mentions;

use super::topic::{TOMBSTONE, Topic, discarding};
use crate::support::*;

/// Fails one tuple again and again, checking each pause, until it is given up on.
fn assert_pauses(policy: RetryPolicy, pauses: &[u64]) {
    let topic = Topic::of([7]);
    let mut spout = SpoutHarness::new(topic.spout().retries(policy), Config::default());
    let mut tuple = spout.next_tuple().remove(0);
    for &pause in pauses {
        spout.fail(tuple);
        spout.advance(secs(pause) - ms(100));
        assert!(spout.next_tuple().is_empty(), "sooner than {pause} s");
        spout.advance(ms(100));
        tuple = spout.next_tuple().remove(0);
    }
    assert_eq!(topic.state().settled.len(), 0);
    spout.fail(tuple);
    assert!(spout.next_tuple().is_empty());
    assert_eq!(topic.state().settled.len(), 1);
}

#[test]
fn pauses_double_until_the_tries_are_used_up() {
    let policy = RetryPolicy::default().back_off(secs(4), Duration::MAX);
    assert_pauses(policy.max_tries(5), &[4, 8, 16, 32]);
    assert_pauses(policy.max_tries(4), &[4, 8, 16]);
}

#[test]
fn the_longest_pause_caps_even_the_first() {
    assert_pauses(RetryPolicy::default().back_off(secs(500), secs(2)).max_tries(3), &[2, 2]);
}

#[test]
fn a_record_that_does_not_decode_is_a_dead_letter_that_had_no_tries() {
    let topic = Topic::of(["1", "two", TOMBSTONE, "panic", "3"]).bounded();
    let letters = Record::<DeadLetter<String>>::new();
    let topology = topology! {
        spout source = topic.spout();
        bolt letters = letters.clone();
        source => _;
        source.dead_letters => letters by shuffle;
    };
    let report = simulate(Config::default(), topology).wait().unwrap();
    let letter = |text: &str, cause: &str| DeadLetter {
        tuple: text.to_owned(),
        tries: 0,
        component: None,
        cause: cause.into(),
    };
    let expected = [
        letter("two", "invalid digit found in string"),
        letter("panic", "at offset 3 of `a`, panicked: a bug in the decoder"),
    ];
    assert_eq!(letters.tuples(), expected);
    assert_eq!((topic.committed("a"), report.metrics["source"].total.counters["skipped"]), (5, 1));
}

#[test]
fn with_no_dead_letter_stream_a_bad_record_ends_the_run_and_is_not_committed() {
    let topic = Topic::of([TOMBSTONE, "two", TOMBSTONE]);
    let topology = topology! {
        spout source = topic.spout();
        source => _;
    };
    let error = simulate(Config::default(), topology).wait().unwrap_err();
    assert_mentions(error, &["invalid digit", "`source.dead_letters`"]);
    assert_eq!((topic.committed("a"), topic.state().closes), (1, 1));
}

#[test]
fn the_error_for_a_tuple_that_is_not_replayed_names_its_record() {
    let topic = Topic::of(5..8);
    let expected = [
        (topic.spout().max_tries(2), "at offset 1 of `a`, a tuple was given up on at try 2"),
        (topic.spout().once(), "offset 1 of `a` was not fully processed"),
    ];
    for (spout, words) in expected {
        let topology = topology! {
            spout source = spout;
            bolt work = each(|n, _| if n == 6 { Err(Fault::new("poison")) } else { Ok(()) });
            source => work by shuffle;
        };
        assert_mentions(
            simulate(Config::default(), topology).wait().unwrap_err(),
            &[words, "poison"],
        );
        assert!(topic.committed("a") <= 1);
    }
}

#[test]
fn a_source_that_is_away_is_tried_after_growing_pauses_that_differ_by_seed() {
    let pauses = |seed| {
        let topic = Topic::of(0..10).bounded();
        topic.state().fault = Some(Fault::transient("connection refused"));
        let config = Config::default().give_up_after(secs(1));
        let sim = Simulator::new(seed).start(config, discarding(topic.spout())).unwrap();
        sim.advance(secs(120));
        let reads = std::mem::take(&mut topic.state().reads);
        topic.state().fault = None;
        let report = sim.wait().unwrap();
        assert_eq!((report.acked, topic.committed("a")), (10, 10));
        assert!(report.errors >= reads.len() as u64);
        reads.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>()
    };
    let (first, second) = (pauses(1), pauses(2));
    assert!(first == pauses(1) && first != second);
    // The simulator's timers are a little late.
    for (count, pause) in first.iter().enumerate() {
        let least = ms(10 << count.min(7)).min(ms(800));
        assert!((least..least * 5 / 4 + ms(5)).contains(pause), "{count}: {pause:?}");
    }
}

#[test]
fn any_other_error_of_the_source_ends_the_run() {
    let topic = Topic::of(0..10);
    topic.state().fault = Some(Fault::new("no such topic"));
    let error = simulate(Config::default(), discarding(topic.spout())).wait().unwrap_err();
    assert_mentions(error, &["spout `source`", "no such topic"]);
    assert_eq!(topic.state().reads.len(), 1);
}

#[test]
fn a_run_that_lost_data_reads_on_and_is_no_success() {
    let topic = Topic::of(0..10).bounded();
    topic.state().to_report_lost = vec!["3 records were trimmed".into(), "more".into()];
    let sim = simulate(Config::default(), discarding(topic.spout()));
    assert_mentions(sim.wait().unwrap_err(), &["was lost", "2 times", "3 records were trimmed"]);
    let total = sim.metrics()["source"].total.clone();
    assert_eq!((total.acked, total.counters["losses"], topic.committed("a")), (10, 2, 10));
}

#[test]
fn what_a_kill_may_leave_depends_on_where_the_next_run_starts() {
    let killed = |restart| {
        let topic = Topic::of(0..3);
        topic.state().restart = Some(restart);
        let mut spout = SpoutHarness::new(topic.spout(), Config::default());
        let _pending = spout.next_tuple();
        let outcome = spout.close().map(drop).map_err(|error| error.to_string());
        assert_eq!(topic.state().commits.is_empty(), restart != Restart::FromCommit);
        outcome
    };
    killed(Restart::FromCommit).unwrap();
    assert_mentions(killed(Restart::FromStart).unwrap_err(), &[": 1 tuples from its source"]);
    assert_mentions(killed(Restart::FromUnread).unwrap_err(), &[": 3 tuples from its source"]);
}
