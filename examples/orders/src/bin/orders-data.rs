//! Writes sample orders, and shows the dead letters.

use std::ops::Range;

use anyhow::Result;
use clap::{Parser, Subcommand};
use storm_core::prelude::*;
use storm_kafka::{Kafka, KafkaSink, KafkaSpout, NewRecord, Record};
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology};

/// Sample data for the `orders` example
#[derive(Parser)]
struct Args {
    /// Kafka's bootstrap brokers
    #[arg(long, env = "KAFKA_BROKERS", value_name = "HOST:PORT")]
    brokers: String,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Write orders. Of each 5,000, one is not JSON and one cannot be stored
    Write {
        /// How many
        count: u32,
        /// The id of the first
        #[arg(long, default_value_t = 0)]
        from: u32,
    },
    /// Print each dead letter's key, value and cause, with tabs between them
    Dead,
}

fn order(id: u64) -> NewRecord {
    let customer = ["ada", "grace", "edsger", "barbara"][id as usize % 4];
    let cents = id * 37 % 20_000;
    let value = match id % 5_000 {
        13 => format!("{customer} would like order {id}"),
        // PostgreSQL's text cannot hold a NUL.
        4_321 => format!(r#"{{"id": {id}, "customer": "\u0000", "cents": {cents}}}"#),
        _ => format!(r#"{{"id": {id}, "customer": "{customer}", "cents": {cents}}}"#),
    };
    let (key, value) = (Some(id.to_string().into()), Some(value.into()));
    NewRecord { key, value, ..NewRecord::default() }
}

fn write(kafka: &Kafka, ids: Range<u64>) -> Topology {
    topology! {
        spout ids = Reliable::iter(ids);
        bolt topic = KafkaSink::new(kafka, "orders", |id| Ok::<_, Fault>(order(id)));
        ids => topic by shuffle;
    }
}

#[derive(Clone)]
struct Print;

#[bolt]
impl Print {
    fn execute(&mut self, letter: Record) {
        let cause =
            letter.headers.into_iter().flatten().rfind(|header| header.name == "storm.cause");
        let parts = [letter.key, letter.value, cause.and_then(|header| header.value)];
        let text =
            |part: Option<Vec<u8>>| String::from_utf8_lossy(&part.unwrap_or_default()).into();
        println!("{}", parts.map::<_, String>(text).join("\t"));
    }
}

fn dead(kafka: &Kafka) -> Topology {
    let whole = |record: &Record| Ok::<_, Fault>(Some(record.clone()));
    let letters = KafkaSpout::new(kafka, "orders.dead", "orders-data", whole).with_headers();
    topology! {
        spout letters = letters.without_commits().bounded();
        bolt print = Print;
        letters => print by global;
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let kafka = Kafka::new(args.brokers).set("allow.auto.create.topics", "true");
    let topology = match args.action {
        Action::Write { count, from } => {
            write(&kafka, from.into()..u64::from(from) + u64::from(count))
        }
        Action::Dead => dead(&kafka),
    };
    LocalCluster::new().submit("orders-data", Config::default(), topology)?.wait()?;
    Ok(())
}
