//! The typed half of a running task, and the interface that a runtime drives it through.
//!
//! The loops over tuples must be compiled with the user's types, which only the builder sees, so
//! they live here. A runtime calls them once per batch through [`SpoutTask`] and [`BoltTask`], and
//! gives them queues and a clock through [`Host`]. This is not a public interface.

mod distribution;
pub(crate) mod exchange;
pub(crate) mod hooks;
mod host;
mod layout;
pub(crate) mod lineage;
mod sampler;
mod signal;
mod stats;
pub(crate) mod task;

pub use distribution::Distribution;
pub use exchange::batch::{Backlog, Batch};
pub use exchange::channel::LARGEST_TUPLE;
pub use exchange::pool::pool_buffers;
pub use host::{Capacity, Host, Sender};
pub(crate) use layout::EdgeParts;
pub use layout::{Layout, Placement, Task, TaskFactory};
pub use lineage::acks::{AckBatch, Outbox, Watcher};
pub use lineage::claims::Claims;
pub use sampler::{SampledTuple, Sampler};
pub use signal::Signal;
pub use stats::{Counters, Counts, Meters, TaskRecord};
pub use storm_acker::{Root, Shares};
pub use task::bolt::{BoltTask, Calls, Executed};
pub use task::spout::{Asked, Notified, SpoutTask};

/// Nanoseconds since the run began, or a span of them.
pub type Nanos = u64;

/// Converts a span, saturating at 584 years.
pub fn nanos(span: std::time::Duration) -> Nanos {
    span.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
