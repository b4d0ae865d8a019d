use std::io;

use storm_local::SubmitError;

/// Why a topology could not be started, steered or waited for.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClusterError {
    /// The topology, its configuration or its name is wrong, or the name is in use.
    #[error(transparent)]
    Submit(#[from] SubmitError),
    /// A setting of the submitter or the peer list is wrong.
    #[error("{0}")]
    Setting(String),
    /// A file or a socket failed on this machine.
    #[error("could not {what}: {cause}")]
    Io {
        /// What was being done.
        what: String,
        /// Why it failed.
        cause: io::Error,
    },
    /// No seed led to a leading Nimbus.
    #[error(
        "no leading Nimbus could be reached ({}); check that Nimbus runs, and the seeds' hosts and ports",
        .0.join("; ")
    )]
    NoNimbus(Vec<String>),
    /// The cluster wants SASL or TLS, or refused the request.
    #[error(
        "Nimbus at {nimbus} demands authentication ({detail}), which is not supported; use a \
         cluster without it, or start the workers from a `PeerList`"
    )]
    Authentication {
        /// Its address.
        nimbus: String,
        /// What it asked for.
        detail: String,
    },
    /// The supervisors have no room for the workers.
    #[error(
        "the topology needs {wanted} worker slots, and the cluster has {free} free of {total}; \
         lower `workers`, kill a topology, or add supervisors"
    )]
    TooFewSlots {
        /// One per worker.
        wanted: usize,
        /// Those that no topology uses.
        free: usize,
        /// Those of all supervisors.
        total: usize,
    },
    /// No topology has this name.
    #[error("no topology called `{0}` is on the cluster; list the ones that are")]
    NotFound(String),
    /// The workers never began the run, so the topology was removed again.
    #[error("topology `{name}` did not start, and has been removed: {cause}")]
    DidNotStart {
        /// Its name.
        name: String,
        /// What a worker reported.
        cause: String,
    },
    /// Nimbus was sent the topology, and did not say whether it took it, or whether it had started.
    #[error("topology `{name}` was submitted and may be running, but {cause}")]
    Unconfirmed {
        /// Its name.
        name: String,
        /// What went wrong afterwards.
        cause: Box<Self>,
    },
    /// The run ended in an error.
    #[error("topology `{name}` failed: {cause}")]
    Run {
        /// Its name.
        name: String,
        /// What `wait` would have returned in one process.
        cause: Box<storm_local::RunError>,
    },
    /// Nimbus refused a request, or broke off.
    #[error("Nimbus at {nimbus} failed in {method}: {cause}; its log should say more")]
    Nimbus {
        /// Its address.
        nimbus: String,
        /// The Thrift method.
        method: &'static str,
        /// What it said.
        cause: String,
    },
}

impl ClusterError {
    pub(crate) fn io(what: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { what: what.into(), cause }
    }
}
