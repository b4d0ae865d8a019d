//! Every entry is processed or a dead letter before Redis hears of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use storm_core::prelude::*;
use storm_local::{DeadLetter, Reliable, Running};
use storm_macros::{topology, tuple};
use storm_redis::redis::Value;
use storm_redis::{Entry, RedisSink, StreamSpout};

use crate::support::*;

fn spout<T>(redis: &Redis) -> StreamSpout<T> {
    StreamSpout::new(redis.url(), "orders", "shop").reclaim_after(FOREVER * 2)
}

fn consume<T: Tuple>(spout: StreamSpout<T>) -> (Running, Keep<T>) {
    let held = Keep::new();
    let topology = topology! {
        spout orders = spout;
        bolt held = held.clone();
        orders => held by global;
    };
    (start(topology), held)
}

fn orders(ids: std::ops::Range<u64>) -> Vec<Order> {
    ids.map(|id| Order { id }).collect()
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn an_entry_is_acked_in_redis_only_after_its_tuple() {
    let redis = Redis::new();
    redis.add_orders(0..3);
    let (running, held) = consume::<Order>(spout(&redis));
    let [first, second, third] = held.take(3).try_into().unwrap();
    assert_eq!(redis.pending(), 3);
    third.ack();
    second.fail();
    eventually(|| redis.pending() == 2);
    assert_eq!(held.ack(1), orders(1..2));
    first.ack();
    running.kill(FOREVER).unwrap();
    assert_eq!(redis.pending(), 0);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_restart_takes_up_what_was_unacked_at_once() {
    let redis = Redis::new();
    redis.add_orders(0..1_200);
    let (running, held) = consume::<Order>(spout(&redis));
    let mut unacked = held.take(1_200);
    unacked.drain(..100).for_each(Tracked::ack);
    eventually(|| redis.pending() == 1_100);
    assert!(!running.kill(Duration::ZERO).unwrap().drained);

    let (running, held) = consume::<Order>(spout(&redis));
    assert!(held.ack(1_100) == orders(100..1_200));
    running.kill(FOREVER).unwrap();
    assert_eq!(redis.pending(), 0);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn what_a_dead_consumer_held_is_reclaimed_and_a_deleted_entry_is_reported() {
    let redis = Redis::new();
    redis.run("XADD orders 1-0 id 9999");
    redis.add_orders(0..700);
    redis.run("XGROUP CREATE orders shop 0");
    redis.run("XREADGROUP GROUP shop dead STREAMS orders >");
    redis.run("XDEL orders 1-0");
    let (running, held) = consume::<Order>(spout(&redis).reclaim_after(Duration::from_millis(300)));
    assert!(held.ack(700) == orders(0..700));
    let metrics = running.kill(FOREVER).unwrap().metrics;
    assert_mentions(&metrics["orders"].errors[0].message, &["entry 1-0", "was deleted"]);
    assert_eq!((metrics["orders"].total.counters["deleted"], redis.pending()), (1, 0));
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_live_consumer_keeps_its_entries_fresh_and_offers_them_when_it_leaves() {
    let redis = Redis::new();
    redis.add_orders(0..1);
    let (running, held) = consume::<Order>(spout(&redis).reclaim_after(Duration::from_secs(2)));
    let _slow = held.take(1);
    let idle = || {
        let Value::Array(mut rows) = redis.call("XPENDING orders shop - + 1") else { panic!() };
        let Value::Int(millis) = rows.remove(0).into_sequence().unwrap()[2] else { panic!() };
        millis
    };
    let mut before = idle();
    eventually(|| {
        let now = idle();
        now < std::mem::replace(&mut before, now)
    });
    running.kill(Duration::ZERO).unwrap();
    assert!(idle() >= 2_000);
    assert_eq!(held.0.len(), 0);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn tasks_share_a_stream_through_a_crash_of_the_server() {
    let (mut redis, held) = (Redis::new(), Keep::<Order>::new());
    redis.add_orders(0..2_000);
    let running = start(topology! {
        spout orders(executors = 3) = spout::<Order>(&redis).max_tries(1);
        bolt held = held.clone();
        orders => held by global;
    });
    eventually(|| held.0.len() == 2_000);
    redis.crash();
    let mut seen = held.ack(2_000);
    eventually(|| running.metrics()["orders"].total.errors > 3);
    redis.start();
    redis.add_orders(2_000..4_000);
    seen.extend(held.ack(2_000));
    eventually(|| redis.pending() == 0);
    assert_eq!(running.kill(FOREVER).unwrap().acked, 4_000);
    assert!(BTreeSet::from_iter(seen) == BTreeSet::from_iter(orders(0..4_000)));
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_stream_that_is_lost_is_joined_again() {
    let redis = Redis::new();
    redis.add_orders(0..1);
    let (_running, held) = consume::<Order>(spout(&redis));
    assert_eq!(held.ack(1), orders(0..1));
    redis.run("DEL orders");
    redis.add_orders(1..2);
    assert_eq!(held.ack(1), orders(1..2));
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_bad_entry_ends_the_run_or_is_a_dead_letter() {
    let (redis, letters) = (Redis::new(), Keep::<DeadLetter<Entry>>::new());
    redis.run("XADD orders 1-0 id 7up");
    let error = consume::<Order>(spout(&redis)).0.wait().unwrap_err();
    assert_mentions(error, &["entry 1-0 of stream `orders`", "in field `id`", "dead_letters"]);

    let running = start(topology! {
        spout orders = spout::<Order>(&redis);
        bolt letters = letters.clone();
        orders => _;
        orders.dead_letters => letters by global;
    });
    eventually(|| letters.0.len() == 1);
    assert_eq!(redis.pending(), 1);
    let entry = Entry { id: "1-0".into(), fields: vec![("id".into(), "7up".into())] };
    assert_eq!(letters.ack(1)[0].tuple, entry);
    running.kill(FOREVER).unwrap();
    assert_eq!(redis.pending(), 0);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_key_of_another_type_is_an_error_at_the_start() {
    let redis = Redis::new();
    redis.run("SET orders none");
    let error = consume::<Order>(spout(&redis)).0.wait().unwrap_err();
    assert_mentions(error, &["in open", "stream `orders`", "WRONGTYPE"]);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_tuple_may_be_the_json_in_one_field() {
    let redis = Redis::new();
    redis.run(r#"XADD orders * by ada data {"id":7}"#);
    let (_running, held) = consume::<Order>(spout(&redis).json_field("data"));
    assert_eq!(held.ack(1), orders(7..8));
}

#[tuple]
#[derive(PartialEq)]
enum Size {
    Small,
    Exactly(u8),
}

#[tuple]
#[derive(PartialEq)]
struct Mixed {
    text: String,
    letter: char,
    big: i128,
    ratio: f64,
    flag: bool,
    note: Option<String>,
    table: BTreeMap<String, Vec<u8>>,
    size: Size,
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn the_spout_reads_back_what_the_sink_writes() {
    let mixed = (any::<(char, i128, f64, bool, Option<String>, Option<u8>)>(), ".*|null|7|\"a\"");
    let mixed = mixed.prop_map(|((letter, big, ratio, flag, note, size), text)| {
        let table = BTreeMap::from([(text.clone(), Vec::from_iter(size))]);
        Mixed {
            text,
            letter,
            big,
            ratio,
            flag,
            note,
            table,
            size: size.map_or(Size::Small, Size::Exactly),
        }
    });
    let (redis, mut runner) = (Redis::new(), TestRunner::deterministic());
    let tuples = Vec::from_iter((0..300).map(|_| mixed.new_tree(&mut runner).unwrap().current()));
    let topology = topology! {
        spout tuples = Reliable::iter(tuples.clone());
        bolt store = RedisSink::stream(redis.url(), "orders");
        tuples => store by shuffle;
    };
    start(topology).wait().unwrap();
    let (_running, held) = consume::<Mixed>(spout(&redis));
    assert_eq!(held.ack(300), tuples);
}
