//! The data plane: the typed half of a running task. This is not a public interface.
//!
//! The loops over tuples must be compiled with the user's types, which only the builder sees, so
//! they live here. A runtime calls them once per batch through [`SpoutTask`] and [`BoltTask`], and
//! gives them queues and a clock through a [`Host`].
//!
//! `lineage` keeps track of trees, `exchange` batches and routes tuples, `state` keeps what
//! checkpoints save, and `task` has the loops. Each imports only from those before it.

pub(crate) mod env;
pub(crate) mod exchange;
mod hooks;
mod host;
mod lead;
pub(crate) mod lineage;
mod lock;
mod record;
mod sampler;
mod signal;
pub(crate) mod state;
pub(crate) mod task;

pub use bytes::Bytes;
pub use exchange::batch::Batch;
pub use exchange::encode::LARGEST_TUPLE;
pub use exchange::group::{ChannelGroups, Unsent};
pub use host::{
    Checkpoints, Clock, Errors, Host, Locality, Mailboxes, QueueState, Queues, Timeouts,
};
pub use lineage::acks::{AckBatch, Outbox, Watcher};
pub use lineage::claims::Claims;
pub use lineage::cursor::Backlog;
pub use lineage::receipts::Receipts;
pub use record::{Counters, Counts, Meters, TaskRecord};
pub use sampler::{SampledTuple, Sampler};
pub use signal::Signal;
pub use storm_acker::{Root, Shares};
pub use task::factory::TaskFactory;
pub use task::interface::{
    Asked, BoltTask, Calls, CaughtUp, Executed, Notified, Saves, Sender, SpoutTask, Task,
};

pub use crate::checkpoint::lookup::{EncodedKey, Found, Queryable};
pub use crate::checkpoint::snapshot::{Restore, SavedState, Snapshot, StateKind, StateSpec};
pub use crate::meter::distribution::Distribution;
pub use crate::participant::{Inheritance, Participant};
pub use crate::retry::back_off::{LONGEST_PAUSE, random_share};
pub use crate::time::{Nanos, nanos};
pub use crate::topology::layout::{Layout, Placement};
pub use crate::watermark::{Activity, Progress, Watermark};
