use std::collections::BTreeMap;
use std::sync::Arc;
pub use std::time::Duration;

pub use parking_lot::Mutex;
pub use storm_cluster::testkit::SimulatedCluster;
pub use storm_core::prelude::*;
pub use storm_local::{Report, RunError};
pub use storm_macros::*;
pub use test_support::{Numbers, free_addresses, ms, secs};

pub type Shared<T> = Arc<Mutex<T>>;

pub fn simulate(workers: usize, topology: impl Fn() -> Topology + 'static) -> SimulatedCluster {
    SimulatedCluster::start(1, Config::default().workers(workers), topology).unwrap()
}

pub fn reports(cluster: &SimulatedCluster) -> Vec<Report> {
    cluster.wait().into_iter().map(Result::unwrap).collect()
}

#[tuple]
pub struct Digit {
    pub digit: char,
    pub of: u64,
    pub place: usize,
}

#[derive(Clone)]
pub struct Digits;

#[bolt]
impl Digits {
    fn execute(&mut self, number: u64, out: &mut Out<Digit>) {
        digits(number).for_each(|digit| out.emit(digit));
    }
}

pub fn digits(number: u64) -> impl Iterator<Item = Digit> {
    let text: Vec<_> = number.to_string().chars().collect();
    text.into_iter().enumerate().map(move |(place, digit)| Digit { digit, of: number, place })
}

/// Counts in memory, and publishes in `finish`. It also logs each input, as a database would keep it.
#[derive(Clone, Default)]
pub struct Count {
    counts: BTreeMap<char, u64>,
    pub published: Shared<BTreeMap<char, u64>>,
    pub stored: Shared<Vec<(u64, usize)>>,
    pub cleanups: Shared<usize>,
}

#[bolt]
impl Count {
    fn execute(&mut self, input: Digit) {
        *self.counts.entry(input.digit).or_default() += 1;
        self.stored.lock().push((input.of, input.place));
    }

    fn finish(&mut self) {
        self.published.lock().append(&mut self.counts);
    }

    fn cleanup(&mut self) {
        *self.cleanups.lock() += 1;
    }
}

pub fn digit_count(numbers: &Numbers, count: &Count) -> impl Fn() -> Topology + use<> {
    let (numbers, count) = (numbers.clone(), count.clone());
    move || {
        topology! {
            spout numbers(executors = 2) = numbers.clone();
            bolt digits(executors = 3) = Digits;
            bolt count(executors = 2, tasks = 4) = count.clone();

            numbers => digits by shuffle;
            digits => count by fields(digit);
        }
    }
}

pub fn exact_counts(end: u64) -> BTreeMap<char, u64> {
    let mut counts = BTreeMap::new();
    (0..end).flat_map(digits).for_each(|it| *counts.entry(it.digit).or_default() += 1);
    counts
}

/// Takes this long over each input, and fails those that `verdict` does.
#[derive(Clone)]
pub struct Slow(pub Duration, pub fn(u64) -> Result<(), Fault>);

#[bolt]
impl Slow {
    async fn execute(&self, number: u64) -> Result<(), Fault> {
        tokio::time::sleep(self.0).await;
        self.1(number)
    }
}

pub fn slow(time: Duration) -> Slow {
    Slow(time, |_| Ok(()))
}
