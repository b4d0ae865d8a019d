//! Metrics of your own. Get them from a [`Context`](crate::Context), and keep them in the task.

pub(crate) mod distribution;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use distribution::Distribution;

/// A count that only rises.
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    /// Adds to the count.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    /// The count so far.
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// A level that rises and falls.
#[derive(Clone, Debug, Default)]
pub struct Gauge(Arc<AtomicU64>);

impl Gauge {
    /// Replaces the level.
    #[inline]
    pub fn set(&self, level: f64) {
        self.0.store(level.to_bits(), Relaxed);
    }

    /// The latest level.
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }
}

/// The spread of some values. The mean is exact, and percentiles are within 1%.
#[derive(Clone, Debug, Default)]
pub struct Histogram(Arc<Mutex<Distribution>>);

impl Histogram {
    /// Adds one value.
    pub fn record(&self, value: u64) {
        self.0.lock().record(value, 1);
    }

    #[doc(hidden)]
    pub fn distribution(&self) -> Distribution {
        self.0.lock().clone()
    }
}
