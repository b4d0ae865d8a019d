//! An endless stream of clicks, held up by one slow bolt.
//!
//! ```sh
//! cargo run --release --bin demo -- run --ui 127.0.0.1:8080
//! ```
//!
//! Find the bottleneck in the UI, or with `stormctl monitor demo`, and give it more executors.

mod clicks;
mod topology;

use std::process::ExitCode;
use std::time::Duration;

use storm_cli::App;
use storm_core::hook::{BoltInfo, TaskHook};

/// An endless stream of clicks, held up by one slow bolt
#[derive(clap::Args)]
struct Arguments {
    /// How long `locate` takes for each click
    #[arg(long, value_name = "MS", default_value_t = 2)]
    lookup_ms: u64,
    /// End after this many clicks [default: never]
    #[arg(long, value_name = "N")]
    clicks: Option<u64>,
}

/// Turned on by `-c topology.auto.task.hooks=slow-calls`.
#[derive(Clone)]
struct SlowCalls;

impl TaskHook for SlowCalls {
    fn bolt_execute(&mut self, info: &BoltInfo<'_>) {
        if info.latency >= Duration::from_millis(20) {
            eprintln!("task {} took {:.0?} for {:?}", info.task, info.latency, info.tuple);
        }
    }
}

fn main() -> ExitCode {
    App::new("demo").task_hook("slow-calls", SlowCalls).run(|arguments: Arguments, _config| {
        let lookup = Duration::from_millis(arguments.lookup_ms);
        Ok(topology::build(arguments.clicks.unwrap_or(u64::MAX), lookup))
    })
}
