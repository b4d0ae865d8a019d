//! The command line.

use std::num::NonZero;
use std::process::ExitCode;
use std::time::Duration;

use storm_kafka::Kafka;
use storm_postgres::Postgres;

use crate::topology;

/// Reads the topics `payments` and `rules`. When a card's sum in five minutes exceeds a rule, it writes
/// an alert to the topic `alerts`. It keeps the table `merchant_totals`, and puts what is late or
/// malformed in the table `fraud_rejects`. End it in any way: the next start goes on from `--state`
#[derive(clap::Args)]
struct Arguments {
    /// Kafka's bootstrap brokers
    #[arg(long, env = "KAFKA_BROKERS", value_name = "HOST:PORT")]
    brokers: String,
    /// The database, as postgres://user:password@host:port/database
    #[arg(long, env = "POSTGRES_URL", value_name = "URL", hide_env_values = true)]
    postgres: String,
    /// Tasks for each step. It may differ from one start to the next
    #[arg(long, default_value = "2", value_name = "N")]
    parallelism: NonZero<usize>,
    /// Close windows without a partition that has had no payments for so long. By default they wait
    /// for every partition, so that the alerts never depend on timing
    #[arg(long, value_name = "SECS")]
    idle_after: Option<NonZero<u64>>,
    /// A setting for librdkafka
    #[arg(short = 'X', value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn run() -> ExitCode {
    storm_cli::App::new("fraud").run(|arguments: Arguments, _| {
        let Arguments { brokers, postgres, parallelism, idle_after, settings } = arguments;
        let kafka = Kafka::new(brokers).set("allow.auto.create.topics", "true");
        let kafka = settings.into_iter().fold(kafka, |kafka, (name, value)| kafka.set(name, value));
        let idle = idle_after.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.get()));
        Ok(topology::build(&kafka, &Postgres::new(postgres), parallelism.get(), idle))
    })
}
