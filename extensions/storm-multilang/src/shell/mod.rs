//! A program as a spout or bolt: one child process for each task.

mod backlog;
mod bolt;
mod child;
mod handshake;
mod logger;
mod message;
mod message_id;
mod program;
mod replays;
mod secrecy;
mod session;
mod spout;
mod streams;

pub use bolt::ShellBolt;
pub use message_id::MessageId;
pub use program::Shell;
pub use spout::ShellSpout;
use storm_core::{Out, SpoutOut, Tuple};
pub use streams::{Emit, ShellStreams};

impl Shell {
    /// A bolt that takes tuples of any type, and emits `T` tuples.
    pub fn bolt<T: Tuple>(self) -> ShellBolt<Out<T>> {
        self.bolt_with()
    }

    /// A bolt that emits nothing.
    pub fn sink(self) -> ShellBolt<()> {
        self.bolt_with()
    }

    /// A bolt with several [`streams!`](crate::streams), or a [`Direct`](storm_core::Direct) one.
    pub fn bolt_with<O: ShellStreams<()>>(self) -> ShellBolt<O> {
        ShellBolt::new(self)
    }

    /// A spout of `T` tuples.
    pub fn spout<T: Tuple>(self) -> ShellSpout<SpoutOut<T, MessageId>> {
        self.spout_with()
    }

    /// A spout with several [`streams!`](crate::streams), or a [`Direct`](storm_core::Direct) one.
    pub fn spout_with<O: ShellStreams<MessageId>>(self) -> ShellSpout<O> {
        ShellSpout::new(self)
    }
}
