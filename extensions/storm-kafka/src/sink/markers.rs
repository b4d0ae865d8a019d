//! The topic in which each transaction records how far its shard's output has been published.
//!
//! A marker is a record of partition 0. Its key is the shard's name, and its value is the sink
//! loop's. The topic is compacted, so the last of each shard stays for ever.

use std::fmt::Display;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::BaseRecord;
use rdkafka::{Message, Offset, TopicPartitionList};
use storm_core::Fault;

use super::topic_rules::TopicRules;
use crate::Kafka;
use crate::cluster::Logging;

/// Patterns leave out the topics that begin with `__`.
pub const DEFAULT_TOPIC: &str = "__storm_markers";
/// The newest segment is never compacted. Some hosted clusters allow none smaller than this.
const SEGMENT_BYTES: &str = "52428800";
/// Offsets. A shard that was at work has its marker among so many, which spares reading the rest.
const RECENT: i64 = 10_000;
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Markers {
    kafka: Kafka,
    pub topic: String,
}

impl Markers {
    pub fn new(kafka: &Kafka, topic: &str) -> Self {
        // The brokers' own settings for a new topic would let markers expire.
        let kafka = kafka.clone().set("allow.auto.create.topics", "false");
        Self { kafka, topic: topic.to_owned() }
    }

    /// Makes the topic if there is none, with as many replicas as `output` has.
    pub fn prepare(&self, output: &str) -> Result<(), Fault> {
        let admin: AdminClient<_> = self.kafka.client(&[], Logging)?;
        let replicas_of = |topic| {
            let metadata = admin.inner().fetch_metadata(Some(topic), self.kafka.timeout);
            let metadata = metadata.map_err(|error| self.failed(&error))?;
            let partition = metadata.topics().first().and_then(|topic| topic.partitions().first());
            Ok::<_, Fault>(partition.map(|partition| partition.replicas().len() as i32))
        };
        if replicas_of(&self.topic)?.is_none() {
            // With -1, the brokers choose.
            return self.create(&admin, replicas_of(output)?.unwrap_or(-1));
        }
        match block_on(TopicRules::of(&self.kafka, &self.topic)) {
            Some(rules) if rules.expires => Err(self.unfit(&"its records expire")),
            _ => Ok(()),
        }
    }

    /// Without a `value`, it removes the marker.
    pub fn record<'a>(
        &'a self,
        key: &'a str,
        value: Option<&'a [u8]>,
    ) -> BaseRecord<'a, str, [u8], usize> {
        let mut record = BaseRecord::with_opaque_to(&self.topic, 0).partition(0).key(key);
        record.payload = value;
        record
    }

    /// The last marker under `key` that was committed. No transaction of its shard may be open.
    pub fn read(&self, key: &str, group: &str) -> Result<Option<Vec<u8>>, Fault> {
        // To a reader of committed records, the topic ends at any other sink's open transaction,
        // which may be before this marker.
        let consumer = self.consumer("read_uncommitted", group)?;
        let held = consumer.fetch_watermarks(&self.topic, 0, self.kafka.timeout);
        let (first, end) = held.map_err(|error| self.failed(&error))?;
        let recent = first.max(end - RECENT);
        for (from, to) in
            [(recent, end), (first, recent)].into_iter().filter(|(from, to)| from < to)
        {
            if let Some(marker) =
                self.find(key, from, to, &self.consumer("read_committed", group)?)?
            {
                return Ok(marker);
            }
        }
        Ok(None)
    }

    /// The value of the last record under `key`, having read at least from `from` up to `to`.
    fn find(
        &self,
        key: &str,
        from: i64,
        to: i64,
        consumer: &BaseConsumer<Logging>,
    ) -> Result<Option<Option<Vec<u8>>>, Fault> {
        let failed = |error| self.failed(&error);
        let mut start = TopicPartitionList::new();
        start.add_partition_offset(&self.topic, 0, Offset::Offset(from)).map_err(failed)?;
        consumer.assign(&start).map_err(failed)?;
        let (mut found, mut next, mut moved_at) = (None, from, Instant::now());
        while next < to {
            let before = next;
            match consumer.poll(POLL) {
                Some(Ok(record)) => {
                    if record.key() == Some(key.as_bytes()) {
                        found = Some(record.payload().map(<[u8]>::to_vec));
                    }
                    next = record.offset() + 1;
                }
                // It needs no group, so it needs no right to one.
                Some(Err(error))
                    if error.rdkafka_error_code() != Some(Code::GroupAuthorizationFailed) =>
                {
                    return Err(failed(error));
                }
                // The ends of transactions are polled, but never returned.
                _ => {
                    if let Offset::Offset(at) =
                        consumer.position().map_err(failed)?.elements()[0].offset()
                    {
                        next = at;
                    }
                }
            }
            if next != before {
                moved_at = Instant::now();
            } else if moved_at.elapsed() > self.kafka.timeout {
                let cause = format_args!("nothing could be read from offset {next} on");
                let remedy = "if another sink's transaction is open there, this ends when that \
                              times out; otherwise check the brokers";
                return Err(Fault::transient(self.describe(&cause, remedy)));
            }
        }
        Ok(found)
    }

    /// librdkafka reads nothing without a group's name, but this joins and commits to none.
    fn consumer(&self, isolation: &str, group: &str) -> Result<BaseConsumer<Logging>, Fault> {
        let settings = [
            ("group.id", group),
            ("isolation.level", isolation),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "false"),
            ("auto.offset.reset", "error"),
            ("check.crcs", "true"),
        ];
        let set = |kafka: Kafka, (name, value)| kafka.set(name, value);
        settings.into_iter().fold(self.kafka.clone(), set).client(&[], Logging)
    }

    fn create(&self, admin: &AdminClient<Logging>, replicas: i32) -> Result<(), Fault> {
        let topic = NewTopic::new(&self.topic, 1, TopicReplication::Fixed(replicas));
        let topic = topic.set("cleanup.policy", "compact").set("segment.bytes", SEGMENT_BYTES);
        let options = AdminOptions::new().request_timeout(Some(self.kafka.timeout));
        let made = block_on(admin.create_topics([&topic], &options));
        match made.map_err(|error| self.failed(&error))?.pop() {
            None | Some(Ok(_) | Err((_, Code::TopicAlreadyExists))) => {}
            Some(Err((_, code))) => return Err(self.failed(&KafkaError::AdminOp(code))),
        }
        let found = self.kafka.find_topic(admin.inner(), &self.topic, || None);
        found.map(drop).map_err(Fault::transient)
    }

    pub fn failed(&self, error: &KafkaError) -> Fault {
        match error.rdkafka_error_code() {
            Some(
                Code::TopicAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::PolicyViolation
                | Code::InvalidConfig
                | Code::InvalidTopic,
            ) => self.unfit(error),
            _ => Fault::transient(self.describe(error, "check the brokers")),
        }
    }

    fn unfit(&self, cause: &dyn Display) -> Fault {
        let remedy = "create it with one partition and `cleanup.policy=compact`, and let this user \
                      read and write it; or name another with `markers_in`, or use `at_least_once`";
        Fault::permanent(self.describe(cause, remedy))
    }

    fn describe(&self, cause: &dyn Display, remedy: &str) -> String {
        let (topic, brokers) = (&self.topic, &self.kafka.brokers);
        format!("cannot keep its markers in the topic `{topic}` at {brokers}: {cause}; {remedy}")
    }
}
