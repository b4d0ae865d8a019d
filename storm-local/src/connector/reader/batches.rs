//! The batches that a task has begun to emit, and which of their records are settled.
//!
//! A record costs a few counters here. Its partition, which other threads share, is told only now
//! and then: when a batch has nothing left in flight, and at [`Batches::publish`].

use std::ops::{Index, IndexMut};

use slab::Slab;
use storm_core::Context;

use super::partition::Partition;
use super::record;
use super::traits::Records;

/// What the ledger and a batch keep for each record, besides the record.
const BYTES_PER_ID: usize = 16;

/// The message id of a [`ReaderSpout`](super::ReaderSpout).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId {
    slot: u32,
    index: u32,
}

impl RecordId {
    /// Its place in its batch.
    #[inline]
    pub(super) fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    HasFailed,
    Settled,
}

pub struct Batch<B: Records> {
    pub records: B,
    pub partition: Partition<B::Position>,
    /// Each record's share of its memory.
    pub bytes_each: usize,
    number: u64,
    states: Vec<State>,
    /// How many records have had their turn.
    taken: usize,
    /// How many are emitted, or waiting for a replay.
    in_flight: usize,
    /// The first unsettled record, as the partition knows it.
    published: usize,
    is_listed_as_moved: bool,
}

impl<B: Records> Batch<B> {
    /// Whether the record has been replayed, or made a dead letter.
    #[inline]
    pub fn has_failed(&self, id: RecordId) -> bool {
        self.states[id.index()] == State::HasFailed
    }

    pub fn mark_failed(&mut self, id: RecordId) {
        self.states[id.index()] = State::HasFailed;
    }

    /// One of its records is about to be emitted, or made a dead letter.
    #[inline]
    pub fn launch(&mut self) {
        if self.in_flight == 0 {
            self.partition.add_busy_batch();
        }
        self.in_flight += 1;
    }

    /// One of its records is no longer in flight. Unless that was settled, the partition never
    /// moves past it. Returns whether the batch must now [come to rest](Batches::come_to_rest).
    #[inline]
    #[must_use]
    pub fn land(&mut self) -> bool {
        self.in_flight -= 1;
        self.in_flight == 0
    }

    fn publish(&mut self) {
        let rest = &self.states[self.published..];
        let settled = rest.iter().take_while(|&&state| state == State::Settled).count();
        if settled > 0 {
            self.published += settled;
            let first = (settled < rest.len()).then(|| self.records.position(self.published));
            self.partition.advance(self.number, first);
        }
    }
}

pub struct Batches<B: Records> {
    slots: Slab<Batch<B>>,
    /// The slot of the batch that is being emitted.
    current: Option<usize>,
    /// Slots whose batches may have moved further than their partitions know.
    moved: Vec<usize>,
    begun: u64,
}

impl<B: Records> Batches<B> {
    pub fn new() -> Self {
        Self { slots: Slab::new(), current: None, moved: Vec::new(), begun: 0 }
    }

    /// Makes these the current batch. The one before must have been [left](Self::leave_current).
    pub fn begin(&mut self, partition: Partition<B::Position>, records: B) {
        if partition.is_revoked() {
            return;
        }
        let count = records.count();
        assert!(u32::try_from(count).is_ok(), "one read gave {count} records; read fewer at once");
        self.begun += 1;
        let first = (count > 0).then(|| records.position(0));
        partition.begin(self.begun, first, records.position(count));
        self.current = Some(self.slots.insert(Batch {
            bytes_each: BYTES_PER_ID + records.bytes() / count.max(1),
            records,
            partition,
            number: self.begun,
            states: vec![State::New; count],
            taken: 0,
            in_flight: 0,
            published: 0,
            is_listed_as_moved: false,
        }));
    }

    /// The next record of the current batch.
    #[inline(always)]
    pub fn take(&mut self) -> Option<(RecordId, &mut Batch<B>)> {
        let slot = self.current?;
        let batch = &mut self.slots[slot];
        if batch.taken == batch.states.len() || batch.partition.is_revoked() {
            return None;
        }
        batch.taken += 1;
        Some((RecordId { slot: slot as u32, index: batch.taken as u32 - 1 }, batch))
    }

    /// How many records of the current batch have yet to be taken.
    pub fn untaken(&self) -> usize {
        self.current.map_or(0, |slot| self.slots[slot].states.len() - self.slots[slot].taken)
    }

    pub fn leave_current(&mut self) {
        if let Some(slot) = self.current.take().filter(|&slot| self.slots[slot].in_flight == 0) {
            self.slots.remove(slot).publish();
        }
    }

    /// Marks the record as done with, and tells its batch. If it was launched, it must then
    /// [land](Batch::land).
    #[inline(always)]
    pub fn settle(&mut self, id: RecordId, ctx: &Context) -> &mut Batch<B> {
        let batch = &mut self.slots[id.slot as usize];
        batch.states[id.index()] = State::Settled;
        if !batch.is_listed_as_moved {
            batch.is_listed_as_moved = true;
            self.moved.push(id.slot as usize);
        }
        record::settle(&mut batch.records, id.index(), ctx);
        batch
    }

    /// The batch of this record has nothing left in flight.
    #[inline(never)]
    pub fn come_to_rest(&mut self, id: RecordId) {
        let slot = id.slot as usize;
        // First, so that a partition that is seen to be quiet has its last position.
        self.publish();
        self.slots[slot].partition.remove_busy_batch();
        if self.current != Some(slot) {
            self.slots.remove(slot);
        }
    }

    /// Brings the position of every partition up to date.
    pub fn publish(&mut self) {
        for slot in self.moved.drain(..) {
            if let Some(batch) = self.slots.get_mut(slot) {
                batch.is_listed_as_moved = false;
                batch.publish();
            }
        }
    }
}

impl<B: Records> Index<RecordId> for Batches<B> {
    type Output = Batch<B>;

    #[inline(always)]
    fn index(&self, id: RecordId) -> &Batch<B> {
        &self.slots[id.slot as usize]
    }
}

impl<B: Records> IndexMut<RecordId> for Batches<B> {
    #[inline(always)]
    fn index_mut(&mut self, id: RecordId) -> &mut Batch<B> {
        &mut self.slots[id.slot as usize]
    }
}
