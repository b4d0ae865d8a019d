//! Keeps a fast shuffle's tuples on the core that made them, as far as evenness allows.
//!
//! Each sender gives its neighbour what it owed to tasks on other cores. The senders there do the
//! same, so their debts cancel, and only what has not yet cancelled is bounded.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};

use super::core;
use crate::runtime::task::shared::TaskShared;

/// Senders run in bursts, at different times, and one may lose its core for a few milliseconds.
const WINDOWS_AHEAD: u64 = 10;
/// A task may stray by one part in this many. Senders race, so that is under the promised 5%.
const TOLERANCE: u64 = 24;

#[derive(Default)]
pub struct Affinity {
    /// One more than the number of its home shift; zero while it has its own thread.
    shift: AtomicUsize,
    /// Lighter traffic has nothing to gain.
    has_heavy_traffic: AtomicBool,
    /// How many tuples it has been given beyond its even share.
    lead: AtomicI64,
}

impl Affinity {
    pub fn set_shift(&self, shift: Option<usize>) {
        self.shift.store(shift.map_or(0, |number| number + 1), Relaxed);
    }

    pub fn set_heavy_traffic(&self, is_heavy: bool) {
        if self.has_heavy_traffic.load(Relaxed) != is_heavy {
            self.has_heavy_traffic.store(is_heavy, Relaxed);
        }
    }

    /// Whether the task shares the caller's thread.
    pub fn is_near(&self) -> bool {
        core::current().is_some_and(|number| self.shift.load(Relaxed) == number + 1)
    }
}

/// Whether `near` may have tuples that were dealt to `far`. If so, they are counted as moved.
pub fn divert(far: &TaskShared, near: &TaskShared, tuples: usize) -> bool {
    let tuples = tuples as i64;
    let can_bear = |station: &TaskShared, change: i64| {
        let (window, lead) = (station.inbox.capacity().window, station.affinity.lead.load(Relaxed));
        let allowance = (WINDOWS_AHEAD * window as u64).min(station.inbox.received() / TOLERANCE);
        station.affinity.has_heavy_traffic.load(Relaxed)
            && (lead + change) * change.signum() <= allowance as i64
    };
    let is_fair =
        far.affinity.shift.load(Relaxed) > 0 && can_bear(far, -tuples) && can_bear(near, tuples);
    if is_fair {
        far.affinity.lead.fetch_sub(tuples, Relaxed);
        near.affinity.lead.fetch_add(tuples, Relaxed);
    }
    is_fair
}
