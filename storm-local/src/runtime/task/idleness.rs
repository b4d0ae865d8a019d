//! Finds when a spout task has had nothing to give for its `idle_after`.

use storm_core::engine::{Nanos, nanos};
use storm_core::topology::Options;

pub struct Idleness {
    after: Nanos,
    /// Since when it has been waiting for its source, and how many tuples it had emitted by then.
    quiet: Option<(Nanos, u64)>,
    /// Its count of emits, while it is idle.
    idle_at: Option<u64>,
}

impl Idleness {
    pub fn new(options: &Options) -> Option<Self> {
        options.idle_after.map(|after| Self { after: nanos(after), quiet: None, idle_at: None })
    }

    /// Time in which it is backpressured, paused or failing is not spent `waiting`.
    pub fn observe(&mut self, is_waiting: bool, emitted: u64, now: Nanos) {
        self.idle_at.take_if(|then| *then != emitted);
        self.quiet.take_if(|(_, then)| !is_waiting || *then != emitted);
        if is_waiting && self.idle_at.is_none() {
            self.quiet.get_or_insert((now, emitted));
        }
        if now >= self.due() {
            (self.quiet, self.idle_at) = (None, Some(emitted));
        }
    }

    pub fn is_idle(&self) -> bool {
        self.idle_at.is_some()
    }

    /// When it will be idle, if nothing changes.
    pub fn due(&self) -> Nanos {
        self.quiet.map_or(Nanos::MAX, |(since, _)| since.saturating_add(self.after))
    }
}
