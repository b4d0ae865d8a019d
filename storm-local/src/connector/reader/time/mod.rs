//! Event time by partition.
//!
//! ```text
//! the reader's thread                      │ the spout's task
//! Roster: which partitions there are, ─────┼─▶ Watermarks: the greatest time of each,
//!   and which are idle or must pause  notices    and the least of those that hold time back
//! ```
//!
//! Only the reader's side knows what waits at the source, and only the task knows what has been
//! emitted. A notice names the batch that it follows, so that it never overtakes the read-ahead.

mod member;
mod notices;
mod roster;
mod watermarks;

pub use roster::Roster;
pub use watermarks::{Watermarks, note_time};
