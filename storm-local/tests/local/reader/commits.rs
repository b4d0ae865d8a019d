//! Positions, and partitions that come and go.

use storm_local::testkit::SpoutHarness;
use test_support::assert_mentions;

use super::topic::{Topic, discarding};
use crate::support::*;

fn emit(spout: &mut SpoutHarness<u64>, calls: usize) -> Vec<Tracked<u64>> {
    (0..calls).flat_map(|_| spout.next_tuple()).collect()
}

fn await_commit(spout: &mut SpoutHarness<u64>) {
    spout.advance(secs(1));
    assert!(spout.next_tuple().is_empty());
}

#[test]
fn a_partition_is_committed_up_to_its_first_unsettled_record() {
    let topic = Topic::of(0..10);
    let mut spout = SpoutHarness::new(topic.spout(), Config::default());
    let mut tuples = emit(&mut spout, 10);
    let (ninth, second) = (tuples.remove(9), tuples.remove(2));
    tuples.into_iter().rev().for_each(|tuple| spout.ack(tuple));
    await_commit(&mut spout);
    await_commit(&mut spout);
    assert_eq!(spout.stats().gauges["lag"], 8.0);
    spout.ack(second);
    await_commit(&mut spout);
    spout.ack(ninth);
    spout.close().unwrap();
    assert_eq!(topic.state().commits, [2, 9, 10].map(|position| ("a".to_owned(), position)));
}

#[test]
fn a_start_seeks_to_what_was_committed() {
    let topic = Topic::of(0..6);
    let mut first = SpoutHarness::new(topic.spout(), Config::default());
    emit(&mut first, 3).into_iter().for_each(|tuple| first.ack(tuple));
    first.close().unwrap();
    let mut second = SpoutHarness::new(topic.spout(), Config::default());
    assert!(emit(&mut second, 5).iter().map(|tuple| **tuple).eq(3..6));
}

#[test]
fn a_revoked_partition_is_neither_emitted_nor_replayed_nor_committed() {
    let topic = Topic::of(0..4);
    let mut spout = SpoutHarness::new(topic.spout().max_tries(2), Config::default());
    let [acked, failed_before, failed_after] = emit(&mut spout, 3).try_into().unwrap();
    spout.fail(failed_before);
    let partition = topic.state().assigned["a"].clone();
    partition.revoke();
    spout.ack(acked);
    spout.fail(failed_after);
    assert!(!partition.is_quiet());
    spout.advance(secs(5));
    assert!(emit(&mut spout, 5).is_empty());
    assert!(partition.is_quiet());
    assert_eq!(partition.position(), Some(1));
    spout.close().unwrap();
    assert_eq!(topic.state().commits, []);
}

#[test]
fn a_partition_that_the_reader_has_dropped_is_still_committed() {
    let topic = Topic::of([7]);
    let mut spout = SpoutHarness::new(topic.spout(), Config::default());
    let tuple = spout.next_tuple().remove(0);
    topic.state().assigned.clear();
    await_commit(&mut spout);
    spout.ack(tuple);
    await_commit(&mut spout);
    assert_eq!(topic.committed("a"), 1);
}

#[test]
fn a_commit_that_fails_is_made_again_and_a_last_one_that_fails_is_an_error() {
    let topic = Topic::of(0..4);
    let sim = simulate(Config::default(), discarding(topic.spout()));
    sim.advance(ms(100));
    topic.state().fault = Some(Fault::transient("the disk is full"));
    sim.advance(secs(5));
    assert_eq!(topic.committed("a"), 0);
    topic.state().fault = None;
    sim.advance(ms(1_100));
    assert_eq!(topic.committed("a"), 4);

    topic.append("a", [4]);
    sim.advance(ms(500));
    topic.state().fault = Some(Fault::transient("the disk is full"));
    assert_mentions(sim.kill(secs(1)).unwrap_err(), &["last commit", "disk is full", "repeats"]);
}
