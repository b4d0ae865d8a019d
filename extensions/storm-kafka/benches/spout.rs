//! `servers/kafka cargo bench --package storm-kafka`
//!
//! Compares the spout, with every record acked by a bolt and committed, to a bare rdkafka loop that
//! commits nothing. Each reads the same topic, and is timed from its first record to its last.

use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant, SystemTime};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message};
use storm_core::prelude::*;
use storm_kafka::{Kafka, KafkaSink, KafkaSpout, Record};
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology, tuple};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RECORDS: u64 = 1_000_000;
const ROUNDS: usize = 9;
/// The bare loop is run with each of these prefetch depths, and the fastest is the baseline.
const PREFETCHES: [&str; 3] = ["10000", "100000", "1000000"];

#[tuple]
struct Order {
    id: u64,
    customer: String,
    cents: u64,
}

fn order(id: u64) -> Order {
    Order { id, customer: format!("customer-{}", id % 1_000), cents: id * 7 % 10_000 }
}

/// What is made of each record's value. Its `amount`s are summed, and the sum is checked.
trait Work: Tuple {
    fn decode(value: &[u8]) -> Self;
    fn amount(&self) -> u64;
}

impl Work for Order {
    fn decode(value: &[u8]) -> Self {
        serde_json::from_slice(value).unwrap()
    }

    fn amount(&self) -> u64 {
        self.id + self.cents
    }
}

impl Work for u64 {
    fn decode(value: &[u8]) -> Self {
        value.len() as u64
    }

    fn amount(&self) -> u64 {
        *self
    }
}

struct Sum<W> {
    count: u64,
    sum: u64,
    result: mpsc::Sender<u64>,
    of: std::marker::PhantomData<W>,
}

#[bolt]
impl<W: Work> Sum<W> {
    fn execute(&mut self, input: W) {
        (self.count, self.sum) = (self.count + 1, self.sum + input.amount());
        if self.count == RECORDS {
            self.result.send(self.sum).unwrap();
        }
    }
}

fn unique(name: &str) -> String {
    format!("{name}-{}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos())
}

fn bare<W: Work>(brokers: &str, topic: &str, prefetch: &str) -> (Duration, u64) {
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .set("group.id", unique("bare"))
        .set("auto.offset.reset", "earliest")
        .set("enable.auto.commit", "false")
        .set("enable.auto.offset.store", "false")
        .set("fetch.queue.backoff.ms", "1")
        .set("queued.min.messages", prefetch)
        .create()
        .unwrap();
    consumer.subscribe(&[topic]).unwrap();
    let (mut began, mut sum) = (None, 0);
    for message in consumer.iter().take(RECORDS as usize) {
        began.get_or_insert_with(Instant::now);
        sum += W::decode(message.unwrap().payload().unwrap()).amount();
    }
    (began.unwrap().elapsed(), sum)
}

fn spout<W: Work>(brokers: &str, topic: &str, reads_headers: bool) -> (Duration, u64) {
    let (began, (result, sum)) = (Arc::new(OnceLock::new()), mpsc::channel());
    let first = began.clone();
    let decode = move |record: &Record| {
        first.get_or_init(Instant::now);
        Ok::<_, Fault>(record.value.as_deref().map(W::decode))
    };
    let source = KafkaSpout::new(&Kafka::new(brokers), topic, &unique("spout"), decode);
    let topology = topology! {
        spout source = if reads_headers { source.with_headers() } else { source };
        bolt total = move |_| Sum::<W> { count: 0, sum: 0, result: result.clone(), of: Default::default() };
        source => total by shuffle;
    };
    let running = LocalCluster::new().submit("bench", Config::default(), topology).unwrap();
    let sum = sum.recv().unwrap();
    while running.metrics()["source"].total.acked < RECORDS {
        std::thread::sleep(Duration::from_micros(200));
    }
    let took = began.get().unwrap().elapsed();
    let report = running.kill(Duration::from_secs(60)).unwrap();
    assert_eq!((report.acked, report.failed), (RECORDS, 0));
    (took, sum)
}

/// The least, the median and the greatest.
fn spread(samples: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut samples: Vec<_> = samples.collect();
    samples.sort_by(f64::total_cmp);
    [samples[0], samples[samples.len() / 2], samples[samples.len() - 1]]
}

fn compare<W: Work>(title: &str, brokers: &str, topic: &str) {
    const SPOUT: usize = PREFETCHES.len();
    const WITH_HEADERS: usize = SPOUT + 1;
    const CONTENDERS: usize = SPOUT + 2;
    let amount = |id| W::decode(&serde_json::to_vec(&order(id)).unwrap()).amount();
    let expected: u64 = (0..RECORDS).map(amount).sum();
    // Each round starts with a different contender. The first only warms the broker.
    let rounds = (0..=ROUNDS).map(|round| {
        let mut rates = [0.0; CONTENDERS];
        for contender in (0..CONTENDERS).map(|turn| (round + turn) % CONTENDERS) {
            let (took, sum) = match PREFETCHES.get(contender) {
                Some(prefetch) => bare::<W>(brokers, topic, prefetch),
                None => spout::<W>(brokers, topic, contender == WITH_HEADERS),
            };
            assert_eq!(sum, expected);
            rates[contender] = RECORDS as f64 / took.as_secs_f64() / 1e6;
        }
        rates
    });
    let rounds = &rounds.collect::<Vec<_>>()[1..];

    println!("{title}: millions of records a second, as the median (range) of {ROUNDS} rounds");
    let rates = |contender: usize| spread(rounds.iter().map(|rates| rates[contender]));
    let show = |name: &str, [least, median, most]: [f64; 3]| {
        println!("  {name:<32} {median:.2} ({least:.2} to {most:.2})");
    };
    for (contender, prefetch) in PREFETCHES.iter().enumerate() {
        show(&format!("bare loop, prefetching {prefetch}"), rates(contender));
    }

    let best = (0..SPOUT).max_by(|&one, &other| rates(one)[1].total_cmp(&rates(other)[1])).unwrap();
    for (contender, name) in [(SPOUT, "acked spout"), (WITH_HEADERS, "acked spout, with headers")] {
        show(name, rates(contender));
        show(
            "  as a ratio to the best loop",
            spread(rounds.iter().map(|rates| rates[contender] / rates[best])),
        );
    }
}

fn main() {
    let brokers = std::env::var("KAFKA_BROKERS").expect("run this under servers/kafka");
    let topic = unique("bench");
    let topology = topology! {
        spout orders = Reliable::iter((0..RECORDS).map(order));
        bolt sink = KafkaSink::json(&Kafka::new(&brokers), &topic).key(|order: &Order| order.id.to_string());
        orders => sink by shuffle;
    };
    LocalCluster::new().submit("fill", Config::default(), topology).unwrap().wait().unwrap();
    compare::<Order>("Decoding JSON", &brokers, &topic);
    compare::<u64>("Only measuring each value", &brokers, &topic);
}
