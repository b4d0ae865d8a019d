//! The sink: its options here, and a [`KafkaWriter`] under the shared sink loop.

mod encoded;
mod letter;
mod markers;
mod producer;
mod publisher;
mod topic_rules;
mod writer;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use encoded::Encoded;
use rdkafka::util::current_time_millis;
use storm_core::{Fault, Tuple, json};
use storm_local::{DeadLetter, Sink};
use writer::{Encode, KafkaWriter};

use crate::{Kafka, NewRecord, Record};

/// A task waits for one batch before it sends the next, so they must be large to fill the time.
const BATCH_SIZE: usize = 50_000;
const BATCH_BYTES: usize = 16 << 20;
const BATCH_AGE: Duration = Duration::from_millis(1);

/// Writes each tuple to a topic, and acks it when the broker has confirmed the record.
///
/// While the brokers are away it holds its tuples, in order, and they do not time out.
///
/// In a stateful topology it is exactly once for readers of committed records. Its output waits in
/// a checkpoint, and is then published in a transaction, with a marker of how far it has come.
///
/// ```
/// # use storm_kafka::{Kafka, KafkaSink};
/// let sink = KafkaSink::json(&Kafka::new("localhost:9092"), "words").key(String::clone);
/// ```
#[derive(Clone)]
#[must_use]
pub struct KafkaSink<T: Tuple> {
    sink: Sink<KafkaWriter<T>>,
}

storm_local::forward_to_sink!(KafkaSink<T>);

impl<T: Tuple> KafkaSink<T> {
    /// Writes each tuple as JSON, with no key. One that has a NaN or an infinity fails permanently.
    pub fn json(kafka: &Kafka, topic: &str) -> Self {
        let encode = |tuple: T, bytes: &mut Vec<u8>| {
            let start = bytes.len();
            json::encode(&tuple, bytes).map_err(Fault::permanent)?;
            Ok(Encoded { value_length: Some(bytes.len() - start), ..Encoded::default() })
        };
        let mut sink = Self::encoding(kafka, topic, Arc::new(encode));
        sink.sink.writer_mut().has_no_keys = true;
        sink
    }

    /// Writes what `encode` makes of each tuple. An error fails the tuple permanently.
    pub fn new<E: Display>(
        kafka: &Kafka,
        topic: &str,
        encode: impl Fn(T) -> Result<NewRecord, E> + Send + Sync + 'static,
    ) -> Self {
        let encode = move |tuple, bytes: &mut Vec<u8>| match encode(tuple) {
            Ok(record) => Ok(Encoded::new(record, bytes)),
            Err(error) => Err(Fault::permanent(format_args!("the tuple does not encode: {error}"))),
        };
        Self::encoding(kafka, topic, Arc::new(encode))
    }

    /// Gives each record the key that `key` makes of its tuple.
    pub fn key<K: Into<Vec<u8>>>(mut self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        let writer = self.sink.writer_mut();
        let encode = writer.encode.clone();
        writer.has_no_keys = false;
        writer.encode = Arc::new(move |tuple, bytes| {
            let key = key(&tuple).into();
            Ok(encode(tuple, bytes)?.with_key(&key, bytes))
        });
        self
    }

    /// In a stateful topology, writes each tuple at once, with no transaction or marker. A restart
    /// repeats the records since the last checkpoint.
    pub fn at_least_once(self) -> Self {
        Self { sink: self.sink.at_least_once() }
    }

    /// The compacted topic that has its markers (`__storm_markers`). It is made if it is missing, and
    /// any number of sinks may share it. Keep it the same for as long as the checkpoints.
    pub fn markers_in(mut self, topic: &str) -> Self {
        topic.clone_into(&mut self.sink.writer_mut().markers.topic);
        self
    }

    /// What its transactional ids begin with (`storm-`), for brokers that grant them by prefix. Stop
    /// the topology before changing it, since only the same id fences an old process.
    pub fn transactional_id_prefix(mut self, prefix: &str) -> Self {
        prefix.clone_into(&mut self.sink.writer_mut().id_prefix);
        self
    }

    fn encoding(kafka: &Kafka, topic: &str, encode: Arc<Encode<T>>) -> Self {
        let sink = Sink::publishing(KafkaWriter::new(kafka, topic, encode));
        Self { sink: sink.batch(BATCH_SIZE, BATCH_AGE).max_bytes(BATCH_BYTES) }
    }
}

impl KafkaSink<DeadLetter<Record>> {
    /// Writes a [`KafkaSpout`](crate::KafkaSpout)'s dead letters, each with its original key, value
    /// and any headers that were read. It adds the headers `storm.topic`, `storm.partition`, `storm.offset`,
    /// `storm.tries`, `storm.cause` and, if one failed it, `storm.bolt`.
    ///
    /// An original that would make the letter too large is left out, and `storm.omitted.bytes` says so.
    pub fn dead_letters(kafka: &Kafka, topic: &str) -> Self {
        let (name, began) = (topic.to_owned(), current_time_millis());
        let mut sink = Self::new(kafka, topic, move |letter| letter::record(letter, &name, began));
        sink.sink.writer_mut().writes_letters = true;
        sink
    }
}
