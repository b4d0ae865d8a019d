//! The records and topics of both comparisons, and the timing of a topology.

use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, Result, ensure};
use futures_executor::block_on;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use storm_core::{Config, Topology};
use storm_local::{Checkpoints, LocalCluster, Running};
use storm_macros::tuple;

const PARTITIONS: i32 = 4;
pub const PATIENCE: Duration = Duration::from_secs(60);

#[tuple]
pub struct Order {
    pub id: u64,
    customer: String,
    pub cents: u64,
}

/// So many orders, whose customers' names are padded to make them so large.
#[derive(Clone, Copy)]
pub struct Orders {
    pub count: u64,
    pub padding: usize,
}

impl Orders {
    pub fn iter(self) -> impl Iterator<Item = Order> + Send {
        let padding = "x".repeat(self.padding);
        (0..self.count).map(move |id| {
            let customer = format!("customer-{}{padding}", id % 1_000);
            Order { id, customer, cents: id * 7 % 10_000 }
        })
    }
}

/// It is deleted when this is dropped.
pub struct Topic<'a> {
    pub brokers: &'a str,
    pub name: String,
}

impl<'a> Topic<'a> {
    pub fn new(brokers: &'a str) -> Result<Self> {
        let topic = Self { brokers, name: unique_name() };
        let admin: AdminClient<_> = topic.client().create()?;
        let new = NewTopic::new(&topic.name, PARTITIONS, TopicReplication::Fixed(1));
        let made = block_on(admin.create_topics([&new], &AdminOptions::new()))?;
        ensure!(made[0].is_ok(), "cannot make a topic: {made:?}");
        while topic.length().is_err() {
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(topic)
    }

    pub fn client(&self) -> ClientConfig {
        ClientConfig::from_iter([("bootstrap.servers".into(), self.brokers.into())])
    }

    pub fn length(&self) -> Result<u64> {
        self.length_for(&self.client().create()?)
    }

    /// The offsets up to any open transaction. The end of each transaction takes one too.
    pub fn length_for(&self, consumer: &BaseConsumer) -> Result<u64> {
        let end = |at| Ok(consumer.fetch_watermarks(&self.name, at, PATIENCE)?.1 as u64);
        (0..PARTITIONS).map(end).sum()
    }
}

impl Drop for Topic<'_> {
    fn drop(&mut self) {
        if let Ok(admin) = self.client().create::<AdminClient<_>>() {
            let _ = block_on(admin.delete_topics(&[&self.name], &AdminOptions::new()));
        }
    }
}

pub fn unique_name() -> String {
    format!("bench-{}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos())
}

/// The time until `source` has had so many acks.
pub fn time_acks(topology: Topology, count: u64, began: &OnceLock<Instant>) -> Result<Duration> {
    let running = LocalCluster::new().submit("bench", Config::default(), topology)?;
    let deadline = Instant::now() + PATIENCE;
    while running.metrics()["source"].total.acked < count && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    let time = began.get().map(Instant::elapsed);
    let report = running.kill(PATIENCE)?;
    ensure!((report.acked, report.failed) == (count, 0), "not every record was acked once");
    time.context("no record")
}

/// The time until `is_done`, with a checkpoint in a folder each second.
pub fn time_stateful(
    topology: Topology,
    began: &OnceLock<Instant>,
    is_done: impl Fn(&Running) -> Result<bool>,
) -> Result<Duration> {
    let folder = tempfile::tempdir()?;
    let config = Config::default().checkpoints(Checkpoints::folder(&folder));
    let running = LocalCluster::new().submit("bench", config, topology)?;
    let deadline = Instant::now() + PATIENCE;
    while !is_done(&running)? {
        ensure!(Instant::now() < deadline, "not every record came through");
        std::thread::sleep(Duration::from_millis(5));
    }
    let time = began.get().map(Instant::elapsed);
    running.kill(PATIENCE)?;
    time.context("no record")
}
