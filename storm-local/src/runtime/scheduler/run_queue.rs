//! The order in which a core's ready members run.
//!
//! Members run in the order that they came, but for spouts that have yielded. Those share one place
//! in the round. If dozens of them each had their own, their tuples would have left the processor's
//! cache before the first bolt ran. That costs a sixth of the rate with 32 executors for each stage.

use std::collections::VecDeque;
use std::time::Duration;

use super::member::Member;

/// How long the spouts run in each round, between them.
const SPOUTS_SLICE: Duration = Duration::from_micros(250);

#[derive(Default)]
pub struct RunQueue {
    members: VecDeque<Box<Member>>,
    spouts: VecDeque<Box<Member>>,
    /// How many of `members` come before the spouts, and how long those have run since any did.
    ahead_of_spouts: usize,
    spouts_time: Duration,
}

impl RunQueue {
    pub fn push(&mut self, member: Box<Member>) {
        if !member.is_yielding_spout {
            return self.members.push_back(member);
        }
        self.spouts_time += member.last_slice;
        if self.spouts.is_empty() || self.spouts_time >= SPOUTS_SLICE {
            (self.ahead_of_spouts, self.spouts_time) = (self.members.len(), Duration::ZERO);
        }
        self.spouts.push_back(member);
    }

    pub fn pop(&mut self) -> Option<Box<Member>> {
        let Some(ahead) = self.ahead_of_spouts.checked_sub(1) else {
            return self.spouts.pop_front().or_else(|| self.members.pop_front());
        };
        self.ahead_of_spouts = ahead;
        self.members.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty() && self.spouts.is_empty()
    }

    pub fn into_members(self) -> impl Iterator<Item = Box<Member>> {
        self.members.into_iter().chain(self.spouts)
    }
}
