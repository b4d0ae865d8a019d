//! Starts the Python components.

use std::time::Duration;

use storm_local::Report;
use storm_multilang::Shell;
pub use test_support::{FOREVER, Log, assert_mentions, eventually, run, submit};

/// What a test of a hang waits out. It must also cover starting Python.
pub const HANG: Duration = Duration::from_secs(8);

pub fn python() -> Shell {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python");
    Shell::new("python3").current_dir(folder).timeout(FOREVER)
}

pub fn pystorm(class: &str) -> Shell {
    python().args(["components.py", class])
}

pub fn restarts(report: &Report, component: &str) -> u64 {
    report.metrics[component].total.counters.get("child_restarts").copied().unwrap_or(0)
}
