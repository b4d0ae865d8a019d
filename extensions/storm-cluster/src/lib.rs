//! Runs a topology on many machines, with the code and the guarantees that it has on one.
//!
//! [`StormSubmitter`] hands the running program to an Apache Storm cluster, which distributes,
//! watches and restarts it. [`PeerList`] starts the same workers under Kubernetes, Nomad or systemd.
//! Either way, tuples and acks go directly between native workers, over TLS.

mod error;
mod hosted;
mod link;
mod nimbus;
mod outcome;
mod peer_list;
mod secret;
mod submit;
#[cfg(feature = "testkit")]
pub mod testkit;

pub use error::ClusterError;
pub use nimbus::{ComponentError, TopologySummary};
pub use outcome::Outcome;
pub use peer_list::PeerList;
pub use secret::Secret;
pub use submit::{StormSubmitter, Submitted};

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/cluster.md")]
struct Manual;
