//! Totals that stay right through crashes and outages. The topology is in [`topology`].
//!
//! ```sh
//! servers/kafka servers/postgres                            # a shell beside both servers
//! cargo run --release -p payments --bin payments-data -- 1000000
//! cargo run --release -p payments -- --state /tmp/payments  # kill it, and start it again
//! psql $POSTGRES_URL -c 'SELECT * FROM totals LIMIT 5'
//! ```

mod topology;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use storm_core::Config;
use storm_kafka::Kafka;
use storm_local::{Checkpoints, LocalCluster};
use storm_postgres::Postgres;

/// Reads JSON such as {"id": 1, "merchant": "ada", "cents": 250} from the topic `payments`, and keeps
/// each merchant's total in the table `totals`. Each new total also goes, exactly once, to the table
/// `ledger` and the topic `totals`. End it in any way: the next start goes on from its checkpoint.
#[derive(Parser)]
struct Args {
    /// Kafka's bootstrap brokers
    #[arg(long, env = "KAFKA_BROKERS", value_name = "HOST:PORT")]
    brokers: String,
    /// The database, as postgres://user:password@host:port/database
    #[arg(long, env = "POSTGRES_URL", value_name = "URL", hide_env_values = true)]
    postgres: String,
    /// The folder for checkpoints
    #[arg(long, value_name = "DIR")]
    state: PathBuf,
    /// Tasks for each step. It may differ from one start to the next
    #[arg(long, default_value_t = 2, value_name = "N")]
    parallelism: usize,
    /// A setting for librdkafka
    #[arg(short = 'X', value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn main() -> Result<()> {
    let args = Args::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let mut kafka = Kafka::new(args.brokers).set("allow.auto.create.topics", "true");
    for (name, value) in args.settings {
        kafka = kafka.set(name, value);
    }
    let topology = topology::build(&kafka, &Postgres::new(args.postgres), args.parallelism);
    let config = Config::default().checkpoints(Checkpoints::folder(args.state));
    LocalCluster::new().submit("payments", config, topology)?.wait()?;
    Ok(())
}
