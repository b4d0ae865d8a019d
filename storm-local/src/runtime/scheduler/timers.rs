//! The timers of the members that parked on one core.
//!
//! A timer is never cancelled. If its member has been woken meanwhile, it costs one idle step.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use super::member::{Member, MemberHandle};

#[derive(Default)]
pub struct Timers {
    /// The number tells apart timers for one instant.
    by_time: BTreeMap<(Instant, u64), Timer>,
    inserted: u64,
}

pub struct Timer(Weak<MemberHandle>);

impl Timer {
    /// Wakes its member, and returns it if it was parked.
    pub fn fire(self) -> Option<Box<Member>> {
        self.0.upgrade()?.fire_timer()
    }
}

impl Timers {
    pub fn insert(&mut self, due: Instant, member: &Arc<MemberHandle>) {
        self.inserted += 1;
        self.by_time.insert((due, self.inserted), Timer(Arc::downgrade(member)));
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.by_time.first_key_value().map(|(&(due, _), _)| due)
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<Timer> {
        Some(self.by_time.first_entry().filter(|first| first.key().0 <= now)?.remove())
    }

    pub fn into_all(self) -> impl Iterator<Item = Timer> {
        self.by_time.into_values()
    }
}
