//! Lists, watches and steers topologies, through their UI or through Apache Storm's Nimbus.

mod arguments;
mod commands;
mod monitor;
mod output;
mod remote;

use std::io;
use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let arguments = arguments::Arguments::parse();
    let is_json = arguments.json;
    match commands::execute(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if reader_has_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(&error, is_json);
            ExitCode::FAILURE
        }
    }
}

/// As in `stormctl monitor NAME | head`.
fn reader_has_left(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe)
}
