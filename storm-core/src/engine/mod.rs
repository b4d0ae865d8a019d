//! The typed half of a running task, and the interface that a runtime drives it through.
//!
//! The loops over tuples must be compiled with the user's types, which only the builder sees, so
//! they live here. A runtime calls them once per batch through [`SpoutTask`] and [`BoltTask`], and
//! gives them queues and a clock through [`Host`]. This is not a public interface.

mod batch;
mod bolt_task;
mod bundle;
mod concurrent;
pub(crate) mod desk;
mod distribution;
mod divide;
pub(crate) mod edge;
pub(crate) mod holdings;
pub(crate) mod hooks;
mod host;
mod lane;
mod layout;
mod lent_spout;
mod mail;
pub(crate) mod mode;
mod record;
pub(crate) mod runs;
mod sampler;
mod signal;
mod sizes;
mod spares;
mod spout_task;
pub(crate) mod stage;
pub(crate) mod trees;
mod tuples;
mod wire;
mod wiring;

pub use batch::{Backlog, Batch};
pub use bolt_task::{BoltTask, Calls, Executed};
pub use distribution::Distribution;
pub use holdings::Holdings;
pub use host::{Capacity, Host, Sender, guarded};
pub use lane::LARGEST_TUPLE;
pub(crate) use layout::EdgeParts;
pub use layout::{Blueprint, Layout, Placement, Task};
pub use mail::{Mail, Outbox, Watcher};
pub use record::{Counts, Meters, Tally, TaskRecord};
pub use sampler::{SampledTuple, Sampler};
pub use signal::Signal;
pub use spares::keep_spares;
pub use spout_task::{Asked, Notified, SpoutTask};
pub use storm_acker::{Root, Shares};

/// Nanoseconds since the run began, or a span of them.
pub type Nanos = u64;

/// Converts a span, saturating at 584 years.
pub fn nanos(span: std::time::Duration) -> Nanos {
    span.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
