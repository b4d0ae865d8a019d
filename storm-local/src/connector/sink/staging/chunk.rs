//! A stretch of a segment, encoded for the destination.

use std::collections::BTreeMap;
use std::ops::Range;
use std::task::Poll;

use storm_core::Fault;

use super::segment::Tuples;
use crate::connector::sink::batch::OwnedBatch;
use crate::connector::sink::task::Limits;
use crate::connector::sink::tries::Refusal;
use crate::connector::sink::writer::{Encoder, Writer};

/// This many tuples take about a millisecond, after which the publish in flight gets its turn.
const SLICE: u64 = 8_192;

pub struct Chunk<W: Writer> {
    pub records: OwnedBatch<W::Record>,
    /// The number of each record's tuple.
    pub positions: Vec<u64>,
    /// The tuples that have no record, or whose record is passed over.
    pub refused: BTreeMap<u64, Refusal>,
    /// The numbers of all its tuples.
    pub span: Range<u64>,
}

impl<W: Writer> Chunk<W> {
    pub fn new() -> Self {
        let (positions, refused) = (Vec::new(), BTreeMap::new());
        Self { records: OwnedBatch::default(), positions, refused, span: 0..0 }
    }

    /// Replaces its tuples with as many of `wanted` as make a batch.
    pub async fn fill(
        &mut self,
        wanted: Range<u64>,
        tuples: &mut Tuples<'_, W::Input>,
        encode: &mut Encoder<W>,
        limits: Limits,
    ) -> Result<(), Fault> {
        self.records.clear();
        self.positions.clear();
        self.refused.clear();
        let end = wanted.end.min(wanted.start.saturating_add(limits.size.max(1) as u64));
        self.span = wanted.start..wanted.start;
        while self.span.end < end {
            for position in self.span.end..end.min(self.span.end + SLICE) {
                let tuple = tuples.at(position)?;
                match self.records.push(|bytes| encode(tuple, bytes)) {
                    Ok(()) => self.positions.push(position),
                    Err(fault) => _ = self.refused.insert(position, Refusal { fault, tries: 1 }),
                }
                self.span.end = position + 1;
                if self.records.size_in_bytes() >= limits.bytes {
                    return Ok(());
                }
            }
            yield_now().await;
        }
        Ok(())
    }

    /// Takes out the records that have been refused, and those before `first`.
    pub fn close_up(&mut self, first: usize) {
        let is_kept = |position: &u64| !self.refused.contains_key(position);
        self.records.retain(|at| at >= first && is_kept(&self.positions[at]));
        self.positions.drain(..first);
        self.positions.retain(is_kept);
    }
}

/// Lets the task see to its input. tokio's own would wait for a turn of tokio's scheduler.
pub async fn yield_now() {
    let mut has_yielded = false;
    let once = std::future::poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    });
    once.await;
}
