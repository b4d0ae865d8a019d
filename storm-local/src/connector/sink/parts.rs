//! Decides how a batch is divided into writes.

use std::ops::Range;
use std::time::Duration;

/// A write may double in size once it takes this part of the time that was too long.
const QUICK: u32 = 4;

/// The records of one batch that have yet to be settled.
pub struct Parts {
    /// The position of the first.
    start: usize,
    /// The lengths of the parts that are written apart, last first.
    lengths: Vec<usize>,
    /// The most records in one write. It outlasts the batch.
    limit: usize,
    /// How long the latest write that was too slow took.
    too_long: Duration,
}

impl Parts {
    pub fn new() -> Self {
        Self { start: 0, lengths: Vec::new(), limit: usize::MAX, too_long: Duration::ZERO }
    }

    pub fn begin(&mut self, records: usize) {
        self.start = 0;
        self.lengths.push(records);
    }

    /// The records for the next write.
    pub fn next(&self) -> Option<Range<usize>> {
        self.lengths.last().map(|&length| self.start..self.start + length.min(self.limit))
    }

    /// Passes over the first few records of the next write.
    pub fn advance(&mut self, records: usize) {
        self.start += records;
        self.shorten(records);
    }

    /// This many records of the next write have been taken out, as have all those before it.
    pub fn close_up(&mut self, records: usize) {
        self.start = 0;
        self.shorten(records);
    }

    /// Makes two writes of the next, which has this many records.
    pub fn halve(&mut self, records: usize) {
        self.shorten(records);
        self.lengths.extend([records - records / 2, records / 2]);
    }

    pub fn was_too_slow(&mut self, records: usize, took: Duration) {
        (self.limit, self.too_long) = (records.div_ceil(2), took);
    }

    pub fn was_written(&mut self, records: usize, took: Duration) {
        if records == self.limit && took <= self.too_long / QUICK {
            self.limit *= 2;
        }
    }

    pub fn clear(&mut self) {
        self.lengths.clear();
    }

    fn shorten(&mut self, records: usize) {
        let rest = self.lengths.pop().expect("a write was made") - records;
        self.lengths.extend((rest > 0).then_some(rest));
    }
}
