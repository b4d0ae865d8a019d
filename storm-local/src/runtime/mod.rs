//! Executors, queues and the supervisor.
//!
//! Each layer imports only from those above it in this list:
//!
//! | Layer | Holds |
//! |---|---|
//! | The files here | Words that all share: the clock, events, phases, markers, orders, peers and stats |
//! | `queue` | What waits for a task, and how much may |
//! | `net` | The protocol between workers |
//! | `task` | An `Attempt`, which is what running tasks share, and the executors that give them turns |
//! | `scheduler`, `threads` | The threads that step executors |
//! | `control` | A `Job`, which is what a handle holds, its supervisor, and steering |

mod clock;
pub mod control;
mod events;
mod inside;
mod marker;
mod net;
mod orders;
mod panics;
mod peer;
pub mod phase;
mod platform;
mod queue;
mod runnable;
mod scheduler;
mod stats;
mod sync;
mod task;
mod threads;

#[cfg(feature = "testkit")]
pub use clock::Clock;
pub use control::job::{Job, Launch};
pub use control::supervisor::Supervisor;
pub use inside::is_inside_run;
pub use peer::{Incarnation, LinkError, Membership, PeerId};
pub use platform::Platform;
#[cfg(feature = "testkit")]
pub use platform::{FaultInjector, Injection};
#[cfg(feature = "testkit")]
pub use runnable::{Runnable, Step};
pub use threads::Threads;
