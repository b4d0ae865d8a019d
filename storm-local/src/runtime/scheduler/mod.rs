//! Lets busy executors that never block share one thread per core.
//!
//! Every executor starts on a thread of its own, because users block. But for one that only
//! computes, a thread is a cost: each batch is a wake, the kernel moves it away from its cache, and
//! what it allocates is freed elsewhere. So an executor that has proved itself joins a *shift*, which
//! runs its members in turn. Its own thread waits, and gets it back as soon as it blocks.
//!
//! A member may block at any time. A watchdog then sends the rest of that shift back to their own
//! threads, so they lose a few milliseconds at most.

mod blocking;
mod core;
mod member;
mod watchdog;

use std::num::NonZero;
use std::sync::Arc;
use std::{io, thread};

use self::core::Core;
use super::runnable::Runnable;
use member::Member;
use watchdog::Watchdog;

pub struct Scheduler {
    shifts: Vec<Core>,
    watchdog: Watchdog,
}

impl Default for Scheduler {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let shifts = (0..cores).map(|_| Core::default()).collect();
        Self { shifts, watchdog: Watchdog::default() }
    }
}

impl Scheduler {
    pub fn cores(&self) -> usize {
        self.shifts.len()
    }

    /// Starts the executor on a thread of its own.
    pub fn launch(self: &Arc<Self>, executor: Box<dyn Runnable>) -> io::Result<()> {
        let (crew, home) = (self.clone(), executor.home_core(self.cores()));
        let thread = thread::Builder::new().name(executor.name());
        thread.spawn(move || Member::run(crew, home, executor)).map(drop)
    }

    /// Ends the shared threads, once no executor is left.
    pub fn dismiss(&self) {
        self.shifts.iter().for_each(Core::dismiss);
        self.watchdog.dismiss();
    }
}
