//! Encoded tuples. A batch has one buffer, so a record needs no allocation of its own.

use std::ops::Range;

use bytes::Bytes;
use storm_core::{Fault, Tuple, catch_panic};

/// The records of one [write](crate::Writer::write), in the order of their tuples. There is at
/// least one, except in a [`publish`](crate::Publisher::publish).
#[derive(Debug)]
pub struct Batch<'a, R> {
    records: &'a [R],
    /// Where in `buffer` each record begins, and where the last ends.
    bounds: &'a [usize],
    buffer: &'a Bytes,
}

impl<'a, R> Batch<'a, R> {
    /// How many records it has.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// What the encoder returned for each tuple.
    pub fn records(&self) -> &'a [R] {
        self.records
    }

    /// What the encoder appended for all the tuples, end to end.
    pub fn bytes(&self) -> &'a [u8] {
        &self.buffer[self.bounds[0]..self.bounds[self.len()]]
    }

    /// The same bytes for another thread, with no copy.
    pub fn shared_bytes(&self) -> Bytes {
        self.buffer.slice(self.bounds[0]..self.bounds[self.len()])
    }

    /// Each record, with its bytes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&'a R, &'a [u8])> + Clone + use<'a, R> {
        let buffer = self.buffer;
        self.records.iter().zip(self.bounds.windows(2).map(move |at| &buffer[at[0]..at[1]]))
    }
}

impl<R> Clone for Batch<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Batch<'_, R> {}

/// What a [`Batch`] borrows from.
pub struct OwnedBatch<R> {
    records: Vec<R>,
    bounds: Vec<usize>,
    /// While it fills.
    buffer: Vec<u8>,
    /// The same memory, once it is complete.
    sealed: Bytes,
    heap_bytes: usize,
}

impl<R> Default for OwnedBatch<R> {
    fn default() -> Self {
        let (records, buffer, sealed) = Default::default();
        Self { records, bounds: vec![0], buffer, sealed, heap_bytes: 0 }
    }
}

impl<R: Tuple> OwnedBatch<R> {
    #[inline]
    pub fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn size_in_bytes(&self) -> usize {
        self.buffer.len() + size_of_val(&self.records[..]) + self.heap_bytes
    }

    /// Adds what `encode` makes, or nothing if it fails.
    #[inline]
    pub fn push(
        &mut self,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<R, Fault>,
    ) -> Result<(), Fault> {
        let start = self.buffer.len();
        let record = catch_panic(|| encode(&mut self.buffer))
            .inspect_err(|_| self.buffer.truncate(start))?;
        self.heap_bytes += record.heap_bytes();
        self.records.push(record);
        self.bounds.push(self.buffer.len());
        Ok(())
    }

    /// From here until it is cleared, nothing may be pushed.
    pub fn batch(&mut self, range: Range<usize>) -> Batch<'_, R> {
        if !self.buffer.is_empty() {
            self.sealed = std::mem::take(&mut self.buffer).into();
        }
        let bounds = &self.bounds[range.start..=range.end];
        Batch { records: &self.records[range], bounds, buffer: &self.sealed }
    }

    /// After a write, keeps the records at the positions that `is_kept` picks.
    pub fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        let Self { records, bounds, sealed, .. } = std::mem::take(self);
        for (at, record) in records.into_iter().enumerate().filter(|&(at, _)| is_kept(at)) {
            self.buffer.extend_from_slice(&sealed[bounds[at]..bounds[at + 1]]);
            self.records.push(record);
            self.bounds.push(self.buffer.len());
        }
    }

    /// Keeps the memory, for another batch.
    pub fn clear(&mut self) {
        self.records.clear();
        self.bounds.truncate(1);
        if let Ok(memory) = std::mem::take(&mut self.sealed).try_into_mut()
            && memory.capacity() > self.buffer.capacity()
        {
            self.buffer = memory.into();
        }
        self.buffer.clear();
        self.heap_bytes = 0;
    }
}
