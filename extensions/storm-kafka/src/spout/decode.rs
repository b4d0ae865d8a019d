//! Turns the records of a chunk into tuples, on the spout's task.

use std::sync::Arc;

use compact_str::CompactString;
use storm_core::meter::Counter;
use storm_core::{Fault, Secrets, Timestamp, Tuple, catch_panic};
use storm_local::reader::Records;

use super::chunk::Chunk;
use super::place::Place;
use crate::Record;

pub type Decode<T> = dyn Fn(&Record) -> Result<Option<T>, Fault> + Send + Sync;

/// Keeps what `T` redacts out of the errors of a user's decoder, which may quote the record.
pub fn scrubbing<T: Tuple>(
    decode: impl Fn(&Record) -> Result<Option<T>, Fault> + Send + Sync + 'static,
) -> Arc<Decode<T>> {
    Arc::new(move |record| {
        catch_panic(|| decode(record)).map_err(|fault| {
            let headers = record.headers.iter().flatten().map(|header| &header.value);
            let parts = [&record.key, &record.value].into_iter().chain(headers).flatten();
            Fault::new(Secrets::of_input::<T>(parts).scrub(&fault.to_string()))
        })
    })
}

/// Adds each record's timestamp to what `decode` makes of it.
pub fn stamping<T: Tuple>(
    decode: Arc<Decode<T>>,
    field: fn(&mut T) -> &mut Timestamp,
) -> Arc<Decode<T>> {
    Arc::new(move |record| {
        let Some(mut tuple) = decode(record)? else { return Ok(None) };
        let lacks = || Fault::new("it has no timestamp; have its producer set one");
        *field(&mut tuple) = Timestamp::from_millis(record.timestamp.ok_or_else(lacks)?);
        Ok(Some(tuple))
    })
}

pub struct Decoding<T> {
    chunk: Chunk,
    topic_id: Option<CompactString>,
    decode: Arc<Decode<T>>,
    /// Each record is loaded here in turn.
    record: Record,
    tombstones: Counter,
}

impl<T> Decoding<T> {
    pub fn new(
        chunk: Chunk,
        topic_id: Option<CompactString>,
        decode: Arc<Decode<T>>,
        tombstones: Counter,
    ) -> Self {
        let (topic, partition) = (chunk.partition.topic.to_string(), chunk.partition.number);
        let record = Record { topic, partition, ..Record::default() };
        Self { chunk, topic_id, decode, record, tombstones }
    }

    fn name(&self, index: usize) -> String {
        format!("the record at offset {} of {}", self.chunk.offset(index), self.chunk.partition)
    }
}

impl<T: Tuple> Records for Decoding<T> {
    type Tuple = T;
    type Letter = Record;
    type Position = Place;

    fn count(&self) -> usize {
        self.chunk.count()
    }

    fn bytes(&self) -> usize {
        self.chunk.weight
    }

    #[inline]
    fn decode(&mut self, index: usize) -> Result<Option<T>, Fault> {
        self.chunk.load(index, &mut self.record);
        let decoded = (self.decode)(&self.record);
        if matches!(decoded, Ok(None)) && self.record.value.is_none() {
            self.tombstones.add(1);
        }
        decoded
            .map_err(|why| Fault::new(format_args!("{} does not decode: {why}", self.name(index))))
    }

    fn letter(&mut self, index: usize) -> Record {
        self.chunk.load(index, &mut self.record);
        self.record.clone()
    }

    fn position(&self, index: usize) -> Place {
        Place { offset: self.chunk.offset(index), topic_id: self.topic_id.clone() }
    }

    fn is_gone(place: &Place) -> bool {
        place.offset == Place::GONE
    }

    fn describe(&self, index: usize) -> Option<String> {
        Some(self.name(index))
    }
}
