//! Gets one chunk into the destination, through outages and refusals, and keeps up with the marker.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use storm_core::engine::Inheritance;
use storm_core::meter::Counter;
use storm_core::{Context, Fault, Tuple};

use super::chunk::{Chunk, yield_now};
use super::marker::Marker;
use super::segment::{Segment, Tuples};
use crate::connector::sink::outage::Outage;
use crate::connector::sink::parts::Parts;
use crate::connector::sink::publisher::{Advance, Publisher, Shard};
use crate::connector::sink::tries::{Refusal, Tries};
use crate::connector::sink::writer::WriteError;

pub struct Courier<P> {
    pub publisher: P,
    store_id: u64,
    generation: u64,
    /// `None` until the first marker is read.
    shard: Option<Shard>,
    /// Its marker, as the destination last had it and as it counts.
    stored: Option<Vec<u8>>,
    marker: Marker,
    parts: Parts,
    outage: Outage,
    tries: Tries,
    writes: Counter,
    unpublished: Arc<AtomicU64>,
    ctx: Context,
}

/// Makes one dead letter of each of a segment's tuples that a marker says was refused.
pub struct Letters<'a, T> {
    tuples: Tuples<'a, T>,
    /// Those before this are done.
    next: u64,
}

impl<'a, T: Tuple> Letters<'a, T> {
    pub fn of(segment: &'a Segment) -> Self {
        Self { tuples: segment.tuples(), next: segment.positions().start }
    }
}

impl<P: Publisher> Courier<P> {
    pub fn new(
        publisher: P,
        inheritance: &Inheritance,
        unpublished: Arc<AtomicU64>,
        ctx: &Context,
    ) -> Self {
        Self {
            publisher,
            store_id: inheritance.store_id,
            generation: inheritance.generation,
            shard: None,
            stored: None,
            marker: Marker::default(),
            parts: Parts::new(),
            outage: Outage::new(ctx),
            tries: Tries::new(ctx),
            writes: ctx.counter("writes"),
            unpublished,
            ctx: ctx.clone(),
        }
    }

    pub fn published(&self) -> u64 {
        self.marker.published
    }

    /// Reads the marker of the segment's shard, unless that is the shard that it is at.
    pub async fn turn_to(
        &mut self,
        segment: &Segment,
        letters: &mut Letters<'_, P::Input>,
    ) -> Result<(), Fault> {
        if self.shard.as_ref().is_some_and(|shard| shard.index() == segment.index()) {
            return Ok(());
        }
        self.shard = Some(Shard::new(self.store_id, segment.index(), &self.ctx));
        (self.marker, self.stored) = self.read(segment).await?;
        self.outage.end(&self.ctx);
        self.catch_up(&BTreeMap::new(), segment, letters)
    }

    /// Returns once the marker is at the chunk's end, or has been found where it was not expected.
    pub async fn deliver(
        &mut self,
        chunk: &mut Chunk<P>,
        segment: &Segment,
        letters: &mut Letters<'_, P::Input>,
    ) -> Result<(), Fault> {
        self.begin(chunk);
        while self.published() < chunk.span.end {
            let range = self.parts.next().unwrap_or(chunk.positions.len()..chunk.positions.len());
            let (count, began) = (range.len(), self.ctx.now());
            let to = chunk.positions.get(range.end).copied().unwrap_or(chunk.span.end);
            let refusals = chunk.refused.range(self.published()..to);
            let marker = self.marker.advanced(to, refusals, segment, self.generation);
            let bytes = marker.to_bytes();
            let shard = self.shard.as_ref().expect("it has turned to one");
            let advance = Advance { shard, from: self.stored.as_deref(), to: &bytes };
            let publish = self.publisher.publish(chunk.records.batch(range.clone()), advance);
            let outcome = publish.await;
            let took = self.ctx.now().saturating_duration_since(began);
            self.writes.add(1);
            let outage = match outcome {
                Ok(()) => {
                    (self.marker, self.stored) = (marker, Some(bytes));
                    self.catch_up(&chunk.refused, segment, letters)?;
                    self.tries.reset();
                    if count > 0 {
                        self.parts.was_written(count, took);
                        self.parts.advance(count);
                    }
                    None
                }
                Err(WriteError::Refused(_)) if count > 1 => {
                    self.parts.halve(count);
                    None
                }
                Err(WriteError::Refused(fault)) => {
                    self.refuse(vec![(0, fault)], range, chunk).await
                }
                Err(WriteError::Partial(faults)) => self.refuse(faults, range, chunk).await,
                Err(WriteError::Outage(cause)) => Some(cause),
                Err(WriteError::TooSlow(cause)) => {
                    self.parts.was_too_slow(count.max(1), took);
                    Some(cause)
                }
                Err(WriteError::Fatal(cause)) => return Err(cause),
            };
            let Some(cause) = outage else {
                self.outage.end(&self.ctx);
                yield_now().await;
                continue;
            };
            self.outage.go_on(cause, &self.ctx);
            if self.has_moved(segment).await? {
                self.outage.end(&self.ctx);
                return self.catch_up(&chunk.refused, segment, letters);
            }
        }
        Ok(())
    }

