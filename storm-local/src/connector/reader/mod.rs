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

mod batches;
mod context;
mod driver;
mod emitter;
mod feed;
mod forward;
mod options;
mod partition;
mod read_ahead;
mod spout;
mod streams;
mod task;
mod traits;

pub use batches::RecordId;
pub use context::ReaderContext;
pub use partition::Partition;
pub use spout::ReaderSpout;
pub use streams::ReaderStreams;
pub(super) use task::require_none_left;
pub use traits::{Polled, PositionOf, Reader, Records, Restart};
