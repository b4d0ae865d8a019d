//! Executors, queues and the supervisor.
//!
//! A [`Run`] is the state that they share. Each task has a station in it, which stays put, and a
//! runner, which belongs to one executor at a time. The supervisor takes the run through its phases.

mod bolt;
mod crew;
mod error_log;
mod executor;
mod host;
mod inbox;
mod pace;
mod patience;
mod peers;
mod platform;
mod pulse;
mod run;
mod runner;
mod spout;
mod station;
mod steering;
mod supervisor;
mod threads;
mod timeouts;
mod workers;

pub use executor::is_inside_run;
#[cfg(feature = "testkit")]
pub use executor::{Executor, Step};
pub use peers::{Figures, Incarnation, LinkError, Membership, Origin};
pub use platform::Platform;
#[cfg(feature = "testkit")]
pub use platform::{Clock, Meddler, Mischief};
pub use run::Run;
pub use station::Station;
pub use supervisor::{Launch, Supervisor};
pub use threads::Threads;
