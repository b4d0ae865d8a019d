//! All that the scheduler asks of the system: locks, atomics, threads and clocks.
//!
//! `tests/scheduler` compiles the scheduler against another module of this name, in which a model
//! checker decides which thread runs next. So the scheduler must get these from nowhere else.

mod usage;

pub use std::sync::{atomic, mpsc};
use std::time::Instant;
pub use std::{thread, thread_local};

pub use parking_lot::Mutex;
pub use usage::{ThreadProbe, Usage};

pub fn now() -> Instant {
    Instant::now()
}
