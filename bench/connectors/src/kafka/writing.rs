use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rdkafka::ClientContext;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use storm_core::Topology;
use storm_kafka::{Kafka, KafkaSink};
use storm_local::Reliable;
use storm_macros::topology;

use super::reading::{Work, bare_loop};
use super::setup::{Order, Orders, PATIENCE, Topic, time_acks, time_stateful};

/// An idempotent producer asks for its id half a second after it is made.
const WARM_UP: Duration = Duration::from_secs(1);
/// A sink has claimed its transactional id within this.
const CLAIM: Duration = Duration::from_secs(3);
const CHECK: Duration = Duration::from_micros(200);

#[derive(Default)]
struct Confirmed(AtomicU64);

impl ClientContext for Confirmed {}

impl ProducerContext for Confirmed {
    type DeliveryOpaque = ();

    fn delivery(&self, _: &DeliveryResult<'_>, (): ()) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// It has the sink's guarantees, and waits only when its queue is full and at the end.
pub fn bare_producer(topic: &Topic<'_>, orders: Orders) -> Result<Duration> {
    let producer: ThreadedProducer<_> = topic
        .client()
        .set("enable.idempotence", "true")
        .set("partitioner", "murmur2_random")
        .create_with_context(Confirmed::default())?;
    producer.client().fetch_metadata(Some(&topic.name), PATIENCE)?;
    std::thread::sleep(WARM_UP);
    let (began, mut value) = (Instant::now(), Vec::new());
    for order in orders.iter() {
        value.clear();
        serde_json::to_writer(&mut value, &order)?;
        let key = order.id.to_string();
        while let Err((error, _)) =
            producer.send(BaseRecord::to(&topic.name).key(&key).payload(&value))
        {
            ensure!(error.rdkafka_error_code() == Some(RDKafkaErrorCode::QueueFull), error);
            std::thread::sleep(CHECK);
        }
    }
    while producer.context().0.load(Relaxed) < orders.count {
        std::thread::sleep(CHECK);
    }
    let time = began.elapsed();
    ensure!(topic.length()? == orders.count, "records are missing");
    Ok(time)
}

pub fn sink(topic: &Topic<'_>, orders: Orders) -> Result<Duration> {
    let began = Arc::default();
    let time = time_acks(writing(topic, orders, &began, WARM_UP, false), orders.count, &began)?;
    ensure!(topic.length()? == orders.count, "records are missing or repeated");
    Ok(time)
}

/// It is timed until a reader of committed records could have the last.
pub fn exactly_once_sink(topic: &Topic<'_>, orders: Orders) -> Result<Duration> {
    let (began, observer) = (Arc::default(), topic.client().create()?);
    let topology = writing(topic, orders, &began, CLAIM, true);
    let time =
        time_stateful(topology, &began, |_| Ok(topic.length_for(&observer)? >= orders.count))?;
    let sum: u64 = orders.iter().map(|order| order.amount()).sum();
    ensure!(
        bare_loop(topic, orders.count, Work::Decode)?.1 == sum,
        "records are missing or repeated"
    );
    Ok(time)
}

fn writing(
    topic: &Topic<'_>,
    orders: Orders,
    began: &Arc<OnceLock<Instant>>,
    warm_up: Duration,
    is_stateful: bool,
) -> Topology {
    let first = began.clone();
    let key = move |order: &Order| {
        first.get_or_init(Instant::now);
        order.id.to_string()
    };
    let later = std::iter::once_with(move || {
        std::thread::sleep(warm_up);
        orders.iter()
    });
    topology! {
        spout source(at_least_once = is_stateful) = Reliable::iter(later.flatten());
        bolt sink = KafkaSink::json(&Kafka::new(topic.brokers), &topic.name).key(key);
        source => sink by shuffle;
    }
}
