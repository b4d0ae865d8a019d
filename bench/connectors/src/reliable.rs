//! `Reliable` beside a plain spout, which emits the same tuples with ids and keeps no copies.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use storm_core::prelude::*;
use storm_local::Reliable;
use storm_macros::{bolt, spout, topology};

use crate::harness::{Bench, Case, run_timed};

const CHANNEL_CAPACITY: usize = 4_096;
const RECORDS_PER_FAILURE: u64 = 1_000;

trait Sample: Tuple {
    fn new(number: u64) -> Self;
    fn number(&self) -> u64;
}

impl Sample for u64 {
    fn new(number: u64) -> Self {
        number
    }

    fn number(&self) -> u64 {
        *self
    }
}

impl Sample for (u64, String) {
    fn new(number: u64) -> Self {
        (number, "x".repeat(1_000))
    }

    fn number(&self) -> u64 {
        self.0
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    compare::<u64>(bench, "8 bytes", 20_000_000)?;
    compare::<(u64, String)>(bench, "1 KB", 2_000_000)
}

fn compare<T: Sample>(bench: &Bench, size: &str, count: u64) -> Result<()> {
    let samples = move || (0..count).map(T::new);
    let steady = move |spout| time_reliable::<T>(spout, count, u64::MAX);
    let stream = move || Reliable::stream(futures_util::stream::iter(samples()));
    let std_channel = move || {
        let (sender, receiver) = std::sync::mpsc::sync_channel(CHANNEL_CAPACITY);
        std::thread::spawn(move || samples().try_for_each(|sample| sender.send(sample)).is_ok());
        Reliable::channel(receiver)
    };
    let tokio_channel = move || {
        let (sender, receiver) = tokio::sync::mpsc::channel(CHANNEL_CAPACITY);
        std::thread::spawn(move || samples().try_for_each(|it| sender.blocking_send(it)).is_ok());
        Reliable::channel(receiver)
    };
    let sources = vec![
        Case::new("a plain spout", || time_plain::<T>(count)),
        Case::new("`iter`", || steady(Reliable::iter(samples()))).target(0.5),
        Case::new("`stream`", || steady(stream())).target(0.4),
        Case::new("`channel`, std", || steady(std_channel())).target(0.3),
        Case::new("`channel`, tokio", || steady(tokio_channel())).target(0.3),
    ];
    bench.compare(&format!("Sources, {size}"), count, sources)?;

    let failing = || time_reliable(Reliable::iter(samples()), count, RECORDS_PER_FAILURE);
    let failures = vec![
        Case::new("no failures", || steady(Reliable::iter(samples()))),
        Case::new("one in 1,000", failing).target(0.8),
    ];
    bench.compare(&format!("Failures, {size}"), count, failures)
}

fn time_plain<T: Sample>(count: u64) -> Result<Duration> {
    let (sink, total) = Sum::new(u64::MAX);
    let topology = topology! {
        spout source = Plain { next: 0, count, make: T::new };
        bolt sink = sink;
        source => sink by shuffle;
    };
    time_checked(topology, count, &total)
}

fn time_reliable<T: Sample>(spout: Reliable<T>, count: u64, fail_every: u64) -> Result<Duration> {
    let (sink, total) = Sum::new(fail_every);
    let topology = topology! {
        spout source = spout;
        bolt sink = sink;
        source => sink by shuffle;
    };
    time_checked(topology, count, &total)
}

fn time_checked(topology: Topology, count: u64, total: &AtomicU64) -> Result<Duration> {
    let (report, time) = run_timed(topology)?;
    ensure!(report.acked == count, "{} of {count} tuples were acked", report.acked);
    ensure!(total.load(Relaxed) == count * (count - 1) / 2, "the sum is wrong");
    Ok(time)
}

#[derive(Clone)]
struct Plain<F> {
    next: u64,
    count: u64,
    make: F,
}

#[spout]
impl<T: Sample, F: Fn(u64) -> T> Plain<F> {
    fn next_tuple(&mut self, out: &mut SpoutOut<T, u64>) -> Next {
        if self.next == self.count {
            return Next::Done;
        }
        out.emit_with_id((self.make)(self.next), self.next);
        self.next += 1;
        Next::Ready
    }
}

/// Adds up the samples' numbers, and fails one call in so many.
#[derive(Clone)]
struct Sum {
    sum: u64,
    fail_every: u64,
    calls: u64,
    total: Arc<AtomicU64>,
}

#[bolt]
impl Sum {
    fn new(fail_every: u64) -> (Self, Arc<AtomicU64>) {
        let total = Arc::<AtomicU64>::default();
        (Self { sum: 0, fail_every, calls: 0, total: total.clone() }, total)
    }

    fn execute<T: Sample>(&mut self, sample: T) -> Result<(), &'static str> {
        self.calls += 1;
        if self.calls == self.fail_every {
            self.calls = 0;
            return Err("its turn to fail");
        }
        self.sum += sample.number();
        Ok(())
    }

    fn cleanup(&mut self) {
        self.total.fetch_add(self.sum, Relaxed);
    }
}
