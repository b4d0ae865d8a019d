//! Why a command failed, and how that is told.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use storm_cluster::ClusterError;
use storm_core::topology::Problem;
use storm_local::SubmitError;

/// What clap exits with when the arguments are wrong.
const USAGE: u8 = 2;

pub type Cause = Box<dyn std::error::Error>;

/// A failure, by who can mend it.
#[derive(Debug)]
pub enum Error {
    /// The arguments or settings are wrong in each of these ways. Nothing has started.
    Usage(Vec<String>),
    Failed(Cause),
}

impl Error {
    pub fn usage(problem: impl Into<String>) -> Self {
        Self::Usage(vec![problem.into()])
    }

    pub fn failed(cause: impl Into<Cause>) -> Self {
        Self::Failed(cause.into())
    }

    pub fn report(self) -> ExitCode {
        match self {
            Self::Usage(problems) => {
                problems.iter().for_each(|problem| say(format_args!("error: {problem}")));
                ExitCode::from(USAGE)
            }
            Self::Failed(cause) => {
                say(format_args!("error: {}", with_sources(&*cause)));
                ExitCode::FAILURE
            }
        }
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(cause: E) -> Self {
        let cause: Cause = cause.into();
        let refusal = match cause.downcast_ref() {
            Some(ClusterError::Submit(refusal)) => Some(refusal),
            _ => cause.downcast_ref(),
        };
        match refusal {
            Some(SubmitError::BadName(_)) => Self::usage(cause.to_string()),
            Some(SubmitError::Invalid(invalid))
                if matches!(invalid.problems(), [.., Problem::PlaceWithoutStore { .. }]) =>
            {
                Self::usage(format!("{cause}, or pass `--state DIR`"))
            }
            _ => Self::Failed(cause),
        }
    }
}

/// Some errors quote their source, and others leave that to whoever reports them.
fn with_sources(error: &dyn std::error::Error) -> String {
    let sources = std::iter::successors(error.source(), |error| error.source());
    sources.map(ToString::to_string).fold(error.to_string(), |told, source| {
        if told.contains(&source) { told } else { format!("{told}: {source}") }
    })
}

/// Writes a line to standard error, since standard output is the topology's. Unlike `eprintln!`,
/// it lets a drain go on after the terminal has gone.
pub fn say(line: impl Display) {
    drop(io::stderr().write_all(format!("{line}\n").as_bytes()));
}
