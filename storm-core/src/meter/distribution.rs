use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The leading bits that a value keeps. With the bucket's midpoint, seven are right to 1%.
const PRECISION: u32 = 7;

/// A sparse histogram. Every task keeps several, and windows of time are differences of them, so it
/// stores only the buckets in use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Distribution {
    buckets: BTreeMap<u64, u64>,
    count: u64,
    sum: u128,
}

impl Distribution {
    /// Adds `value`, `times` over.
    pub fn record(&mut self, value: u64, times: u64) {
        self.record_total(u128::from(value) * u128::from(times), times);
    }

    /// Adds `count` values that are known only by their total.
    pub fn record_total(&mut self, total: u128, count: u64) {
        let Some(value) = total.checked_div(count.into()) else { return };
        let value = value as u64;
        let dropped = (u64::BITS - value.leading_zeros()).saturating_sub(PRECISION);
        let midpoint = value >> dropped << dropped | 1 << dropped >> 1;
        *self.buckets.entry(midpoint).or_default() += count;
        self.count += count;
        self.sum += total;
    }

    /// Adds all that `other` holds.
    pub fn add(&mut self, other: &Self) {
        for (&value, count) in &other.buckets {
            *self.buckets.entry(value).or_default() += count;
        }
        self.count += other.count;
        self.sum += other.sum;
    }

    /// Removes what an earlier copy of this already held.
    pub fn subtract(&mut self, earlier: &Self) {
        self.buckets.retain(|value, count| {
            *count -= earlier.buckets.get(value).unwrap_or(&0);
            *count > 0
        });
        self.count -= earlier.count;
        self.sum -= earlier.sum;
    }

    /// How many values it holds.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their exact total.
    pub fn sum(&self) -> u128 {
        self.sum
    }

    /// Their exact mean; zero if there are none.
    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }

    /// The least value that `percent` of all are at or below; zero if there are none.
    pub fn percentile(&self, percent: u64) -> u64 {
        let (rank, mut seen) = ((self.count * percent).div_ceil(100), 0);
        let reached = self.buckets.iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        });
        reached.map_or(0, |(&value, _)| value)
    }
}
