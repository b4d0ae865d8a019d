//! The protocol between the workers of a run that spans processes.
//!
//! A [`Session`](session::Session) is the protocol with one peer, as a state machine.
//! A [`Link`](link::Link) locks it and wakes the transport, which moves the bytes, and the
//! [`Network`](network::Network) has a link to each peer.
//!
//! What a message means for the tasks comes back as an [`Effect`](effect::Effect), for `control` to
//! apply.
//!
//! Between two incarnations, messages arrive once and in order, however often the connection breaks.
//! So only a worker's death loses anything.

pub mod board;
pub mod effect;
mod exposure;
pub mod link;
pub mod message;
pub mod network;
pub mod remote_task;
pub mod send_queue;
pub mod session;
pub mod status;
#[cfg(test)]
mod tests;
pub mod untracked;
