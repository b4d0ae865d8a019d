//! The loops over tuples, compiled with the user's types.
//!
//! ```text
//! BoltDriver<B>: BoltTask               SpoutDriver<S>: SpoutTask
//! ├─ B, or Concurrent<B> if async       ├─ S, with a Lender if async
//! ├─ InputAcks, with its Claims         ├─ Outcomes
//! └─ Outlet: an OutputBuffer a stream   └─ Outlet: an OutputBuffer and Trees a stream
//! ```

pub mod async_bolt;
mod async_spout;
mod bolt;
mod debug_log;
pub mod factory;
mod input_loop;
pub mod interface;
pub mod mode;
mod outlet;
mod parts;
mod spout;
mod start;
