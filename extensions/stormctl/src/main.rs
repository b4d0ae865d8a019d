//! Lists, watches and steers topologies, through their UI or through Apache Storm's Nimbus.

mod arguments;
mod commands;
mod lookup;
mod monitor;
mod output;
mod remote;
mod state;
mod stop;

use std::process::ExitCode;
use std::{env, io};

use anyhow::anyhow;
use clap::Parser;

fn main() -> ExitCode {
    let arguments = match arguments::Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(mistake) if mistake.use_stderr() && env::args_os().any(|it| it == "--json") => {
            let message = mistake.to_string();
            output::complain(&anyhow!("{}", message.trim_start_matches("error: ").trim()), true);
            return ExitCode::from(mistake.exit_code() as u8);
        }
        Err(other) => other.exit(),
    };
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
