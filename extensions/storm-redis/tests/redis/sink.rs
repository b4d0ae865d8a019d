//! The sink acks what Redis has accepted, and waits out outages.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;

use storm_core::Tuple;
use storm_local::{DeadLetter, Reliable, RunError, Running};
use storm_macros::{topology, tuple};
use storm_redis::{Cmd, RedisSink, cmd};
use test_support::Log;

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
fn through_a_crash_or_a_full_server_nothing_is_replayed_or_reordered() {
    let (mut redis, (numbers, receiver)) = (Redis::new(), mpsc::channel());
    let running = start(topology! {
        spout numbers = Reliable::channel(receiver).max_tries(1);
        bolt store = RedisSink::new(redis.url(), |n: &u64| Ok(cmd("RPUSH").arg("all").arg(n).take()));
        numbers => store by shuffle;
    });
    let acked = || running.metrics()["numbers"].total.acked;
    let send = |batch: Range<u64>| batch.for_each(|number| numbers.send(number).unwrap());
    send(0..100);
    eventually(|| acked() == 100);

    redis.crash();
    send(100..5_000);
    await_outage(&running, &["is unavailable"]);
    assert_eq!(acked(), 100);
    redis.start();
    eventually(|| acked() == 5_000);

    redis.run("CONFIG SET maxmemory 1");
    send(5_000..6_000);
    await_outage(&running, &["OOM", "raise `maxmemory`"]);
    redis.run("CONFIG SET maxmemory 0");
    drop(numbers);
    assert_eq!(running.wait().unwrap().failed, 0);
    assert!(redis.call::<Vec<u64>>("LRANGE all 0 -1") == Vec::from_iter(0..6_000));
}

/// Waits until the sink has met this error twice.
#[track_caller]
fn await_outage(running: &Running, phrases: &[&str]) {
    eventually(|| {
        let errors = running.metrics()["store"].errors.clone().into_iter();
        errors.filter(|error| phrases.iter().all(|it| error.message.contains(it))).count() > 1
    });
}

/// Dead letters are not wired, so one would end the run.
fn write<T: Tuple>(tuples: impl IntoIterator<Item = T>, sink: RedisSink<T>) -> Running {
    let tuples = Vec::from_iter(tuples);
    start(topology! {
        spout tuples = Reliable::iter(tuples).max_tries(1);
        bolt store = sink.batch(1_000, FOREVER);
        tuples => store by shuffle;
    })
}

