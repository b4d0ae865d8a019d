//! `cargo run --example rebalance`
//!
//! The metrics name the bolt that holds a topology up, and `rebalance` gives it more executors
//! while it runs. Its tasks move with their state and queues, so no tuple is lost or repeated.

use std::thread;
use std::time::Duration;

use anyhow::Context as _;
use storm_core::prelude::*;
use storm_local::{LocalCluster, Reliable, Report, Running};
use storm_macros::{bolt, topology};

const WINDOW: Duration = Duration::from_secs(1);
const TASKS: usize = 8;

/// Stands for a blocking call to a slow service.
#[derive(Clone)]
struct Fetch;

#[bolt]
impl Fetch {
    fn execute(&mut self, page: u64, out: &mut Out<u64>) {
        thread::sleep(Duration::from_millis(5));
        out.emit(page);
    }
}

#[derive(Clone)]
struct Store;

#[bolt]
impl Store {
    fn execute(&mut self, _page: u64) {}
}

/// Watches for a window, and returns the pages per second and the name of the bottleneck.
fn observe(running: &Running) -> anyhow::Result<(f64, String)> {
    thread::sleep(WINDOW);
    let metrics = running.metrics();
    let rate = metrics["pages"].recent.acked as f64 / metrics.window.as_secs_f64();
    let slowest = metrics.bottleneck().context("no bolt is busy enough to be a bottleneck")?;
    println!(
        "{rate:4.0} pages/s; the bottleneck is `{}`, at capacity {:.2} with executors = {}",
        slowest.name, slowest.recent.capacity, slowest.executors
    );
    Ok((rate, slowest.name.clone()))
}

/// Returns the speed-up, and the report.
fn run() -> anyhow::Result<(f64, Report)> {
    let topology = topology! {
        spout pages = Reliable::iter(0_u64..);
        // Tasks are fixed for a topology's life, so spare ones leave room to grow.
        bolt fetch(executors = 1, tasks = TASKS) = Fetch;
        bolt store = Store;

        pages => fetch by shuffle;
        fetch => store by shuffle;
    };
    let config = Config::default().metrics_window(WINDOW);
    let running = LocalCluster::new().submit("rebalance", config, topology)?;

    let (before, bottleneck) = observe(&running)?;
    running.rebalance(&bottleneck, TASKS)?;
    let (after, _) = observe(&running)?;
    Ok((after / before, running.kill(Duration::from_secs(10))?))
}

fn main() -> anyhow::Result<()> {
    let (speed_up, Report { emitted, acked, failed, .. }) = run()?;
    println!("{speed_up:.1} times as fast; {emitted} emitted, {acked} acked, {failed} failed");
    Ok(())
}

#[test]
fn the_bottleneck_speeds_up_and_loses_nothing() {
    let (speed_up, report) = run().unwrap();
    // Near eight, but a crowded machine may fall well short.
    assert!(speed_up > 2.0, "{speed_up}");
    assert_eq!(report.metrics["fetch"].executors, TASKS);
    assert_eq!(report.acked, report.emitted);
    assert_eq!(report.metrics["store"].total.executed, report.emitted);
}
