mod letter;
mod producer;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use producer::Producer;
use storm_core::catch_panic;
use storm_core::{Blocking, Bolt, Context, End, Execute, Fault, Input, Source, Tuple};
use storm_local::DeadLetter;

use crate::{Kafka, NewRecord, Record};

/// After a kill's deadline, `finish` gets a second.
const LAST_FLUSH_IF_KILLED: Duration = Duration::from_millis(700);

/// Writes each tuple to a topic, and acks it when the broker has confirmed the record.
///
/// While the brokers are away, tuples wait without timing out. Once librdkafka's queue is full, or
/// its `message.timeout.ms` has passed, they fail as [transient](Fault::transient).
///
/// ```
/// # use storm_kafka::{Kafka, KafkaSink};
/// let sink = KafkaSink::json(&Kafka::new("localhost:9092"), "words").key(String::clone);
/// ```
pub struct KafkaSink<T> {
    kafka: Kafka,
    topic: String,
    encode: Arc<dyn Fn(T) -> Result<NewRecord, Fault> + Send + Sync>,
    /// Present from `prepare` to `cleanup`.
    producer: Option<Producer>,
}

impl<T: Tuple> KafkaSink<T> {
    /// Writes each tuple as JSON, with no key.
    pub fn json(kafka: &Kafka, topic: &str) -> Self {
        Self::new(kafka, topic, |tuple| {
            let value = Some(serde_json::to_vec(&tuple)?);
            Ok::<_, serde_json::Error>(NewRecord { value, ..NewRecord::default() })
        })
    }

    /// Writes what `encode` makes of each tuple. An error fails the tuple permanently.
    pub fn new<E: Display>(
        kafka: &Kafka,
        topic: &str,
        encode: impl Fn(T) -> Result<NewRecord, E> + Send + Sync + 'static,
    ) -> Self {
        let refuse = |error| Fault::permanent(format_args!("the tuple does not encode: {error}"));
        let encode = Arc::new(move |tuple| encode(tuple).map_err(refuse));
        Self { kafka: kafka.clone(), topic: topic.to_owned(), encode, producer: None }
    }

    /// Gives each record the key that `key` makes of its tuple.
    #[must_use]
    pub fn key<K: Into<Vec<u8>>>(mut self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        let encode = self.encode;
        self.encode = Arc::new(move |tuple| {
            let key = Some(key(&tuple).into());
            Ok(NewRecord { key, ..encode(tuple)? })
        });
        self
    }
}

impl KafkaSink<DeadLetter<Record>> {
    /// Writes a [`KafkaSpout`](crate::KafkaSpout)'s dead letters, each with its original key, value
    /// and any headers that were read. It adds the headers `storm.topic`, `storm.partition`, `storm.offset`,
    /// `storm.tries`, `storm.cause` and, if one failed it, `storm.bolt`.
    ///
    /// An original of over 950,000 bytes is left out, and `storm.omitted.bytes` says so.
    pub fn dead_letters(kafka: &Kafka, topic: &str) -> Self {
        Self::new(kafka, topic, |letter| Ok::<_, Fault>(letter::record(letter)))
    }
}

impl<T> Clone for KafkaSink<T> {
    fn clone(&self) -> Self {
        let (kafka, topic, encode) = (self.kafka.clone(), self.topic.clone(), self.encode.clone());
        Self { kafka, topic, encode, producer: None }
    }
}

impl<T: Tuple> Bolt for KafkaSink<T> {
    type Outputs = ();
    type Mode = Blocking;
    const TICKS: bool = false;

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        self.producer.insert(Producer::new(&self.kafka, &self.topic, ctx)?).find_topic(&self.kafka)
    }

    /// Only untracked tuples, such as those from an upstream `finish`, can still be on their way.
    fn finish(&mut self, end: End, (): &mut (), _: &Context) -> Result<(), Fault> {
        let producer = self.producer.as_ref().expect("prepared");
        producer.flush((end == End::Killed).then_some(LAST_FLUSH_IF_KILLED));
        Ok(())
    }

    fn cleanup(&mut self, _: &Context) -> Result<(), Fault> {
        self.producer = None;
        Ok(())
    }
}

impl<T: Tuple> Execute<T> for KafkaSink<T> {
    fn execute(
        &mut self,
        input: Input<'_, T>,
        (): &mut (),
        _: &Source,
        ctx: &Context,
    ) -> Result<(), Fault> {
        let (tuple, receipt) = input.track_as_queued().into_parts();
        match catch_panic(|| (self.encode)(tuple)) {
            Err(fault) => receipt.fail_with(fault),
            Ok(record) => {
                if !self.producer.as_ref().expect("prepared").send(&record, receipt) {
                    self.producer = Some(Producer::new(&self.kafka, &self.topic, ctx)?);
                }
            }
        }
        Ok(())
    }
}
