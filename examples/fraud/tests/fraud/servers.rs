//! Plain clients, which write to the servers and look into them.

use std::time::Duration;

use postgres::{Client, NoTls};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use test_support::server::setting;
use test_support::{FOREVER, eventually};

/// What the broker gives a topic.
const PARTITIONS: i32 = 4;
pub const LOOK: Duration = Duration::from_millis(2);

/// Follows a topic's committed records.
pub struct Tail(BaseConsumer);

impl Tail {
    pub fn new(topic: &str) -> Self {
        let (consumer, mut all) = (consumer("read_committed"), TopicPartitionList::new());
        // This makes the topic.
        eventually(|| {
            consumer.fetch_metadata(Some(topic), FOREVER).unwrap().topics()[0].error().is_none()
        });
        all.add_partition_range(topic, 0, PARTITIONS - 1);
        all.set_all_offsets(Offset::Offset(0)).unwrap();
        consumer.assign(&all).unwrap();
        Self(consumer)
    }

    /// The partition and value of each record that has come since the last call.
    pub fn news(&self) -> impl Iterator<Item = (i32, Vec<u8>)> {
        let records = std::iter::from_fn(|| self.0.poll(LOOK)).flatten();
        records.map(|record| (record.partition(), record.payload().unwrap().to_vec()))
    }
}

pub fn consumer(isolation: &str) -> BaseConsumer {
    let mut config = client();
    config.set("isolation.level", isolation).set("allow.auto.create.topics", "true");
    config.set("group.id", "stage").set("enable.auto.commit", "false");
    config.create().unwrap()
}

pub fn send(topic: &str, partition: i32, key: &str, value: Option<&str>) {
    let producer: BaseProducer = client().set("enable.idempotence", "true").create().unwrap();
    let record = BaseRecord::to(topic).partition(partition).key(key);
    producer.send(BaseRecord { payload: value, ..record }).unwrap();
    producer.flush(FOREVER).unwrap();
}

pub fn database() -> Client {
    Client::connect(&setting("POSTGRES_URL"), NoTls).unwrap()
}

fn client() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", setting("KAFKA_BROKERS"));
    config.set("reconnect.backoff.max.ms", "500");
    config
}
