//! The loops over tuples, compiled with the user's types.
//!
//! ```text
//! BoltDriver<B>: BoltTask               SpoutDriver<S>: SpoutTask
//! ├─ B, or Concurrent<B> if async       ├─ S, with a Lender if async
//! ├─ InputAcks, with Claims and Retries ├─ Outcomes
//! ├─ Saver, if stateful                 ├─ Saver, if stateful
//! └─ Outlet: an OutputBuffer a stream   └─ Outlet: an OutputBuffer and Trees a stream
//! ```

pub mod accepts;
pub mod async_bolt;
mod async_call;
mod async_spout;
mod bolt;
pub mod bolt_mode;
mod debug_log;
pub mod factory;
mod input_loop;
pub mod interface;
pub mod letters;
pub mod mode;
mod outlet;
mod parts;
pub mod spout;
pub mod spout_mode;
mod start;
