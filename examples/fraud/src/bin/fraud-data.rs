//! Writes sample payments and rules, and shows the alerts.

use std::io::Write;
use std::ops::Range;

use clap::{Parser, Subcommand};
use storm_core::prelude::*;
use storm_kafka::{Kafka, KafkaSink, KafkaSpout, NewRecord, Record};
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology};

/// 2027-01-02T09:00:00Z
const START: i64 = 1_798_880_400_000;
const RULES: [(&str, u64); 2] = [("large", 60_000), ("huge", 70_000)];

/// Sample data for the `fraud` example
#[derive(Parser)]
struct Arguments {
    /// Kafka's bootstrap brokers
    #[arg(long, env = "KAFKA_BROKERS", value_name = "HOST:PORT")]
    brokers: String,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Writes a payment for each second, up to 10 s out of order. Of each 5,000, one is not JSON, one
    /// is too large to add, and one cannot be stored. Two rules go with the first
    Write {
        /// How many
        count: u32,
        /// The id of the first
        #[arg(long, default_value_t = 0)]
        from: u32,
    },
    /// Prints the alerts so far
    Alerts,
}

fn record(key: &str, value: String) -> Result<NewRecord, Fault> {
    Ok(NewRecord { key: Some(key.into()), value: Some(value.into()), ..NewRecord::default() })
}

fn payment(id: u64) -> Result<NewRecord, Fault> {
    let (card, merchant) = (format!("c{}", id % 89), format!("m{}", id % 97));
    let at = Timestamp::from_millis(START + id as i64 * 1_000 - id as i64 * 7_919 % 10_001);
    let json = |merchant: &str, cents| {
        format!(
            r#"{{"id": {id}, "card": "{card}", "merchant": "{merchant}", "cents": {cents}, "at": "{at}"}}"#
        )
    };
    let cents = 1 + id * 37 % 20_000;
    let value = match id % 5_000 {
        13 => format!("{merchant} was paid"),
        2_500 => json(&merchant, u64::MAX),
        // PostgreSQL's text cannot hold a NUL.
        4_321 => json(r"\u0000", cents),
        _ => json(&merchant, cents),
    };
    record(&card, value)
}

fn rule(index: usize) -> Result<NewRecord, Fault> {
    let (name, cents) = RULES[index];
    record(name, format!(r#"{{"name": "{name}", "cents": {cents}}}"#))
}

fn write(kafka: &Kafka, ids: Range<u64>) -> Topology {
    topology! {
        spout indexes = Reliable::iter(0..if ids.start == 0 { RULES.len() } else { 0 });
        spout ids = Reliable::iter(ids);
        bolt payments = KafkaSink::new(kafka, "payments", payment);
        bolt rules = KafkaSink::new(kafka, "rules", rule);
        ids => payments by global;
        indexes => rules by global;
    }
}

#[derive(Clone)]
struct Print;

#[bolt]
impl Print {
    fn execute(&mut self, line: String) {
        // The reader of a pipe may have seen enough.
        _ = writeln!(std::io::stdout(), "{line}");
    }
}

fn print_alerts(kafka: &Kafka) -> Topology {
    let text = |record: &Record| record.value.clone().map(String::from_utf8).transpose();
    topology! {
        spout alerts = KafkaSpout::new(kafka, "alerts", "fraud-data", text).without_commits().bounded();
        bolt print = Print;
        alerts => print by global;
    }
}

fn main() -> anyhow::Result<()> {
    let Arguments { brokers, action } = Arguments::parse();
    let kafka = Kafka::new(brokers).set("allow.auto.create.topics", "true");
    let topology = match action {
        Action::Write { count, from } => {
            write(&kafka, from.into()..u64::from(from) + u64::from(count))
        }
        Action::Alerts => print_alerts(&kafka),
    };
    LocalCluster::new().submit("fraud-data", Config::default(), topology)?.wait()?;
    Ok(())
}
