//! Generates Nexmark's events, and runs its queries.
//!
//! ```sh
//! cargo run --release --bin nexmark -- generate /tmp/events.bin --events 1000000
//! cargo run --release --bin nexmark -- run q5 /tmp/events.bin
//! ```

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::{self, ExitCode};

use clap::Parser;
use nexmark_queries::{Load, Output, Query};
use storm_core::Fault;
use storm_stream::Stream;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs a Nexmark query and prints its rows. `nexmark generate FILE` writes the events
#[derive(clap::Args)]
struct Arguments {
    /// One of q0 to q22
    query: Query,
    /// The events
    file: PathBuf,
    /// Tasks in each step. With `--state`, it must be the same in each run
    #[arg(long, default_value_t = 2, value_name = "N")]
    parallelism: usize,
}

/// Writes a file of events, in about 200 bytes each
#[derive(Parser)]
#[command(bin_name = "nexmark generate")]
struct Generate {
    /// It is replaced if it exists
    file: PathBuf,
    /// How many
    #[arg(long, default_value_t = 1_000_000, value_name = "N")]
    events: u64,
    /// How many in a second of event time
    #[arg(long, default_value = "10000", value_name = "N")]
    rate: NonZero<usize>,
}

fn generate(Generate { file, events, rate }: Generate) -> ExitCode {
    let written = Load { events, rate: rate.get() }.write(&file);
    written.map_or_else(
        |cause| {
            eprintln!("error: cannot write `{}`: {cause}", file.display());
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn print(lines: Stream<String>) {
    lines.try_for_each(|line| match writeln!(io::stdout(), "{line}") {
        // Its reader has all that it wants, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(0),
        written => written.map_err(Fault::permanent),
    });
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|command| command == "generate") {
        return generate(Generate::parse_from(std::env::args_os().skip(1)));
    }
    storm_cli::App::new("nexmark").run(|Arguments { query, file, parallelism }, _config| {
        Ok(query.topology(&file, parallelism, Output::Lines(Box::new(print))))
    })
}
