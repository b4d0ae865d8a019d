//! Queues are bounded both in tuples and in bytes, so both are counted wherever tuples go.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use storm_core::engine::Batch;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Volume {
    pub tuples: usize,
    pub bytes: usize,
}

impl Volume {
    /// What a batch still adds to its queue. Its bytes count until its last tuple is done.
    pub fn of(batch: &Batch) -> Self {
        let tuples = batch.remaining();
        Self { tuples, bytes: if tuples > 0 { batch.bytes() } else { 0 } }
    }

    /// `None` unless `part` is within it.
    pub fn without(self, part: Self) -> Option<Self> {
        let tuples = self.tuples.checked_sub(part.tuples)?;
        Some(Self { tuples, bytes: self.bytes.checked_sub(part.bytes)? })
    }
}

impl AddAssign for Volume {
    fn add_assign(&mut self, more: Self) {
        *self = Self { tuples: self.tuples + more.tuples, bytes: self.bytes + more.bytes };
    }
}
