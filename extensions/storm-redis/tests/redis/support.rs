//! A server that a test can crash.

use std::path::Path;
use std::process::Stdio;

use storm_core::Tuple;
use storm_local::Running;
use storm_macros::{topology, tuple};
use storm_redis::redis::{self, FromRedisValue, Value};
use storm_redis::{Cmd, StreamSpout, cmd};
use tempfile::TempDir;
use test_support::{ChildGuard, server};
pub use test_support::{FOREVER, Keep, assert_mentions, eventually, start};

#[tuple]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    pub id: u64,
}

/// It listens on a socket file, so that no other server can be reached by mistake.
pub struct Redis {
    process: Option<ChildGuard>,
    folder: TempDir,
}

impl Redis {
    pub fn stopped() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), process: None }
    }

    pub fn new() -> Self {
        let mut redis = Self::stopped();
        redis.start();
        redis
    }

    pub fn url(&self) -> String {
        format!("redis+unix://{}", self.folder.path().join("redis.sock").display())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn start(&mut self) {
        self.start_with(&[]);
    }

    pub fn start_with(&mut self, options: &[&str]) {
        let mut server = server::script("redis");
        server.arg(self.folder.path()).args(["--port", "0"]).args(options).stdout(Stdio::null());
        self.process = Some(ChildGuard::spawn(&mut server));
        eventually(|| {
            assert_eq!(
                self.process.as_mut().unwrap().try_wait().unwrap(),
                None,
                "Redis has exited"
            );
            self.try_call::<()>(&cmd("PING")).is_ok()
        });
    }

    pub fn crash(&mut self) {
        self.process = None;
    }

    pub fn try_call<T: FromRedisValue>(&self, command: &Cmd) -> redis::RedisResult<T> {
        command.query(&mut redis::Client::open(self.url())?)
    }

    /// Runs a command whose arguments have no spaces.
    #[track_caller]
    pub fn call<T: FromRedisValue>(&self, words: &str) -> T {
        self.try_call(Cmd::new().arg(Vec::from_iter(words.split(' ')))).unwrap()
    }

    #[track_caller]
    pub fn run(&self, words: &str) {
        self.call(words)
    }

    pub fn add_orders(&self, ids: std::ops::Range<u64>) {
        let mut pipeline = redis::pipe();
        ids.for_each(|id| _ = pipeline.cmd("XADD").arg("orders").arg("*").arg("id").arg(id));
        pipeline.exec(&mut redis::Client::open(self.url()).unwrap()).unwrap();
    }

    /// How many of the orders the group `shop` has read and not acked.
    pub fn pending(&self) -> u64 {
        self.call::<(u64, Value, Value, Value)>("XPENDING orders shop").0
    }
}

pub fn spout<T: Tuple>(redis: &Redis) -> StreamSpout<T> {
    StreamSpout::new(redis.url(), "orders", "shop").reclaim_after(FOREVER * 2)
}

pub fn consume<T: Tuple>(spout: StreamSpout<T>) -> (Running, Keep<T>) {
    let held = Keep::new();
    let topology = topology! {
        spout orders = spout;
        bolt held = held.clone();
        orders => held by global;
    };
    (start(topology), held)
}

pub fn orders(ids: std::ops::Range<u64>) -> Vec<Order> {
    ids.map(|id| Order { id }).collect()
}
