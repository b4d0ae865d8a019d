//! Lets one thread sleep when it is idle, at the cost of one load to those who give it work.

use std::sync::OnceLock;
use std::time::Instant;

use crate::runtime::sync::atomic::AtomicBool;
use crate::runtime::sync::atomic::Ordering::SeqCst;
use crate::runtime::sync::now;
use crate::runtime::sync::thread::{self, Thread};

/// The sleeper sets the flag and then looks for work. Others make work and then look at the flag.
/// So at least one of them sees the other.
#[derive(Default)]
pub struct Parker {
    thread: OnceLock<Thread>,
    is_parked: AtomicBool,
}

impl Parker {
    /// Sleeps until it is unparked or the deadline comes, and may wake early. Returns whether it
    /// slept, which it does only if `is_idle` still holds.
    pub fn park_if(&self, is_idle: impl FnOnce() -> bool, deadline: Option<Instant>) -> bool {
        self.thread.get_or_init(thread::current);
        self.is_parked.store(true, SeqCst);
        let is_idle = is_idle();
        if is_idle {
            match deadline {
                Some(deadline) => thread::park_timeout(deadline.saturating_duration_since(now())),
                None => thread::park(),
            }
        }
        self.is_parked.store(false, SeqCst);
        is_idle
    }

    pub fn is_parked(&self) -> bool {
        self.is_parked.load(SeqCst)
    }

    /// Returns whether it was parked.
    pub fn unpark(&self) -> bool {
        let was_parked = self.is_parked() && self.is_parked.swap(false, SeqCst);
        if was_parked {
            self.thread.get().expect("set before the flag").unpark();
        }
        was_parked
    }
}
