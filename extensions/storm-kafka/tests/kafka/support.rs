use std::ops::Range;
use std::sync::mpsc;
pub use std::time::Duration;
use std::time::SystemTime;

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
pub use storm_core::prelude::*;
pub use storm_kafka::{Header, Kafka, KafkaSink, KafkaSpout, NewRecord, Record, Topics};
pub use storm_local::testkit::MemoryStore;
pub use storm_local::{Checkpoints, DeadLetter, Reliable, Report, RetryPolicy, Running};
pub use storm_macros::{bolt, topology, tuple};
pub use test_support::server::{control, exclusive, setting, shared};
pub use test_support::{FOREVER, Log, assert_mentions, eventually, sorted};

pub fn kafka() -> Kafka {
    let kafka = Kafka::new(setting("KAFKA_BROKERS")).timeout(FOREVER);
    kafka.set("reconnect.backoff.max.ms", "500")
}

/// For rdkafka's own clients, which prepare the tests and check on them.
pub fn client() -> ClientConfig {
    // As the connector does, since a client of the tests may be the first in the process.
    openssl_sys::init();
    ClientConfig::from_iter([("bootstrap.servers".into(), setting("KAFKA_BROKERS"))])
}

pub fn admin() -> AdminClient<DefaultClientContext> {
    client().create().unwrap()
}

pub fn unique(name: &str) -> String {
    format!("{name}-{}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis())
}

pub fn valued(value: impl Into<Vec<u8>>) -> NewRecord {
    NewRecord { value: Some(value.into()), ..NewRecord::default() }
}

/// Soon sees topics and partitions come and go.
pub fn watchful() -> Kafka {
    kafka().set("topic.metadata.refresh.interval.ms", "1000").set("heartbeat.interval.ms", "200")
}

/// A new topic, which is read by a group of the same name.
pub struct Topic {
    pub name: String,
    pub partitions: i32,
}

impl Topic {
    pub fn new(name: &str, partitions: i32) -> Self {
        Self::with(name, partitions, &[])
    }

    pub fn with(name: &str, partitions: i32, settings: &[(&str, &str)]) -> Self {
        Self::named(unique(name), partitions, settings)
    }

    pub fn named(name: String, partitions: i32, settings: &[(&str, &str)]) -> Self {
        let mut topic = NewTopic::new(&name, partitions, TopicReplication::Fixed(1));
        topic.config = settings.to_vec();
        let options = AdminOptions::new().operation_timeout(Some(FOREVER / 4));
        block_on(admin().create_topics([&topic], &options)).unwrap().remove(0).unwrap();
        Self { name, partitions }.when_led()
    }

    pub fn grow_to(self, partitions: i32) -> Self {
        let more = NewPartitions::new(&self.name, partitions as usize);
        block_on(admin().create_partitions([&more], &AdminOptions::new())).unwrap();
        Self { partitions, ..self }.when_led()
    }

    fn when_led(self) -> Self {
        let is_led = |at| self.observer().fetch_watermarks(&self.name, at, FOREVER).is_ok();
        eventually(|| (0..self.partitions).all(is_led));
        self
    }

    pub fn delete(self) -> String {
        let options = AdminOptions::new().operation_timeout(Some(FOREVER / 4));
        block_on(admin().delete_topics(&[&self.name], &options)).unwrap().remove(0).unwrap();
        self.name
    }

    pub fn remove_before(&self, partition: i32, offset: i64) {
        block_on(admin().delete_records(&self.at(partition, offset), &AdminOptions::new()))
            .unwrap();
    }

    /// Commits for the group, as a tool would.
    pub fn commit(&self, partition: i32, offset: i64, metadata: &str) {
        let list = self.at(partition, offset);
        list.elements()[0].set_metadata(metadata);
        self.observer().commit(&list, CommitMode::Sync).unwrap();
    }

    pub fn at(&self, partition: i32, offset: i64) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, partition, Offset::Offset(offset)).unwrap();
        list
    }

    /// Writes each number as JSON, to the partitions in turn.
    pub fn fill(&self, numbers: Range<u64>) {
        let producer: BaseProducer = client().set("enable.idempotence", "true").create().unwrap();
        numbers.for_each(|number| self.send(&producer, &number.to_string(), number));
        producer.flush(FOREVER).unwrap();
    }

    pub fn send(&self, producer: &BaseProducer, key: &str, number: u64) {
        let (value, partition) = (number.to_string(), number as i32 % self.partitions);
        let record = BaseRecord::to(&self.name).key(key).payload(&value).partition(partition);
        producer.send(record).unwrap();
    }

    /// Writes records through the sink.
    pub fn write(&self, records: Vec<NewRecord>) {
        let count = records.len();
        let encode = move |at: usize| Ok::<_, Fault>(records[at].clone());
        let topology = topology! {
            spout places = Reliable::iter(0..count);
            bolt sink = KafkaSink::new(&kafka(), &self.name, encode);
            places => sink by global;
        };
        assert_eq!(submit(topology).wait().unwrap().acked, count as u64);
    }

    pub fn spout(&self) -> KafkaSpout<u64> {
        self.spout_of(&kafka())
    }

    pub fn spout_of(&self, kafka: &Kafka) -> KafkaSpout<u64> {
        KafkaSpout::json(kafka, &self.name, &self.name).commit_every(Duration::from_millis(50))
    }

    /// The records that have come since the last call.
    pub fn records(&self) -> Vec<Record> {
        let whole = |record: &Record| Ok::<_, Fault>(Some(record.clone()));
        let group = format!("{}-records", self.name);
        drain(KafkaSpout::new(&kafka(), &self.name, &group, whole).with_headers()).unwrap()
    }

    pub fn observer(&self) -> BaseConsumer {
        client().set("group.id", &self.name).create().unwrap()
    }

    /// The group's offset for each partition, or -1.
    pub fn committed(&self) -> Vec<i64> {
        let mut all = TopicPartitionList::new();
        all.add_partition_range(&self.name, 0, self.partitions - 1);
        let all = self.observer().committed_offsets(all, FOREVER).unwrap();
        let number = |offset| if let Offset::Offset(offset) = offset { offset } else { -1 };
        all.elements().iter().map(|element| number(element.offset())).collect()
    }

    #[track_caller]
    pub fn await_commit(&self, offsets: &[i64]) {
        eventually(|| self.committed() == offsets);
    }
}

