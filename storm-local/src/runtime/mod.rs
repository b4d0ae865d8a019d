//! Executors, queues and the supervisor.
//!
//! A [`Attempt`] is the state that they share. Each task has a station in it, which stays put, and a
//! runner, which belongs to one executor at a time. The supervisor takes the run through its phases.

mod control;
mod net;
mod platform;
mod queue;
mod runnable;
mod scheduler;
mod sync;
mod task;
mod threads;

pub use control::attempt::Attempt;
pub use control::supervisor::{Launch, Supervisor};
pub use net::{Incarnation, LinkError, Membership, Origin, TaskStats};
pub use platform::Platform;
#[cfg(feature = "testkit")]
pub use platform::{Clock, FaultInjector, Injection};
#[cfg(feature = "testkit")]
pub use runnable::{Runnable, Step};
pub use task::executor::is_inside_run;
pub use task::shared::TaskShared;
pub use threads::Threads;
