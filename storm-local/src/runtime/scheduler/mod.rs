//! Lets busy executors that never block share one thread per core.
//!
//! Every executor starts on a thread of its own, because users block. But for one that only
//! computes, a thread is a cost: each batch is a wake, the kernel moves it away from its cache, and
//! what it allocates is freed elsewhere. So an executor that has proved itself joins a *shift*, which
//! runs its members in turn. Its own thread waits, and gets it back as soon as it blocks.
//!
//! A member may block at any time. A watchdog then sends the rest of that shift back to their own
//! threads, so they lose a few milliseconds at most.

mod affinity;
mod blocking;
mod core;
mod member;
mod watchdog;

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, thread};

use self::core::Core;
pub use self::core::{STINT, round};
use super::task::executor::Executor;
pub use affinity::{Affinity, divert};
use member::Member;
use watchdog::Watchdog;

pub struct Scheduler {
    shifts: Vec<Core>,
    watchdog: Watchdog,
    launched: AtomicUsize,
}

impl Default for Scheduler {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let shifts = (0..cores).map(|_| Core::default()).collect();
        Self { shifts, watchdog: Watchdog::default(), launched: 0.into() }
    }
}

impl Scheduler {
    /// Starts the executor on a thread of its own.
    pub fn launch(self: &Arc<Self>, executor: Executor) -> io::Result<()> {
        // Dealing in turn spreads each component over the cores.
        let (crew, home) = (self.clone(), self.launched.fetch_add(1, Relaxed) % self.shifts.len());
        let thread = thread::Builder::new().name(executor.name());
        thread.spawn(move || Member::run(crew, home, executor)).map(drop)
    }

    /// Ends the shared threads, once no executor is left.
    pub fn dismiss(&self) {
        self.shifts.iter().for_each(Core::dismiss);
        self.watchdog.dismiss();
    }
}
