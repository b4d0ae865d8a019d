//! The figures that can be read off samples, and their summary over rounds.

pub use storm_bench_summary::{Summary, three_digits};

use crate::sample::Sample;

#[derive(Clone, Copy)]
pub enum Metric {
    /// Millions of tuples per second.
    Rate,
    /// Microseconds.
    P50,
    /// Microseconds.
    P99,
    /// Megabytes.
    Memory,
    /// Nanoseconds between cores.
    Distance,
}

impl Metric {
    /// `None` if no sample has this figure.
    pub fn summarise(self, samples: &[Sample]) -> Option<Summary> {
        Summary::of(samples.iter().filter_map(|sample| self.read(sample)).collect())
    }

    fn read(self, sample: &Sample) -> Option<f64> {
        Some(match self {
            Self::Rate => sample.tuples_per_second / 1e6,
            Self::P50 => sample.latency?.p50_nanos as f64 / 1e3,
            Self::P99 => sample.latency?.p99_nanos as f64 / 1e3,
            Self::Memory => sample.peak_bytes as f64 / 1e6,
            Self::Distance => sample.distance_nanos?,
        })
    }
}
