//! `cargo run --release -p orders -- --brokers HOST:PORT --postgres URL`
//!
//! The topology is in [`topology`]. `servers/orders` starts servers with some data to try it on.

mod topology;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use signal_hook::consts::{SIGINT, SIGTERM};
use storm_core::Config;
use storm_kafka::Kafka;
use storm_local::metrics::{Metrics, Status};
use storm_local::{LocalCluster, Running};
use storm_postgres::Postgres;

const DRAIN_DEADLINE: Duration = Duration::from_secs(20);
const PROGRESS_PERIOD: Duration = Duration::from_secs(2);
const POLL_PERIOD: Duration = Duration::from_millis(100);

/// Reads JSON such as {"id": 1, "customer": "ada", "cents": 250} from the topic `orders`, enriches
/// it, and upserts it by id into the table `orders`. What cannot be decoded or stored goes to the
/// topic `orders.dead`. It runs until Ctrl-C, and any number of copies share the work.
#[derive(Parser)]
struct Args {
    /// Kafka's bootstrap brokers
    #[arg(long, env = "KAFKA_BROKERS", value_name = "HOST:PORT")]
    brokers: String,
    /// The database, as postgres://user:password@host:port/database
    #[arg(long, env = "POSTGRES_URL", value_name = "URL", hide_env_values = true)]
    postgres: String,
    /// The consumer group
    #[arg(long, default_value = "orders")]
    group: String,
    /// End at the orders that the topic has now
    #[arg(long)]
    bounded: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let is_told_to_stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_told_to_stop.clone())?;
    }

    let kafka = Kafka::new(&args.brokers).set("allow.auto.create.topics", "true");
    let database = Postgres::new(&args.postgres);
    let topology = topology::build(&kafka, &args.group, args.bounded, &database);
    let running = LocalCluster::new().submit("orders", Config::default(), topology)?;
    watch(&running, &is_told_to_stop);
    println!("{}", progress(&running.wait()?.metrics));
    Ok(())
}

/// Prints each change of progress, until the run ends or is told to.
fn watch(running: &Running, is_told_to_stop: &AtomicBool) {
    let (mut shown, mut shown_at) = (String::new(), Instant::now());
    while !is_told_to_stop.load(SeqCst) {
        let metrics = running.metrics();
        if metrics.status == Status::Ended {
            return;
        }
        let line = progress(&metrics);
        if line != shown && shown_at.elapsed() >= PROGRESS_PERIOD {
            println!("{line}");
            (shown, shown_at) = (line, Instant::now());
        }
        std::thread::sleep(POLL_PERIOD);
    }
    running.begin_kill(DRAIN_DEADLINE);
}

fn progress(metrics: &Metrics) -> String {
    let (stored, dead) = (metrics["store"].total.acked, metrics["dead"].total.acked);
    let lag = metrics["orders"].total.gauges.get("kafka_lag").unwrap_or(&0.0);
    format!("{stored} stored, {dead} dead letters, lag {lag}")
}
