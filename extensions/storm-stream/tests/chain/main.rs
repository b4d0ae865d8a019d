//! The fluent chain, through its public API.

#[path = "../support/mod.rs"]
mod support;

mod components;
mod failures;
mod graph;
mod keyed;
mod random;
mod steps;
mod windows;

use storm_core::prelude::*;
use storm_local::testkit::Simulator;
use storm_local::{Reliable, Report, RunError};
use storm_stream::{Flow, Stream};
use test_support::Log;

/// A source with no state, so that its topology tracks trees.
fn numbers(flow: &Flow, end: u64) -> Stream<u64> {
    flow.source("numbers", Reliable::iter(0..end))
}

fn collect<T: Send + 'static, Late>(stream: Stream<T, Late>) -> Log<T> {
    let log = Log::new();
    let kept = log.clone();
    stream.for_each(move |value| kept.push(value));
    log
}

fn try_run(flow: Flow) -> Result<Report, RunError> {
    Simulator::new(1).start(Config::default(), flow.build()).unwrap().wait()
}

fn run(flow: Flow) -> Report {
    try_run(flow).unwrap()
}

fn executed(report: &Report, bolt: &str) -> u64 {
    report.metrics.component(bolt).unwrap().total.executed
}
