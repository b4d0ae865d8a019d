//! Writes sample payments.

use anyhow::Result;
use clap::Parser;
use storm_core::prelude::*;
use storm_kafka::{Kafka, KafkaSink, NewRecord};
use storm_local::{LocalCluster, Reliable};
use storm_macros::topology;

/// Writes payments for the `payments` example. Of each 5,000, one is not JSON, one is too large to
/// add, and one cannot be stored
#[derive(Parser)]
struct Args {
    /// Kafka's bootstrap brokers
    #[arg(long, env = "KAFKA_BROKERS", value_name = "HOST:PORT")]
    brokers: String,
    /// How many
    count: u32,
    /// The id of the first
    #[arg(long, default_value_t = 0)]
    from: u32,
}

fn payment(id: u64) -> NewRecord {
    let merchant = format!("shop-{}", id % 97);
    let json = |merchant: &str, cents| {
        format!(r#"{{"id": {id}, "merchant": "{merchant}", "cents": {cents}}}"#)
    };
    let cents = 1 + id as i64 * 37 % 20_000;
    let (key, value) = match id % 5_000 {
        13 => (&*merchant, format!("{merchant} was paid")),
        2_500 => (&*merchant, json(&merchant, i64::MAX)),
        // PostgreSQL's text cannot hold a NUL.
        4_321 => ("\0", json(r"\u0000", cents)),
        _ => (&*merchant, json(&merchant, cents)),
    };
    NewRecord { key: Some(key.into()), value: Some(value.into()), ..NewRecord::default() }
}

fn main() -> Result<()> {
    let Args { brokers, count, from } = Args::parse();
    let kafka = Kafka::new(brokers).set("allow.auto.create.topics", "true");
    let topology = topology! {
        spout ids = Reliable::iter(u64::from(from)..u64::from(from) + u64::from(count));
        bolt topic = KafkaSink::new(&kafka, "payments", |id| Ok::<_, Fault>(payment(id)));
        ids => topic by global;
    };
    LocalCluster::new().submit("payments-data", Config::default(), topology)?.wait()?;
    Ok(())
}
