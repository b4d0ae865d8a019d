//! Entries that are trimmed too soon are reported, and those that are trimmed in time are not.

use std::ops::RangeInclusive;
use std::time::Duration;

use storm_local::{Report, RunError};

use crate::support::*;

/// The order `n` is the entry `n-0`.
fn add(redis: &Redis, ids: RangeInclusive<u64>) {
    ids.for_each(|id| redis.run(&format!("XADD orders {id}-0 id {id}")));
}

/// One run, which must get these orders and no others.
#[track_caller]
fn read(redis: &Redis, ids: RangeInclusive<u64>) -> Result<Report, RunError> {
    let expected = orders(*ids.start()..*ids.end() + 1);
    let (running, held) = consume::<Order>(spout(redis));
    assert_eq!(held.ack(expected.len()), expected);
    // It has caught up once it waits.
    eventually(|| redis.call::<String>("INFO clients").contains("blocked_clients:1"));
    running.kill(FOREVER)
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn unread_entries_that_were_trimmed_are_reported_once() {
    let redis = Redis::new();
    add(&redis, 1..=5);
    read(&redis, 1..=5).unwrap();
    add(&redis, 6..=10);
    redis.run("XTRIM orders MAXLEN 4");
    let error = read(&redis, 7..=10).unwrap_err();
    assert_mentions(error, &["stream `orders` that followed 5-0 were trimmed", "group `shop`"]);

    add(&redis, 11..=12);
    redis.run("XTRIM orders MINID 11");
    read(&redis, 11..=12).unwrap();

    add(&redis, 13..=14);
    redis.run("XTRIM orders MAXLEN 0");
    assert_mentions(read(&redis, RangeInclusive::new(15, 14)).unwrap_err(), &["followed 12-0"]);
    add(&redis, 15..=15);
    read(&redis, 15..=15).unwrap();
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_burst_that_is_trimmed_while_the_spout_waits_is_reported() {
    let redis = Redis::new();
    let (running, held) = consume::<Order>(spout(&redis));
    eventually(|| redis.call::<String>("INFO clients").contains("blocked_clients:1"));
    redis.run("EVAL for\tn=1,9\tdo\tredis.call('XADD','orders','MAXLEN',3,'*','id',n)end 0");
    assert_eq!(held.ack(3), orders(7..10));
    assert_mentions(running.kill(FOREVER).unwrap_err(), &["were trimmed"]);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_group_that_another_program_made_is_watched_from_its_place() {
    for before in [0, 3] {
        let redis = Redis::new();
        add(&redis, RangeInclusive::new(1, before));
        redis.run("XGROUP CREATE orders shop $ MKSTREAM");
        add(&redis, 4..=9);
        redis.run("XTRIM orders MAXLEN 2");
        assert_mentions(read(&redis, 8..=9).unwrap_err(), &["were trimmed"]);
    }
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn removing_only_what_has_been_read_is_no_loss() {
    let mut redis = Redis::new();
    add(&redis, 1..=5);
    redis.run("XTRIM orders MAXLEN 2");
    read(&redis, 4..=5).unwrap();

    add(&redis, 6..=7);
    redis.run("XTRIM orders MINID 6");
    read(&redis, 6..=7).unwrap();

    // An entry that is withdrawn from the middle is no gap either.
    add(&redis, 8..=10);
    redis.run("XDEL orders 10-0");
    read(&redis, 8..=9).unwrap();

    add(&redis, 11..=12);
    read(&redis, 11..=12).unwrap();
    add(&redis, 13..=14);
    redis.run("XDEL orders 6-0 7-0 8-0 9-0 11-0 12-0");
    read(&redis, 13..=14).unwrap();

    // Redis 7.0 does not log its count of what a group has read.
    redis.crash();
    redis.start();
    add(&redis, 15..=16);
    read(&redis, 15..=16).unwrap();
    add(&redis, 17..=18);
    redis.run("XTRIM orders MINID 17");
    read(&redis, 17..=18).unwrap();
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_pending_entry_that_is_trimmed_is_lost_only_if_its_tuple_is_not_acked() {
    let redis = Redis::new();
    add(&redis, 1..=3);
    let (running, held) = consume::<Order>(spout(&redis));
    let [first, _second, _third] = held.take(3).try_into().unwrap();
    redis.run("XTRIM orders MAXLEN 1");
    first.ack();
    eventually(|| redis.pending() == 2);
    running.kill(Duration::ZERO).unwrap();
    assert_eq!(redis.pending(), 2);

    let error = read(&redis, 3..=3).unwrap_err();
    assert_mentions(error, &["entry 2-0 of stream `orders` was deleted or trimmed"]);
    assert_eq!(redis.pending(), 0);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_held_entry_does_not_stop_being_pending_in_silence() {
    for removal in ["XTRIM orders MAXLEN 1", "XDEL orders 2-0"] {
        let redis = Redis::new();
        add(&redis, 1..=3);
        let (running, held) = consume::<Order>(spout(&redis).reclaim_after(Duration::from_secs(1)));
        let _slow = held.take(3);
        redis.run(removal);
        eventually(|| redis.pending() < 3);
        assert_mentions(running.kill(Duration::ZERO).unwrap_err(), &["before it was acked"]);
    }
}
