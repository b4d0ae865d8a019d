//! Gathers emits into batches, and routes them.
//!
//! ```text
//!  one task                          the tasks of a component on one core
//!  OutputBuffer ─▶ Fanout ─▶ Route ─▶ ChannelGroup: a Channel per target task ─▶ Batch ─▶ queue
//! ```
//!
//! A task keeps nothing for each target, so memory is linear in tasks. Neighbouring tasks fill the
//! same channels, so batches stay large however many tasks there are.

pub mod batch;
pub mod buffer;
mod channel;
mod channels;
mod choices;
pub mod column;
mod dealer;
mod divide;
pub mod emits;
pub mod encode;
pub mod fanout;
pub mod group;
mod labels;
pub mod merged;
pub mod meta;
mod room;
mod route;
pub mod router;
mod wire;
