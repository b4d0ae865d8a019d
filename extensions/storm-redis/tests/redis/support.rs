//! A server that a test can crash, and a sink that collects.

use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use storm_core::prelude::*;
use storm_local::{LocalCluster, Running};
use storm_macros::{bolt, tuple};
use storm_redis::redis::{self, FromRedisValue, Value};
use storm_redis::{Cmd, cmd};
use tempfile::TempDir;

/// Long enough for a starved machine. No passing test waits it out.
pub const DEADLINE: Duration = Duration::from_secs(300);

#[tuple]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    pub id: u64,
}

/// It listens on a socket file, so that no other server can be reached by mistake.
pub struct Redis {
    folder: TempDir,
    process: Option<Child>,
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

    pub fn start(&mut self) {
        let mut server = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../servers/redis"));
        server.arg(self.folder.path()).args(["--port", "0"]).stdout(Stdio::null());
        self.process = Some(server.spawn().unwrap());
        wait_until(|| {
            assert_eq!(
                self.process.as_mut().unwrap().try_wait().unwrap(),
                None,
                "Redis has exited"
            );
            self.try_call::<()>(&cmd("PING")).is_ok()
        });
    }

    pub fn crash(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).unwrap();
        }
    }

    fn try_call<T: FromRedisValue>(&self, command: &Cmd) -> redis::RedisResult<T> {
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

impl Drop for Redis {
    fn drop(&mut self) {
        self.crash();
    }
}

pub fn start(topology: Topology) -> Running {
    let config = Config::default().message_timeout(DEADLINE);
    LocalCluster::new().submit("test", config, topology).unwrap()
}

#[track_caller]
pub fn wait_until(mut is_met: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_met() {
        assert!(began.elapsed() < DEADLINE, "the condition was never met");
        thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

/// A sink that keeps its tuples unacked until the test takes them. Its clones share them.
#[derive(Clone)]
pub struct Hold<T>(Arc<Mutex<Vec<Tracked<T>>>>);

#[bolt]
impl<T: Tuple> Hold<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn len(&self) -> usize {
        self.0.lock().len()
    }

    /// Waits for at least so many, and takes all that there are.
    #[track_caller]
    pub fn take(&self, count: usize) -> Vec<Tracked<T>> {
        wait_until(|| self.len() >= count);
        std::mem::take(&mut self.0.lock())
    }

    #[track_caller]
    pub fn ack(&self, count: usize) -> Vec<T> {
        let parts = self.take(count).into_iter().map(Tracked::into_parts);
        parts.map(|(tuple, receipt)| (tuple, receipt.ack()).0).collect()
    }

    fn execute(&mut self, input: Tracked<T>) {
        self.0.lock().push(input);
    }
}
