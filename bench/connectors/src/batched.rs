//! `Batched` beside a plain sink, which adds up the same tuples and acks each as its call returns.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use storm_local::Batched;
use storm_macros::topology;

use crate::harness::{Bench, Case};
use crate::reliable::{Plain, Sample, time_checked, time_plain};

pub fn run(bench: &Bench) -> Result<()> {
    compare::<u64>(bench, "8 bytes", 30_000_000)?;
    compare::<(u64, String)>(bench, "1 KB", 2_000_000)
}

fn compare<T: Sample>(bench: &Bench, size: &str, count: u64) -> Result<()> {
    let cases = vec![
        Case::new("a plain sink", || time_plain::<T>(count)),
        Case::new("batches of 1,000", || time_batched::<T>(count, 1_000)).target(0.6),
        Case::new("batches of 100", || time_batched::<T>(count, 100)),
    ];
    bench.compare(&format!("`Batched`, {size}"), count, cases)
}

fn time_batched<T: Sample>(count: u64, max_size: usize) -> Result<Duration> {
    let total = Arc::<AtomicU64>::default();
    let written = total.clone();
    let sink = Batched::new(max_size, Duration::from_millis(100), move |samples: &[T]| {
        written.fetch_add(samples.iter().map(T::number).sum(), Relaxed);
        Ok(())
    });
    let topology = topology! {
        spout source = Plain { next: 0, count, make: T::new };
        bolt sink = sink;
        source => sink by shuffle;
    };
    time_checked(topology, count, &total)
}
