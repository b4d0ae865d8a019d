//! Writes a batch, and says what each of librdkafka's errors means for its tuples.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{Producer as _, PurgeConfig};
use storm_core::{Context, Fault, Tuple};
use storm_local::{Batch, Shard, WriteError, Writer};

use super::encoded::Encoded;
use super::letter;
use super::markers::{self, Markers};
use super::producer::{self, Failures, Producer};
use super::topic_rules::{DEFAULT_LIMIT, TopicRules};
use crate::{Kafka, topics};

/// How long a batch may get no report before a broken connection counts as an outage.
const STALL: Duration = Duration::from_secs(1);
const ROOM_CHECK: Duration = Duration::from_millis(1);

pub type Encode<T> = dyn Fn(T, &mut Vec<u8>) -> Result<Encoded, Fault> + Send + Sync;

#[derive(Clone)]
pub struct KafkaWriter<T> {
    pub encode: Arc<Encode<T>>,
    pub has_no_keys: bool,
    pub writes_letters: bool,
    pub kafka: Kafka,
    pub topic: String,
    pub markers: Markers,
    /// What its transactional ids begin with.
    pub id_prefix: String,
    /// Absent when a new one is needed.
    pub producer: Option<Producer>,
    /// The last that it claimed, if it publishes in transactions.
    pub shard: Option<Shard>,
    /// In bytes, as far as the limits are known.
    pub largest_batch: usize,
    /// A larger dead letter is written without its original.
    largest_record: usize,
    /// How many records of the batch librdkafka has. A write that reports an outage leaves them
    /// there, and the next goes on waiting for them, so they keep their order and are not repeated.
    sent: usize,
}

impl<T: Tuple> Writer for KafkaWriter<T> {
    type Input = T;
    type Record = Encoded;

    async fn open(&mut self, _: &Context) -> Result<(), Fault> {
        let (kafka, topic) = (&self.kafka, &self.topic);
        topics::check_name(topic)?;
        topics::check_name(&self.markers.topic)?;
        let producer = producer::connect(kafka, self.largest_batch, None)?;
        let last_error = || producer.context().last_error.lock().take();
        kafka.find_topic(producer.client(), topic, last_error)?;
        self.producer = Some(producer);
        if let Some(rules) = TopicRules::of(kafka, topic).await {
            if rules.needs_keys && self.has_no_keys {
                return Err(Fault::new(format_args!(
                    "the topic `{topic}` is compacted, so each record needs a key; add `.key(..)`"
                )));
            }
            self.largest_record = self.largest_record.min(rules.largest_batch);
            self.limit_batches(rules.largest_batch);
        }
        Ok(())
    }

    fn encoder(&self) -> impl FnMut(T, &mut Vec<u8>) -> Result<Encoded, Fault> + Send + 'static {
        let encode = self.encode.clone();
        move |tuple, bytes| encode(tuple, bytes)
    }

    async fn write(&mut self, batch: Batch<'_, Encoded>) -> Result<(), WriteError> {
        let is_broken = |producer: &Producer| producer.client().fatal_error().is_some();
        if self.sent == 0 && self.producer.as_ref().is_none_or(is_broken) {
            let producer = producer::connect(&self.kafka, self.largest_batch, None);
            self.producer = Some(producer.map_err(WriteError::Fatal)?);
        }
        let failures = self.deliver(batch).await.map_err(WriteError::Outage)?;
        self.settle(batch, failures)
    }
}

impl<T> KafkaWriter<T> {
    pub fn new(kafka: &Kafka, topic: &str, encode: Arc<Encode<T>>) -> Self {
        Self {
            encode,
            has_no_keys: false,
            writes_letters: false,
            kafka: kafka.clone(),
            topic: topic.to_owned(),
            markers: Markers::new(kafka, markers::DEFAULT_TOPIC),
            id_prefix: "storm-".to_owned(),
            producer: None,
            shard: None,
            largest_batch: kafka.number("batch.size").unwrap_or(DEFAULT_LIMIT),
            largest_record: kafka.number("message.max.bytes").unwrap_or(DEFAULT_LIMIT),
            sent: 0,
        }
    }

    /// After an error, librdkafka still has records of the batch.
    pub async fn deliver(&mut self, batch: Batch<'_, Encoded>) -> Result<Failures, Fault> {
        self.producer().context().expected.store(batch.len(), SeqCst);
        self.await_reports(|writer| writer.send(batch)).await
    }

    /// `send` queues what there is room for, and returns whether that was the last.
    pub async fn await_reports(
        &mut self,
        mut send: impl FnMut(&mut Self) -> bool,
    ) -> Result<Failures, Fault> {
        let deliveries = self.producer().context().clone();
        let (mut reported, mut progress_at) = (deliveries.reported.load(SeqCst), Instant::now());
        loop {
            let mut wait = if send(self) { STALL } else { ROOM_CHECK };
            if self.shard.is_some() && deliveries.has_failures.load(SeqCst) {
                // In a transaction that has failed, librdkafka neither sends nor reports a record that
                // it had meant to retry.
                self.producer().purge(PurgeConfig::default().queue());
                wait = ROOM_CHECK;
            }
            if deliveries.has_all_reports() {
                self.sent = 0;
                return Ok(deliveries.take_failures());
            }
            let _ = tokio::time::timeout(wait, deliveries.done.notified()).await;
            let before = std::mem::replace(&mut reported, deliveries.reported.load(SeqCst));
            if reported != before || deliveries.has_all_reports() {
                progress_at = Instant::now();
                *deliveries.last_error.lock() = None;
            } else if let Some(cause) = self.stall(progress_at.elapsed()) {
                return Err(Fault::transient(self.describe(&cause, "check the brokers")));
            }
        }
    }

