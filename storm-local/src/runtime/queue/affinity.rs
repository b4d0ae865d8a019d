//! Keeps a fast shuffle's tuples on the core that made them, as far as evenness allows.
//!
//! That is worth a tenth of the rate of the benchmark's pipeline, whose bolts do almost nothing.
//!
//! Each sender gives its neighbour what it owed to tasks on other cores. The senders there do the
//! same, so their debts cancel, and only what has not yet cancelled is bounded.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};

use super::inbox::Inbox;

/// Senders run in bursts, at different times, and one may lose its core for a few milliseconds.
const QUEUES_AHEAD: u64 = 10;
/// A task may stray by one part in this many. Senders race, so that is under the promised 5%.
const TOLERANCE: u64 = 24;

#[derive(Default)]
pub struct Affinity {
    home_core: CoreNumber,
    /// Where its latest turn ran.
    current_core: CoreNumber,
    /// Lighter traffic has nothing to gain.
    has_heavy_traffic: AtomicBool,
    /// How many tuples it has been given beyond its even share.
    lead: AtomicI64,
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

    /// Whether the task is at home on the core that runs `sender`.
    pub fn is_near(&self, sender: &Self) -> bool {
        sender.current_core.get().is_some_and(|core| self.home_core.get() == Some(core))
    }

    /// Whether the task may be given this many tuples more, or fewer.
    fn can_bear(&self, inbox: &Inbox, change: i64) -> bool {
        let (limit, lead) = (inbox.occupancy.limit(), self.lead.load(Relaxed));
        let allowance = (QUEUES_AHEAD * limit as u64).min(inbox.received() / TOLERANCE);
        self.has_heavy_traffic.load(Relaxed)
            && (lead + change) * change.signum() <= allowance as i64
    }
}

/// Whether `near` may have tuples that were dealt to `far`. If so, they are counted as moved.
pub fn divert(
    (far, far_inbox): (&Affinity, &Inbox),
    (near, near_inbox): (&Affinity, &Inbox),
    tuples: usize,
) -> bool {
    let tuples = tuples as i64;
    let is_fair = far.home_core.get().is_some()
        && far.can_bear(far_inbox, -tuples)
        && near.can_bear(near_inbox, tuples);
    if is_fair {
        far.lead.fetch_sub(tuples, Relaxed);
        near.lead.fetch_add(tuples, Relaxed);
    }
    is_fair
}
