//! Benchmarks each connector beside its baseline. See `bench/README.md`.

mod batched;
mod exactly_once;
mod file_sink;
mod file_spout;
mod harness;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;
mod reliable;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use harness::Bench;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times a connector beside its baseline, in interleaved rounds.
#[derive(Parser)]
struct Cli {
    connector: Connector,
    #[command(flatten)]
    bench: Bench,
}

#[derive(Clone, Copy, ValueEnum)]
enum Connector {
    Batched,
    ExactlyOnce,
    FileSink,
    FileSpout,
    #[cfg(feature = "kafka")]
    Kafka,
    #[cfg(feature = "postgres")]
    Postgres,
    #[cfg(feature = "redis")]
    Redis,
    Reliable,
}

fn main() -> Result<()> {
    let Cli { connector, bench } = Cli::parse();
    match connector {
        Connector::Batched => batched::run(&bench),
        Connector::ExactlyOnce => exactly_once::run(&bench),
        Connector::FileSink => file_sink::run(&bench),
        Connector::FileSpout => file_spout::run(&bench),
        #[cfg(feature = "kafka")]
        Connector::Kafka => kafka::run(&bench),
        #[cfg(feature = "postgres")]
        Connector::Postgres => postgres::run(&bench),
        #[cfg(feature = "redis")]
        Connector::Redis => redis::run(&bench),
        Connector::Reliable => reliable::run(&bench),
    }
}
