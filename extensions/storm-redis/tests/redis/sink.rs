//! The sink acks what Redis has accepted, and waits out outages.

use std::sync::mpsc;

use storm_local::{DeadLetter, Reliable};
use storm_macros::topology;
use storm_redis::{Cmd, RedisSink, cmd};

use crate::support::*;

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn commands_are_pipelined_and_text_stays_text() {
    let redis = Redis::new();
    let texts = Vec::from_iter((0..5_000).map(|number| format!("{number} \"\r\nFLUSHALL\r\n")));
    let sink =
        RedisSink::new(redis.url(), |text: &String| Ok(cmd("RPUSH").arg("log").arg(text).take()));
    let topology = topology! {
        spout texts = Reliable::iter(texts.clone());
        bolt store = sink.batch(1_000, FOREVER);
        texts => store by shuffle;
    };
    assert_eq!(start(topology).wait().unwrap().acked, 5_000);
    let stats: String = redis.call("INFO stats");
    let reads = stats.lines().find_map(|line| line.strip_prefix("total_reads_processed:")).unwrap();
    assert!(reads.parse::<u32>().unwrap() < 500, "{reads}");
    assert!(redis.call::<Vec<String>>("LRANGE log 0 -1") == texts);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_refused_command_fails_only_its_tuple_and_repeats_no_other() {
    let (redis, letters) = (Redis::new(), Keep::<DeadLetter<u64>>::new());
    redis.run("RPUSH list a");
    let sink = RedisSink::new(redis.url(), |&number: &u64| match number {
        13 => Ok(cmd("INCR").arg("list").take()),
        14 => Ok(Cmd::new()),
        _ => Ok(cmd("INCR").arg("count").take()),
    });
    let running = start(topology! {
        spout numbers = Reliable::iter(0..100_u64);
        bolt store = sink;
        bolt letters = letters.clone();
        numbers => store by shuffle;
        numbers.dead_letters => letters by shuffle;
    });
    let mut letters = letters.ack(2);
    running.wait().unwrap();
    letters.sort_by_key(|letter| letter.tuple);
    assert_eq!(Vec::from_iter(letters.iter().map(|it| (it.tuple, it.tries))), [(13, 1), (14, 1)]);
    assert_mentions(&letters[0].cause, &["`store`", "WRONGTYPE"]);
    assert_eq!(redis.call::<u64>("GET count"), 98);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_crash_or_a_full_server_uses_no_tries_and_loses_nothing() {
    let (mut redis, (numbers, receiver)) = (Redis::new(), mpsc::channel());
    let running = start(topology! {
        spout numbers = Reliable::channel(receiver).max_tries(1);
        bolt store = RedisSink::new(redis.url(), |n: &u64| Ok(cmd("SADD").arg("all").arg(n).take()));
        numbers => store by shuffle;
    });
    let stats = || running.metrics()["numbers"].total.clone();
    let send_and_fail = |batch: std::ops::Range<u64>| {
        let before = stats().failed;
        batch.for_each(|number| numbers.send(number).unwrap());
        eventually(|| stats().failed > before + 200);
    };
    (0..100).for_each(|number| numbers.send(number).unwrap());
    eventually(|| stats().acked == 100);

    redis.crash();
    send_and_fail(100..200);
    assert_eq!(stats().acked, 100);
    redis.start();
    eventually(|| stats().acked == 200);

    redis.run("CONFIG SET maxmemory 1");
    send_and_fail(200..300);
    redis.run("CONFIG SET maxmemory 0");
    drop(numbers);
    assert_eq!(running.wait().unwrap().acked, 300);
    assert_eq!(redis.call::<u64>("SCARD all"), 300);
}
