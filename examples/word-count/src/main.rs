//! `cargo run --release --bin word-count -- [FILE]...`
//!
//! The topology is in [`topology`]. The other modules make a command-line tool of it.

mod cli;
mod ctrl_c;
mod input;
mod output;
mod progress;
mod topology;

use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use storm_local::{LocalCluster, RunError};

use crate::cli::Args;
use crate::ctrl_c::CtrlC;
use crate::progress::Progress;

// Most strings are freed on another thread than made them, which mimalloc does cheaply.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run(Args::parse()).unwrap_or_else(|error| {
        output::say(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

fn run(mut args: Args) -> Result<ExitCode> {
    if args.inputs.is_empty() {
        output::say("Counting the built-in sentences. Name a file, or `-` for standard input.");
        args.inputs.push(input::BUILT_IN);
    }
    let progress = Progress::new(input::survey(&args.inputs)?);
    let ctrl_c = CtrlC::catch().context("cannot catch Ctrl-C")?;

    let (results, totals) = mpsc::channel();
    let build = if args.state.is_some() { topology::build_stateful } else { topology::build };
    let topology = build(&args.inputs, args.threads(), args.parallelism, results);
    let running = LocalCluster::new().submit("word-count", args.config()?, topology)?;
    let outcome = ctrl_c.wait_for(&running, || progress.update(&running));
    progress.clear();
    let report = outcome.map_err(explain)?;

    let totals = totals.try_recv().context("the topology ended without reporting its counts")?;
    output::print_counts(&totals).context("cannot write the counts to standard output")?;
    output::print_summary(&totals, &report, args.state.is_some());
    if ctrl_c.was_pressed() {
        output::say("Interrupted: the counts are partial.");
        args.state.inspect(|_| output::say("Run it again to go on from here."));
        return Ok(ExitCode::from(ctrl_c::EXIT_CODE));
    }
    Ok(ExitCode::SUCCESS)
}

/// An input error names its file, and the spout's name and task would only be in the way.
fn explain(error: RunError) -> anyhow::Error {
    match error {
        RunError::Task { method: "open" | "next_tuple", cause, .. } => anyhow!("{cause}"),
        error => error.into(),
    }
}
