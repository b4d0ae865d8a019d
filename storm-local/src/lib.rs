//! Runs Storm topologies in this process.
//!
//! [`LocalCluster::submit`] starts a topology and returns a [`Running`] handle, which waits for it,
//! steers it and reads its [`metrics`]. [`Reliable`] and [`Batched`] are a ready-made spout and
//! sink, and a connector makes its own from a [`reader`] or a [`Writer`].
//! The `testkit` feature adds harnesses for one component, and a seeded simulation.
//! [`worker`] is for a crate that runs one topology in several processes.

mod checkpoint;
mod cluster;
mod connector;
mod error;
mod lookup;
pub mod metrics;
mod report;
mod running;
mod runtime;
#[cfg(feature = "testkit")]
pub mod testkit;
pub mod worker;

pub use checkpoint::{CheckpointSummary, Checkpoints, Inspector, StateSummary};
pub use cluster::LocalCluster;
pub use connector::batched::Batched;
pub use connector::reader;
pub use connector::reliable::{Channel, Reliable, SourceItem};
pub use connector::sink::{Advance, Batch, Publisher, Shard, Sink, WriteError, Writer};
pub use error::{ControlError, RunError, StuckTask, SubmitError};
pub use lookup::{Lookup, LookupError};
pub use report::{Rehearsal, Report};
pub use running::Running;
#[doc(no_inline)]
pub use storm_core::{BackOff, DeadLetter, RetryPolicy};

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../docs/state.md")]
    struct State;
    #[doc = include_str!("../../docs/time.md")]
    struct Time;
    #[doc = include_str!("../../docs/checkpoints.md")]
    struct CheckpointStores;
    #[doc = include_str!("../../docs/upgrading.md")]
    struct Upgrading;
    #[doc = include_str!("../../docs/lookups.md")]
    struct Lookups;
    #[doc = include_str!("../../docs/operating.md")]
    struct Operating;
    #[doc = include_str!("../../docs/testing.md")]
    struct Testing;
    #[doc = include_str!("../../docs/connectors/writing.md")]
    struct WritingAConnector;
}
