//! The members that are ready on one core, first come first served.

use std::collections::VecDeque;

use super::member::Member;

/// Keyed members are kept apart, so that a thief need not search. Arrival numbers keep the order.
#[derive(Default)]
pub struct RunQueue {
    keyed: VecDeque<(u64, Box<Member>)>,
    unkeyed: VecDeque<(u64, Box<Member>)>,
    arrivals: u64,
}

impl RunQueue {
    pub fn is_empty(&self) -> bool {
        self.keyed.is_empty() && self.unkeyed.is_empty()
    }

    pub fn push(&mut self, member: Box<Member>) {
        self.arrivals += 1;
        let queue = if member.is_keyed { &mut self.keyed } else { &mut self.unkeyed };
        queue.push_back((self.arrivals, member));
    }

    pub fn pop(&mut self) -> Option<Box<Member>> {
        let oldest = [&mut self.keyed, &mut self.unkeyed]
            .into_iter()
            .min_by_key(|queue| queue.front().map_or(u64::MAX, |&(arrival, _)| arrival))?;
        Some(oldest.pop_front()?.1)
    }

    /// Gives up a member to another core. A keyed one goes only if two such wait, since its state
    /// would have to follow it from cache to cache.
    pub fn steal(&mut self) -> Option<Box<Member>> {
        Some(self.unkeyed.pop_front().or_else(|| self.keyed.remove(1))?.1)
    }
}