    /// Drops the producer, with any records that it has.
    pub fn disconnect(&mut self) {
        (self.producer, self.sent) = (None, 0);
    }

    pub fn producer(&self) -> &Producer {
        self.producer.as_ref().expect("a write has begun")
    }

    fn limit_batches(&mut self, bytes: usize) {
        if bytes < self.largest_batch {
            (self.largest_batch, self.producer) = (bytes.max(1), None);
        }
    }

    /// Queues the rest of the batch, or as much as there is room for. Returns whether all is queued.
    fn send(&mut self, batch: Batch<'_, Encoded>) -> bool {
        let producer = self.producer.as_ref().expect("a write has begun");
        for (record, bytes) in batch.iter().skip(self.sent) {
            let sent = if self.is_omitted(record) {
                producer.send(letter::without_original(record).to_send(&self.topic, &[], self.sent))
            } else {
                producer.send(record.to_send(&self.topic, bytes, self.sent))
            };
            if let Err((mut error, _)) = sent {
                if error.rdkafka_error_code() == Some(Code::QueueFull) {
                    let room = self.kafka.number("queue.buffering.max.kbytes");
                    if room.is_none_or(|kilobytes| record.size() <= kilobytes << 10) {
                        return false;
                    }
                    error = KafkaError::MessageProduction(Code::MessageSizeTooLarge);
                }
                producer.context().refuse(self.sent, error);
            }
            self.sent += 1;
        }
        true
    }

    #[inline]
    fn is_omitted(&self, record: &Encoded) -> bool {
        self.writes_letters && record.size() > self.largest_record
    }

    /// Why no record has been confirmed for so long, if that is long enough to be an outage.
    fn stall(&self, time: Duration) -> Option<String> {
        let last_error = self.producer().context().last_error.lock().clone();
        let silence = || format!("no record has been confirmed for {time:.0?}");
        let is_silent = time >= self.kafka.timeout.max(STALL);
        last_error.filter(|_| time >= STALL).or_else(|| is_silent.then(silence))
    }

    fn settle(&mut self, batch: Batch<'_, Encoded>, failures: Failures) -> Result<(), WriteError> {
        let Failures { errors, overtakers, .. } = failures;
        let mut faults = self.judge_all(batch, &errors);
        let refusals = errors.values().filter(|error| is_refusal(error)).count();
        match faults.iter().find(|(_, fault)| fault.is_transient()).cloned() {
            _ if faults.is_empty() => return Ok(()),
            Some((_, fault)) if refusals > 1 && refusals == batch.len() => {
                return Err(WriteError::Refused(fault));
            }
            // Writing these again leaves each key with its last value.
            Some((_, fault)) => faults.extend(overtakers.into_iter().map(|it| (it, fault.clone()))),
            None => {}
        }
        Err(WriteError::Partial(faults))
    }

    /// The fault is transient for each record that is not known to be to blame.
    pub fn judge_all(
        &mut self,
        batch: Batch<'_, Encoded>,
        errors: &BTreeMap<usize, KafkaError>,
    ) -> Vec<(usize, Fault)> {
        let refusals = errors.values().filter(|error| is_refusal(error)).count();
        let (mut faults, mut overweight) = (Vec::new(), 0);
        let alone_from = self.largest_batch.min(self.largest_record);
        for (&index, error) in errors {
            // Brokers refuse a whole batch for one of its records, so only a lone refusal is final.
            let record = &batch.records()[index];
            let is_alone = refusals == 1 || (is_too_large(error) && record.size() > alone_from);
            overweight += if is_too_large(error) && !is_alone { record.size() } else { 0 };
            faults.push((index, self.judge(record, error, is_alone)));
        }
        if overweight > 0 {
            self.limit_batches(overweight.min(self.largest_batch) / 2);
        }
        faults
    }

    fn judge(&mut self, record: &Encoded, error: &KafkaError, is_alone: bool) -> Fault {
        let remedy = match error {
            _ if is_too_large(error) => {
                "send less, or raise the setting `message.max.bytes` and the topic's \
                 `max.message.bytes`"
            }
            _ if is_refusal(error) => {
                "check the record's key and timestamp against the topic's rules"
            }
            _ => "check the brokers, that the topic exists, and this user's rights",
        };
        let words = self.describe(&error.to_string(), remedy);
        if !is_alone || !is_refusal(error) {
            Fault::transient(words)
        } else if !is_too_large(error) {
            Fault::new(words)
        } else if self.writes_letters && !self.is_omitted(record) {
            self.largest_record = record.size() - 1;
            Fault::transient(format_args!("{words}. The letter will go without its original"))
        } else {
            Fault::permanent(words)
        }
    }

    pub fn describe(&self, cause: &str, remedy: &str) -> String {
        let (topic, brokers) = (&self.topic, &self.kafka.brokers);
        format!("cannot write to the topic `{topic}` at {brokers}: {cause}; {remedy}")
    }
}

fn is_too_large(error: &KafkaError) -> bool {
    matches!(
        error.rdkafka_error_code(),
        Some(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge)
    )
}

/// Whether a record is at fault, and not the cluster.
pub fn is_refusal(error: &KafkaError) -> bool {
    use Code::{InvalidDifferentRecord, InvalidMessage, InvalidRecord, InvalidTimestamp};
    let codes = [InvalidRecord, InvalidDifferentRecord, InvalidMessage, InvalidTimestamp];
    is_too_large(error) || error.rdkafka_error_code().is_some_and(|code| codes.contains(&code))
}