    pub async fn forget(&mut self) -> Result<(), Fault> {
        match self.shard.as_ref().filter(|_| self.stored.is_some()) {
            Some(shard) => self.publisher.forget(shard).await,
            None => Ok(()),
        }
    }

    fn begin(&mut self, chunk: &Chunk<P>) {
        self.tries.reset();
        self.parts.clear();
        if !chunk.positions.is_empty() {
            self.parts.begin(chunk.positions.len());
        }
    }

    /// Deals with the records of `range` that are blamed. Returns the cause if it is an outage.
    async fn refuse(
        &mut self,
        faults: Vec<(usize, Fault)>,
        range: Range<usize>,
        chunk: &mut Chunk<P>,
    ) -> Option<Fault> {
        let is_final = |(at, fault): &(usize, Fault)| *at < range.len() && fault.is_permanent();
        if range.len() > 1 && faults.iter().any(is_final) {
            for (at, fault) in faults.into_iter().filter(is_final) {
                chunk
                    .refused
                    .insert(chunk.positions[range.start + at], Refusal { fault, tries: 1 });
            }
            chunk.close_up(range.start);
            self.begin(chunk);
            return None;
        }
        let Some((_, fault)) = faults.into_iter().min_by_key(|(_, fault)| fault.is_transient())
        else {
            return Some(Fault::transient("its writer refused a batch, and blamed no record"));
        };
        if fault.is_transient() || range.is_empty() {
            return Some(fault);
        } else if range.len() > 1 {
            self.parts.halve(range.len());
        } else if let Some(pause) = self.tries.count(&fault) {
            tokio::time::sleep(pause).await;
        } else {
            chunk.refused.insert(chunk.positions[range.start], self.tries.refusal(fault));
            self.tries.reset();
            self.parts.advance(1);
        }
        None
    }

    /// Finds out what became of a publish, and whether another run has published meanwhile.
    async fn has_moved(&mut self, segment: &Segment) -> Result<bool, Fault> {
        let (marker, stored) = self.read(segment).await?;
        if stored == self.stored {
            return Ok(false);
        } else if marker.generation > self.generation {
            return Err(Fault::new(
                "a newer run on the same checkpoint store has taken over its destination; run only one",
            ));
        }
        (self.marker, self.stored) = (marker, stored);
        Ok(true)
    }

    async fn read(&mut self, segment: &Segment) -> Result<(Marker, Option<Vec<u8>>), Fault> {
        let shard = self.shard.as_ref().expect("it has turned to one");
        loop {
            let pause = self.outage.pause();
            if pause > Duration::ZERO {
                tokio::time::sleep(pause).await;
            }
            let cause = match self.publisher.marker(shard).await {
                Ok(stored) => {
                    return Ok((Marker::locate(stored.as_deref(), shard, segment)?, stored));
                }
                Err(WriteError::Fatal(cause)) => return Err(cause),
                Err(
                    WriteError::Outage(cause)
                    | WriteError::TooSlow(cause)
                    | WriteError::Refused(cause),
                ) => cause,
                Err(WriteError::Partial(_)) => Fault::transient("its marker cannot be read"),
            };
            self.outage.go_on(cause, &self.ctx);
        }
    }

    /// Gives the dead letters that the marker has newly settled. `known` has their causes in full.
    fn catch_up(
        &self,
        known: &BTreeMap<u64, Refusal>,
        segment: &Segment,
        letters: &mut Letters<'_, P::Input>,
    ) -> Result<(), Fault> {
        // Tuples that are letters already might now be accepted. A start has no such letters.
        if self.published() < letters.next {
            return Err(Fault::new(
                "its destination has lost a batch that it had confirmed; start again, which \
                 publishes it anew",
            ));
        }
        for (position, tries, cause) in self.marker.refusals(letters.next) {
            let cause = known.get(&position).map_or(cause.to_owned(), |it| it.fault.to_string());
            self.ctx.give_up_on(Box::new(letters.tuples.at(position)?), tries, cause);
            letters.next = position + 1;
        }
        self.unpublished.store(segment.positions().end - self.published(), Relaxed);
        Ok(())
    }
}
