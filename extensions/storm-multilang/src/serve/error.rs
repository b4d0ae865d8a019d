use std::io;

use storm_local::{RunError, SubmitError};

use crate::wire;

/// Why a component could not be served, or stopped.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// Standard input and output do not lead to a Storm worker, or no longer do.
    #[error("cannot talk to Storm: {0}; this program must be run as a shell component")]
    Protocol(String),
    /// The component's streams do not match what Storm's topology declares.
    #[error("{0}")]
    Mismatch(String),
    /// The component met an error that ends a run.
    #[error(transparent)]
    Run(#[from] RunError),
}

impl From<wire::Error> for ServeError {
    fn from(error: wire::Error) -> Self {
        Self::Protocol(error.to_string())
    }
}

impl From<io::Error> for ServeError {
    fn from(error: io::Error) -> Self {
        Self::Protocol(error.to_string())
    }
}

impl From<SubmitError> for ServeError {
    fn from(error: SubmitError) -> Self {
        Self::Mismatch(format!("{error}. Every stream of a served component needs an `output`"))
    }
}
