//! Checks the scheduler's own source under shuttle, with fake executors and a virtual clock.
//!
//! Shuttle runs one thread at a time, and may switch at each lock and atomic. A lost wake-up, or a
//! thread that outlives the shutdown, leaves every thread blocked, which it reports as a deadlock.
//! It takes all atomics to be sequentially consistent, so the scheduler uses no weaker order for
//! anything that a wake depends on.

mod blocking;
mod fake;
mod model;
#[path = "../../src/runtime/runnable.rs"]
#[allow(dead_code, unfulfilled_lint_expectations, reason = "parts are for other platforms")]
mod runnable;
mod scenario;
#[path = "../../src/runtime/scheduler/mod.rs"]
mod scheduler;
mod sync;
mod wakes;
mod watchdog;

/// Where the scheduler looks for these.
mod runtime {
    pub(crate) use crate::{runnable, sync};
}
