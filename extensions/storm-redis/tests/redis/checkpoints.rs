//! In a stateful topology the spout goes on from the checkpoint, and the group only follows.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::time::Duration;

use storm_core::Config;
use storm_local::{Checkpoints, RunError, Running};
use storm_macros::topology;
use storm_redis::redis::{FromRedisValue, Value};
use test_support::{Gather, Saver, ms, submit};

use crate::support::*;

struct Job {
    redis: Redis,
    orders: Gather<Order>,
}

impl Job {
    fn new() -> Self {
        Self { redis: Redis::new(), orders: Gather::new() }
    }

    /// The order `n` is the entry `n-0`.
    fn add(&self, ids: Range<u64>) {
        ids.for_each(|id| self.redis.run(&format!("XADD orders {id}-0 id {id}")));
    }

    fn start(&self, tasks: usize, period: Duration) -> Running {
        self.orders.calls.take();
        let topology = topology! {
            spout orders(executors = tasks) = spout::<Order>(&self.redis);
            bolt gather = self.orders.clone();
            orders => gather by global;
        };
        let checkpoints = Checkpoints::folder(self.redis.folder().join("state"));
        submit(Config::default().checkpoints(checkpoints.every(period)), topology)
    }

    /// One run, which must get these orders and no others.
    #[track_caller]
    fn read(&self, tasks: usize, ids: Range<u64>) -> Result<(), RunError> {
        let running = self.start(tasks, ms(20));
        self.orders.calls.wait_for(ids.clone().count());
        self.await_quiet();
        let outcome = running.kill(FOREVER).map(drop);
        assert_eq!(self.orders.calls.all(), orders(ids));
        outcome
    }

    fn await_quiet(&self) {
        eventually(|| self.redis.call::<String>("INFO clients").contains("blocked_clients:1"));
    }

    /// The store goes back to how it is now, as if a crash had come before any later checkpoint.
    fn undo_checkpoints_of(&self, runs: impl FnOnce()) {
        let [state, copy] = ["state", "copy"].map(|name| self.redis.folder().join(name));
        fs::create_dir(&copy).unwrap();
        for file in fs::read_dir(&state).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.join(file.file_name())).unwrap();
        }
        runs();
        fs::remove_dir_all(&state).and_then(|()| fs::rename(copy, state)).unwrap();
    }

    fn group<T: FromRedisValue>(&self, property: &str) -> T {
        let mut groups: Vec<HashMap<String, Value>> = self.redis.call("XINFO GROUPS orders");
        T::from_redis_value(groups[0].remove(property).unwrap()).unwrap()
    }
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn a_restart_goes_back_to_the_checkpoint_wherever_the_group_is() {
    let mut job = Job::new();
    job.add(1..6);
    job.read(1, 1..6).unwrap();
    job.add(6..10);
    job.undo_checkpoints_of(|| job.read(3, 6..10).unwrap());
    job.read(2, 6..10).unwrap();

    job.redis.run("XGROUP DESTROY orders shop");
    let running = job.start(1, ms(20));
    job.await_quiet();
    job.redis.crash();
    job.redis.start();
    job.add(10..12);
    job.orders.calls.wait_for(2);
    running.kill(FOREVER).unwrap();
    assert_eq!(job.orders.result.all(), orders(1..12));
    assert_eq!((job.group("last-delivered-id"), job.group("lag")), ("11-0".to_owned(), 0));
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn the_group_gives_the_first_start_and_moves_only_with_a_checkpoint() {
    let job = Job::new();
    job.add(1..7);
    job.redis.run("XGROUP CREATE orders shop 0");
    job.redis.call::<Value>("XREADGROUP GROUP shop old COUNT 4 STREAMS orders >");
    job.redis.run("XACK orders shop 1-0 2-0");
    job.redis.run("XTRIM orders MINID 3");
    job.read(1, 3..7).unwrap();
    assert_eq!((job.redis.pending(), job.group("lag")), (0, 0));

    let running = job.start(1, FOREVER);
    job.await_quiet();
    job.add(7..9);
    job.orders.calls.wait_for(2);
    // The gauge is set with each commit.
    eventually(|| running.metrics()["orders"].total.gauges.get("lag") == Some(&2.0));
    assert_eq!(job.group::<String>("last-delivered-id"), "6-0");
    running.kill(FOREVER).unwrap();
    assert_eq!(job.group::<String>("last-delivered-id"), "8-0");
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn entries_that_go_before_a_checkpoint_has_them_are_reported_once() {
    let job = Job::new();
    job.add(1..6);
    job.redis.run("XTRIM orders MAXLEN 3");
    job.read(1, 3..6).unwrap();
    job.add(6..9);
    job.redis.run("XTRIM orders MINID 6");
    job.redis.run("XDEL orders 7-0 8-0");
    job.undo_checkpoints_of(|| job.read(1, 6..7).unwrap());

    job.add(9..11);
    job.redis.run("XTRIM orders MINID 9");
    assert_mentions(job.read(1, 9..11).unwrap_err(), &["that followed 5-0 were trimmed"]);
    job.add(11..13);
    job.redis.run("XTRIM orders MAXLEN 0");
    assert_mentions(job.read(1, 0..0).unwrap_err(), &["that followed 10-0 were trimmed"]);
    job.add(13..14);
    job.read(1, 13..14).unwrap();

    job.redis.run("DEL orders");
    job.add(20..22);
    assert_mentions(job.read(1, 20..22).unwrap_err(), &["stream `orders`", "was made anew"]);
    job.add(22..23);
    job.read(1, 22..23).unwrap();
}

#[test]
#[ignore = "needs Redis: run .ci/redis"]
fn version_1_of_the_place_opens() {
    let job = Job::new();
    let topology = topology! {
        spout orders = Saver(include_str!("place-v1.json").into());
        orders => _;
    };
    let checkpoints = Checkpoints::folder(job.redis.folder().join("state"));
    submit(Config::default().checkpoints(checkpoints), topology).wait().unwrap();
    job.add(1..5);
    job.redis.run("XTRIM orders MINID 3");
    job.read(1, 3..5).unwrap();
}
