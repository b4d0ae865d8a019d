//! Every entry is processed or a dead letter before Redis hears of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use storm_core::prelude::*;
use storm_local::{DeadLetter, Reliable};
use storm_macros::{topology, tuple};
use storm_redis::redis::Value;
use storm_redis::{Entry, RedisSink, StreamSpout, cmd};

use crate::support::*;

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
    assert_mentions(running.kill(FOREVER).unwrap_err(), &["entry 1-0", "was deleted"]);
    let metrics = running.metrics();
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
fn a_stream_that_is_lost_is_reported_and_joined_again() {
    let redis = Redis::new();
    redis.add_orders(0..1);
    let (running, held) = consume::<Order>(spout(&redis));
    assert_eq!(held.ack(1), orders(0..1));
    redis.run("DEL orders");
    redis.run("XADD orders 9999999999999-0 id 1");
    assert_eq!(held.ack(1), orders(1..2));
    assert_mentions(running.kill(FOREVER).unwrap_err(), &["stream `orders`", "has vanished"]);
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
    let entry = Entry { id: "1-0".into(), fields: vec![("id".into(), "7up".into())], bytes: None };
    assert_eq!(letters.ack(1)[0].tuple, entry);
    running.kill(FOREVER).unwrap();
    assert_eq!(redis.pending(), 0);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_dead_letter_keeps_bytes_that_are_not_text() {
    let (redis, letters) = (Redis::new(), Keep::<DeadLetter<Entry>>::new());
    redis.try_call::<()>(cmd("XADD").arg(&["orders", "*", "id"]).arg(b"caf\xe9")).unwrap();
    let _running = start(topology! {
        spout orders = spout::<Order>(&redis);
        bolt letters = letters.clone();
        orders => _;
        orders.dead_letters => letters by global;
    });
    assert_eq!(letters.ack(1)[0].tuple.bytes, Some(vec![(b"id".into(), b"caf\xe9".into())]));
}

#[tuple]
struct Card {
    #[redact]
    number: u64,
}

#[tuple]
struct Payment {
    rate: f64,
    card: Card,
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn an_error_names_the_field_and_the_cause_but_no_redacted_value() {
    let cases = [
        (r#"rate 1.5 card {"number":"4111-2222"}"#, None, ["`card`", "expected u64"]),
        (r#"rate 1.5 card 4111-2222"#, None, ["`card`", "expected struct Card"]),
        (r#"rate NaN card {"number":4111}"#, None, ["`rate`", "is not JSON"]),
        (r#"all {"rate":1,"card":{"number":"4111-2222"}}"#, Some("all"), ["card.number", "u64"]),
    ];
    let redis = Redis::new();
    for (fields, json_field, phrases) in cases {
        redis.run("DEL orders");
        redis.run(&format!("XADD orders 1-0 {fields}"));
        let spout = json_field.into_iter().fold(spout(&redis), StreamSpout::json_field);
        let error = consume::<Payment>(spout).0.wait().unwrap_err();
        assert_mentions(&error, &phrases);
        assert!(!format!("{error:?}").contains("4111"), "{error}");
    }
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_full_server_is_drained() {
    let redis = Redis::new();
    redis.add_orders(0..1_000);
    redis.run("XGROUP CREATE orders shop 0");
    redis.run("CONFIG SET maxmemory 1");
    let (running, held) = consume::<Order>(spout(&redis).reclaim_after(Duration::from_millis(200)));
    assert!(held.ack(1_000) == orders(0..1_000));
    // It joins again after any error.
    redis.run("CLIENT KILL TYPE normal");
    redis.run("XGROUP SETID orders shop 0");
    assert!(held.ack(1_000) == orders(0..1_000));
    running.kill(FOREVER).unwrap();
    assert_eq!(redis.pending(), 0);

    let newcomer = StreamSpout::<Order>::new(redis.url(), "orders", "audit");
    assert_mentions(consume(newcomer).0.wait().unwrap_err(), &["group `audit`", "`maxmemory`"]);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn large_entries_are_read_ahead_by_their_bytes() {
    let redis = Redis::new();
    let padding = "x".repeat(1 << 20);
    (0..80).for_each(|id| redis.run(&format!("XADD orders * id {id} padding {padding}")));
    let held = Keep::<Order>::new();
    let running = start(topology! {
        spout orders(max_pending = 1) = spout::<Order>(&redis);
        bolt held = held.clone();
        orders => held by global;
    });
    for id in 0..80 {
        let [order] = held.take(1).try_into().unwrap();
        let groups: Vec<BTreeMap<String, Value>> = redis.call("XINFO GROUPS orders");
        let Value::Int(read) = groups[0]["entries-read"] else { panic!() };
        assert!(read <= id + 4, "{read} were read at {id}");
        order.ack();
    }
    running.kill(FOREVER).unwrap();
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
