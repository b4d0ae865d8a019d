//! The Kafka spout and sink beside bare rdkafka loops. Run it under `servers/kafka`.
//!
//! Each case is timed from its first record to its last, so connecting does not count.

mod reading;
mod setup;
mod writing;

use std::cell::LazyCell;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use reading::{Variant, Work, bare_loop, spout};
use setup::{Orders, Topic};
use writing::{bare_producer, exactly_once_sink, sink};

use crate::harness::{Bench, Case};

pub fn run(bench: &Bench) -> Result<()> {
    let brokers = &std::env::var("KAFKA_BROKERS").context("run this under servers/kafka")?;
    let small = Orders { count: 1_000_000, padding: 0 };
    let large = Orders { count: 50_000, padding: 4_000 };
    for (size, orders) in [("50 bytes", small), ("4 KB", large)] {
        let filled = LazyCell::new(|| {
            let topic = Topic::new(brokers).expect("a topic");
            bare_producer(&topic, orders).expect("a full topic");
            topic
        });
        for (name, work) in [("decoding", Work::Decode), ("measuring", Work::Measure)] {
            let sum = &LazyCell::new(|| {
                let value = |order| serde_json::to_vec(&order).expect("JSON");
                orders.iter().map(|order| work.on(&value(order))).sum::<u64>()
            });
            let checked = |(time, got): (Duration, u64)| {
                ensure!(got == **sum, "the sum is {got}, not {}", **sum);
                Ok(time)
            };
            let (topic, count) = (&filled, orders.count);
            let cases = vec![
                Case::new("a bare loop", || checked(bare_loop(topic, count, work)?)),
                Case::new("`KafkaSpout`", || checked(spout(topic, count, work, Variant::Plain)?)),
                Case::new("`with_headers`", || {
                    checked(spout(topic, count, work, Variant::WithHeaders)?)
                }),
                Case::new("stateful", || checked(spout(topic, count, work, Variant::Stateful)?)),
            ];
            bench.compare(&format!("Reading and {name} {size}"), count, cases)?;
        }
        let cases = vec![
            Case::new("a bare producer", || bare_producer(&Topic::new(brokers)?, orders)),
            Case::new("`KafkaSink`", || sink(&Topic::new(brokers)?, orders)).target(0.8),
            Case::new("exactly once", || exactly_once_sink(&Topic::new(brokers)?, orders)),
        ];
        bench.compare(&format!("Writing {size}"), orders.count, cases)?;
    }
    Ok(())
}
