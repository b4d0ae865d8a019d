//! Starts the Python components, and collects what topologies emit.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use storm_core::prelude::*;
use storm_local::{LocalCluster, Report, RunError, Running};
use storm_macros::bolt;
use storm_multilang::Shell;

/// Long enough for a starved machine. No passing test waits it out.
pub const DEADLINE: Duration = Duration::from_secs(300);
/// What a test of a hang waits out. It must also cover starting Python.
pub const HANG: Duration = Duration::from_secs(8);

pub fn python() -> Shell {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python");
    Shell::new("python3").current_dir(folder).timeout(DEADLINE)
}

pub fn pystorm(class: &str) -> Shell {
    python().args(["components.py", class])
}

pub fn start(config: Config, topology: Topology) -> Running {
    LocalCluster::new().submit("test", config, topology).unwrap()
}

pub fn run(topology: Topology) -> Result<Report, RunError> {
    start(Config::default().message_timeout(DEADLINE), topology).wait()
}

pub fn restarts(report: &Report, component: &str) -> u64 {
    report.metrics[component].total.counters.get("child_restarts").copied().unwrap_or(0)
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

/// A sink. Its clones share what they have received.
#[derive(Clone)]
pub struct Collect<T>(Arc<Mutex<Vec<T>>>);

#[bolt]
impl<T: Tuple> Collect<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().clone()
    }

    fn execute(&mut self, input: T) {
        self.0.lock().push(input);
    }
}

impl<T: Tuple + Ord> Collect<T> {
    /// In order, and without the repeats that replays bring.
    pub fn distinct(&self) -> Vec<T> {
        std::collections::BTreeSet::from_iter(self.all()).into_iter().collect()
    }
}
