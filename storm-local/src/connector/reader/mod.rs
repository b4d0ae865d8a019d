//! The parts of a connector that reads: implement [`Reader`] and [`Records`], and [`ReaderSpout`]
//! is the spout.
//!
//! ```text
//! the reader's thread               │ the spout's task
//! Reader::read ───── read-ahead ────┼─▶ Records::decode ─▶ emit ─▶ ack: Records::settle
//!                                   │          ▲                   fail: pause, then replay
//!                                   │          └────────────────────────── or dead letter
//! Reader::commit ◀── Partition ◀────┼── Records::position of the first unsettled record
//! ```
//!
//! A record is *settled* when it has been skipped, or its tuple or its dead letter has been processed.
//! In a stateful topology there are no acks or replays, and a record is settled when a completed
//! checkpoint covers it.

mod batches;
mod context;
mod driver;
mod emitter;
mod feed;
mod forward;
mod intake;
mod options;
mod partition;
mod read_ahead;
mod record;
mod spout;
mod stateful;
mod streams;
mod task;
mod time;
mod traits;

pub use batches::RecordId;
pub use context::ReaderContext;
pub(super) use intake::require_none_left;
pub use partition::Partition;
pub use spout::ReaderSpout;
#[doc(hidden)]
pub use storm_core::engine::Participant;
pub use storm_core::topology::Recovery;
pub use streams::ReaderStreams;
pub(super) use time::note_time;
pub use traits::{Polled, PositionOf, Reader, Records, Restart};