fn from_words(url: String) -> RedisSink<String> {
    RedisSink::new(url, |words: &String| {
        Ok(Cmd::new().arg(Vec::from_iter(words.split(' '))).take())
    })
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_fault_of_the_server_is_an_outage() {
    // The SHA-1 of `return(1)`.
    let evalsha = "EVALSHA 930269f31393d0be681588b6ab08dccee7d6bb67 0";
    let cases = [
        ("PING", evalsha, "NOSCRIPT", "SCRIPT LOAD return(1)"),
        ("ACL SETUSER default -incr", "INCR n", "NOPERM", "ACL SETUSER default +incr"),
        ("ACL SETUSER default resetkeys", "INCR n", "NOPERM", "ACL SETUSER default allkeys"),
        (
            "ACL SETUSER default -incr",
            "EVAL return(redis.call('INCR','n')) 0",
            "that user's ACL",
            "ACL SETUSER default +incr",
        ),
        (
            "CONFIG SET min-replicas-to-write 1",
            "INCR n",
            "NOREPLICAS",
            "CONFIG SET min-replicas-to-write 0",
        ),
    ];
    let redis = Redis::new();
    for (harm, command, phrase, cure) in cases {
        redis.run(harm);
        let running = write(vec![command.to_owned(); 10], from_words(redis.url()));
        await_outage(&running, &[phrase]);
        redis.run(cure);
        assert_eq!(running.wait().unwrap().acked, 10);
    }
    assert_eq!(redis.call::<u64>("GET n"), 40);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_command_that_a_full_server_lets_pass_neither_overtakes_nor_keeps_repeating() {
    let redis = Redis::new();
    redis.run("RPUSH list a b c d e");
    redis.run("CONFIG SET maxmemory 1");
    let commands = ["SET key 1", "DEL key", "LPOP list"].map(String::from);
    let running = write(commands, from_words(redis.url()));
    eventually(|| running.metrics()["store"].total.errors > 4);
    redis.run("CONFIG SET maxmemory 0");
    running.wait().unwrap();
    assert_eq!((redis.call::<u64>("EXISTS key"), redis.call::<u64>("LLEN list")), (0, 3));
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn one_key_of_the_wrong_type_makes_no_stream_of_dead_letters() {
    let (redis, letters) = (Redis::new(), Log::<DeadLetter<Order>>::new());
    let custom = RedisSink::new(redis.url(), |order: &Order| {
        Ok(cmd("XADD").arg(&["orders", "*", "id"]).arg(order.id).take())
    });
    for (sink, most_letters) in [(RedisSink::stream(redis.url(), "orders"), 0), (custom, 100)] {
        redis.run("SET orders none");
        let running = start(topology! {
            spout tuples = Reliable::iter(orders(0..3_000));
            bolt store = sink;
            bolt letters = letters.clone();
            tuples => store by shuffle;
            tuples.dead_letters => letters by shuffle;
        });
        await_outage(&running, &["WRONGTYPE", "rename that key"]);
        redis.run("DEL orders");
        running.wait().unwrap();
        let written: usize = redis.call("XLEN orders");
        assert_eq!((letters.take().len(), written), (most_letters, 3_000 - most_letters));
    }
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_cluster_or_a_misspelt_command_ends_the_run() {
    let redis = Redis::new();
    let error = write(["SETT a 1".to_owned()], from_words(redis.url())).wait().unwrap_err();
    assert_mentions(error, &["bolt `store`", "unknown command 'SETT'", "check the command's name"]);

    // A node of a cluster says this of another's key.
    let moved = RedisSink::new(redis.url(), |_: &u64| {
        Ok(cmd("EVAL").arg("return redis.error_reply('MOVED 1 127.0.0.1:1')").arg(0).take())
    });
    assert_mentions(write([1], moved).wait().unwrap_err(), &["bolt `store`", "Redis Cluster"]);
}

#[tuple]
struct Reading {
    #[redact]
    owner: Option<String>,
    values: Option<Vec<f64>>,
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_tuple_that_is_no_entry_fails_with_the_cause() {
    let redis = Redis::new();
    let cases = [
        (Some(vec![1.0, f64::NAN]), "`values`, NaN"),
        (Some(vec![f64::INFINITY]), "`values`, inf"),
        (None, "no named field with a value"),
    ];
    for (values, cause) in cases {
        let sink = RedisSink::stream(redis.url(), "readings");
        assert_mentions(
            write([Reading { owner: None, values }], sink).wait().unwrap_err(),
            &[cause],
        );
    }
    assert_eq!(redis.call::<u64>("XLEN readings"), 0);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_refusal_that_quotes_a_redacted_value_is_scrubbed() {
    let redis = Redis::new();
    let scripts = [("EVAL", "return redis.error_reply('ERR bad ' .. ARGV[1])"), ("EVALL", "")];
    for (name, script) in scripts {
        let sink = RedisSink::new(redis.url(), move |reading: &Reading| {
            Ok(cmd(name).arg(script).arg(0).arg(&reading.owner).take())
        });
        let running = write([Reading { owner: Some("Lovelace".into()), values: None }], sink);
        let everything = format!("{} {:?}", running.wait().unwrap_err(), running.metrics());
        assert_mentions(&everything, &["refused `EVAL", "<redacted>"]);
        assert!(!everything.contains("Lovelace"), "{everything}");
    }
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_kill_ends_while_the_server_is_silent() {
    let redis = Redis::new();
    redis.run("CLIENT PAUSE 600000 WRITE");
    let running = write(orders(0..10), RedisSink::stream(redis.url(), "orders"));
    eventually(|| redis.call::<String>("INFO clients").contains("blocked_clients:1"));
    let outcome = running.kill(Duration::ZERO);
    assert!(!matches!(outcome, Err(RunError::Stuck(_))), "{outcome:?}");
    let errors = running.metrics()["store"].errors.clone();
    assert_mentions(&errors.last().unwrap().message, &["10 of this task's tuples not written"]);
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_map_is_written_as_a_struct_is() {
    let redis = Redis::new();
    let map = [("a", Some("x\"y")), ("b", None)];
    let map = BTreeMap::from(map.map(|(name, text)| (name.to_owned(), text.map(str::to_owned))));
    write([map], RedisSink::stream(redis.url(), "maps")).wait().unwrap();
    let entries: Vec<Vec<(String, Vec<String>)>> = redis.call("XRANGE maps - +");
    assert_eq!(entries[0][0].1, ["a", "x\"y"]);
}
