//! Which core a task runs on, so that a fast shuffle can keep its tuples on the core that made them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use storm_core::engine::Locality;

#[derive(Default)]
pub struct Affinity {
    home_core: CoreNumber,
    /// Where its latest turn ran.
    current_core: CoreNumber,
    /// Lighter traffic has nothing to gain.
    has_heavy_traffic: AtomicBool,
}

/// One more than the number of a core; zero while the task shares no thread.
#[derive(Default)]
struct CoreNumber(AtomicUsize);

impl CoreNumber {
    fn get(&self) -> Option<usize> {
        self.0.load(Relaxed).checked_sub(1)
    }

    fn set(&self, core: Option<usize>) {
        // Senders on other cores read this cache line, so it is written only to change it.
        if self.get() != core {
            self.0.store(core.map_or(0, |number| number + 1), Relaxed);
        }
    }
}

impl Affinity {
    pub fn set_home_core(&self, core: Option<usize>) {
        self.home_core.set(core);
    }

    pub fn set_current_core(&self, core: Option<usize>) {
        self.current_core.set(core);
    }

    pub fn set_heavy_traffic(&self, is_heavy: bool) {
        if self.has_heavy_traffic.load(Relaxed) != is_heavy {
            self.has_heavy_traffic.store(is_heavy, Relaxed);
        }
    }

    pub fn locality(&self, sender: &Self) -> Locality {
        match self.home_core.get().filter(|_| self.has_heavy_traffic.load(Relaxed)) {
            None => Locality::Moot,
            home if home == sender.current_core.get() => Locality::Near,
            Some(_) => Locality::Far,
        }
    }
}
