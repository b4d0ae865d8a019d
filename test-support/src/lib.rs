//! What the tests of several crates have in common. What only one crate's tests need stays in the
//! `support` module beside them.

mod counting;
mod gather;
mod log;
mod numbers;
mod process;
mod saver;
pub mod server;
mod sums;
mod wait;

use std::time::Duration;

pub use counting::Counting;
pub use gather::Gather;
pub use log::{Keep, Log};
pub use numbers::Numbers;
pub use process::{ChildGuard, child_orders, free_addresses};
use proptest::test_runner::{self, RngSeed};
pub use saver::Saver;
use storm_core::{Config, Topology};
use storm_local::{LocalCluster, Report, RunError, Running};
pub use sums::Sums;
pub use wait::{FOREVER, eventually, poll_until};

/// So many milliseconds.
pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// So many seconds.
pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Starts a topology called `test` on real threads.
#[track_caller]
pub fn submit(config: Config, topology: Topology) -> Running {
    LocalCluster::new().submit("test", config, topology).unwrap()
}

/// Starts a topology whose trees do not time out, even on a starved machine.
#[track_caller]
pub fn start(topology: Topology) -> Running {
    submit(Config::default().message_timeout(FOREVER), topology)
}

/// As [`start`], and waits for the end.
#[track_caller]
pub fn run(topology: Topology) -> Result<Report, RunError> {
    start(topology).wait()
}

/// The items in ascending order.
pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// Checks that the text has every one of the phrases.
#[track_caller]
pub fn assert_mentions(text: impl ToString, phrases: &[&str]) {
    let text = text.to_string();
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in: {text}");
    }
}

/// Has a property test try the same cases on every run.
pub fn seeded(cases: u32) -> test_runner::Config {
    let rng_seed = RngSeed::Fixed(1);
    test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// Checks that a run ended because its store or a sink found that another had taken over.
#[track_caller]
pub fn assert_superseded(error: RunError) {
    let is_fenced = matches!(error, RunError::Fenced { .. });
    assert!(is_fenced || error.to_string().contains("a newer run"), "{error}");
}
