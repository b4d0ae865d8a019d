use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, Consumer};
use storm_core::prelude::*;
use storm_kafka::{Kafka, KafkaSpout, Record};
use storm_macros::{bolt, topology};

use super::setup::{Order, Topic, time_acks, time_stateful, unique_name};

/// What is made of each record's value. The results are summed, and the sum is checked.
#[derive(Clone, Copy)]
pub enum Work {
    Decode,
    Measure,
}

impl Work {
    pub fn on(self, value: &[u8]) -> u64 {
        match self {
            Self::Decode => serde_json::from_slice::<Order>(value).expect("an order").amount(),
            Self::Measure => value.len() as u64,
        }
    }
}

impl Order {
    pub fn amount(&self) -> u64 {
        self.id + self.cents
    }
}

/// It commits nothing, and checks no CRC.
pub fn bare_loop(topic: &Topic<'_>, count: u64, work: Work) -> Result<(Duration, u64)> {
    let consumer: BaseConsumer = topic
        .client()
        .set("group.id", unique_name())
        .set("auto.offset.reset", "earliest")
        .set("enable.auto.commit", "false")
        .set("enable.auto.offset.store", "false")
        .set("fetch.queue.backoff.ms", "1")
        .set("queued.min.messages", "100000")
        .create()?;
    consumer.subscribe(&[&topic.name])?;
    let (mut began, mut sum) = (None, 0);
    for message in consumer.iter().take(count as usize) {
        began.get_or_insert_with(Instant::now);
        sum += work.on(message?.payload().unwrap_or_default());
    }
    Ok((began.context("no record")?.elapsed(), sum))
}

#[derive(Clone)]
struct Sum<T> {
    amount: fn(&T) -> u64,
    sum: u64,
    total: Arc<AtomicU64>,
}

#[bolt]
impl<T: Tuple> Sum<T> {
    fn execute(&mut self, input: T) {
        self.sum += (self.amount)(&input);
    }

    fn finish(&mut self) {
        self.total.store(self.sum, Relaxed);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Plain,
    WithHeaders,
    /// With a checkpoint in a folder each second.
    Stateful,
}

pub fn spout(
    topic: &Topic<'_>,
    count: u64,
    work: Work,
    variant: Variant,
) -> Result<(Duration, u64)> {
    let length = |record: &Record| Ok(record.value.as_ref().map(|value| value.len() as u64));
    match work {
        Work::Decode => sum_spout(topic, count, variant, Record::json, Order::amount),
        Work::Measure => sum_spout(topic, count, variant, length, |&length| length),
    }
}

fn sum_spout<T: Tuple>(
    topic: &Topic<'_>,
    count: u64,
    variant: Variant,
    decode: impl Fn(&Record) -> Result<Option<T>, Fault> + Send + Sync + 'static,
    amount: fn(&T) -> u64,
) -> Result<(Duration, u64)> {
    let (began, total) = (Arc::new(OnceLock::new()), Arc::<AtomicU64>::default());
    let first = began.clone();
    let source =
        KafkaSpout::new(&Kafka::new(topic.brokers), &topic.name, &unique_name(), move |record| {
            first.get_or_init(Instant::now);
            decode(record)
        });
    let topology = topology! {
        spout source = if variant == Variant::WithHeaders { source.with_headers() } else { source };
        bolt sum = Sum { amount, sum: 0, total: total.clone() };
        source => sum by shuffle;
    };
    let time = if variant == Variant::Stateful {
        time_stateful(topology, &began, |running| {
            Ok(running.metrics()["sum"].total.executed >= count)
        })?
    } else {
        time_acks(topology, count, &began)?
    };
    Ok((time, total.load(Relaxed)))
}