/// A bolt that leaves its tuples for the test to settle.
#[derive(Clone)]
pub struct Hand<T>(pub mpsc::Sender<Tracked<T>>);

#[bolt]
impl<T: Tuple> Hand<T> {
    fn execute(&mut self, input: Tracked<T>) {
        input.hold_for(10 * FOREVER);
        let _ = self.0.send(input);
    }
}

/// A running spout, whose tuples the test settles.
pub struct ByHand {
    pub running: Running,
    pub letters: Log<DeadLetter<Record>>,
    tuples: mpsc::Receiver<Tracked<u64>>,
}

impl ByHand {
    pub fn new(spout: KafkaSpout<u64>) -> Self {
        let ((hand, tuples), letters) = (mpsc::channel(), Log::new());
        let running = submit(topology! {
            spout source = spout;
            bolt hand = Hand(hand);
            bolt letters = letters.clone();
            source => hand by global;
            source.dead_letters => letters by global;
        });
        Self { running, letters, tuples }
    }

    #[track_caller]
    pub fn take<const N: usize>(&self) -> [Tracked<u64>; N] {
        [(); N].map(|()| self.tuples.recv_timeout(FOREVER).unwrap())
    }
}

pub fn submit(topology: Topology) -> Running {
    test_support::submit(Config::default(), topology)
}

/// Starts a stateful topology, which goes on from what the store has.
pub fn resume(store: &MemoryStore, topology: Topology) -> Running {
    let checkpoints = Checkpoints::store(store.clone()).every(Duration::from_millis(50));
    test_support::submit(Config::default().checkpoints(checkpoints), topology)
}

/// A producer that has begun a transaction.
pub fn in_transaction() -> BaseProducer {
    let mut config = client();
    config.set("transactional.id", unique(std::thread::current().name().unwrap_or_default()));
    let producer: BaseProducer = config.set("transaction.timeout.ms", "600000").create().unwrap();
    producer.init_transactions(FOREVER).unwrap();
    producer.begin_transaction().unwrap();
    producer
}

pub fn collect<T: Tuple>(spout: KafkaSpout<T>, tasks: usize) -> (Running, Log<T>) {
    let kept = Log::new();
    let running = submit(topology! {
        spout source(executors = tasks) = spout;
        bolt keep = kept.clone();
        source => keep by global;
    });
    (running, kept)
}

/// What a bounded run reads, or its error.
pub fn drain<T: Tuple>(spout: KafkaSpout<T>) -> Result<Vec<T>, String> {
    let (running, kept) = collect(spout.bounded(), 1);
    running.wait().map(|_| kept.all()).map_err(|error| format!("{error} {error:?}"))
}

pub fn gauge(running: &Running, name: &str) -> Option<f64> {
    running.metrics()["source"].total.gauges.get(name).copied()
}

pub fn counter(running: &Running, name: &str) -> u64 {
    running.metrics()["source"].total.counters.get(name).copied().unwrap_or(0)
}
