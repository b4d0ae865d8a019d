//! `Reliable` beside a plain spout, which emits the same tuples with ids and keeps no copies.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use storm_core::prelude::*;
use storm_local::Reliable;
use storm_macros::{bolt, spout, topology};

use crate::harness::{Bench, Case, run_timed};

const CHANNEL_CAPACITY: usize = 4_096;
const RECORDS_PER_FAILURE: u64 = 1_000;

pub trait Sample: Tuple {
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
    compare::<u64>(bench, "8 bytes", 10_000_000)?;
    compare::<(u64, String)>(bench, "1 KB", 1_000_000)
}

fn compare<T: Sample>(bench: &Bench, size: &str, count: u64) -> Result<()> {
    let samples = move || (0..count).map(T::new);
    let steady = move |spout| time_reliable::<T>(spout, count, u64::MAX);
    let stream = move || Reliable::stream(futures_util::stream::iter(samples()));
    let sources = vec![
        Case::new("a plain spout", || time_plain::<T>(count)),
        Case::new("`iter`", || steady(Reliable::iter(samples()))).target(0.5),
        Case::new("`stream`", || steady(stream())).target(0.4),
        Case::new("`channel`, std", || steady(Reliable::channel(std_channel::<T>(count))))
            .target(0.3),
        Case::new("that channel alone", || time_bare(std_channel::<T>(count).into_iter(), count)),
        Case::new("`channel`, tokio", || steady(Reliable::channel(tokio_channel::<T>(count))))
            .target(0.3),
        Case::new("that channel alone", || {
            let mut receiver = tokio_channel::<T>(count);
            time_bare(std::iter::from_fn(|| receiver.blocking_recv()), count)
        }),
    ];
    bench.compare(&format!("Sources, {size}"), count, sources)?;

    let failing = || time_reliable(Reliable::iter(samples()), count, RECORDS_PER_FAILURE);
    let failures = vec![
        Case::new("no failures", || steady(Reliable::iter(samples()))),
        Case::new("one in 1,000", failing).target(0.8),
    ];
    bench.compare(&format!("Failures, {size}"), count, failures)
}

/// A thread sends the samples.
fn std_channel<T: Sample>(count: u64) -> std::sync::mpsc::Receiver<T> {
    let (sender, receiver) = std::sync::mpsc::sync_channel(CHANNEL_CAPACITY);
    thread::spawn(move || (0..count).all(|number| sender.send(T::new(number)).is_ok()));
    receiver
}

fn tokio_channel<T: Sample>(count: u64) -> tokio::sync::mpsc::Receiver<T> {
    let (sender, receiver) = tokio::sync::mpsc::channel(CHANNEL_CAPACITY);
    thread::spawn(move || (0..count).all(|number| sender.blocking_send(T::new(number)).is_ok()));
    receiver
}

/// A loop with no topology, which shows what the source itself can give.
fn time_bare<T: Sample>(samples: impl Iterator<Item = T>, count: u64) -> Result<Duration> {
    let began = Instant::now();
    check_sum(samples.map(|sample| sample.number()).sum(), count)?;
    Ok(began.elapsed())
}

fn check_sum(sum: u64, count: u64) -> Result<()> {
    ensure!(sum == count * (count - 1) / 2, "the sum is wrong");
    Ok(())
}

pub fn time_plain<T: Sample>(count: u64) -> Result<Duration> {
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

pub fn time_checked(topology: Topology, count: u64, total: &AtomicU64) -> Result<Duration> {
    let (report, time) = run_timed(topology)?;
    ensure!(report.acked == count, "{} of {count} tuples were acked", report.acked);
    check_sum(total.load(Relaxed), count)?;
    Ok(time)
}

#[derive(Clone)]
pub struct Plain<F> {
    pub next: u64,
    pub count: u64,
    pub make: F,
}

#[spout]
impl<T: Tuple, F: Fn(u64) -> T> Plain<F> {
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
