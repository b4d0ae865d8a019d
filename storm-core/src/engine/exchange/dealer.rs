//! Deals a fast shuffle's tuples in whole batches, and on the core that made them.
//!
//! A shuffle divides each pile evenly. With many targets that cuts it into crumbs, which must be
//! copied, and half of which cross to another core. Where any target would do, the dealer gives the
//! pile to one of them instead, and keeps an account of what the others are owed.
//!
//! Senders on different cores favour different targets, so their debts mostly cancel.

use std::sync::Arc;

use parking_lot::Mutex;

use super::channel::Channel;
use crate::engine::host::Locality;
use crate::grouping::Load;
use crate::time::{Nanos, nanos};

/// A task may stray from its share by one part in this many, which is under the promised 5%.
const TOLERANCE: u64 = 21;
/// Senders run in bursts, at different times, and one may lose its core for a few milliseconds.
const BATCHES_AHEAD: u64 = 48;
/// A hand is what one target is given at a time. It is this much work at most.
const LONGEST_HAND: Nanos = 1_000_000;
/// A smaller hand is not worth a batch of its own.
pub const SMALLEST_HAND: usize = 128;

/// All the senders on an edge in one process have the same dealer.
pub type SharedDealer = Arc<Mutex<Dealer>>;

#[derive(Default)]
pub struct Dealer {
    /// By the position of the target.
    accounts: Vec<Account>,
}

#[derive(Clone, Copy, Default)]
struct Account {
    /// What the groupings have dealt it, and how much of that it has not been given.
    earned: u64,
    owed: i64,
}

/// Whether the targets that have been dealt to are busy enough to be worth a dealer.
pub fn is_wanted(counts: &[usize], channels: &[Channel]) -> bool {
    let is_light = |(&count, it): (&usize, &Channel)| count > 0 && it.locality == Locality::Moot;
    !counts.iter().zip(channels).any(is_light)
}

impl Dealer {
    /// Gathers the counts into few, and returns whether it has. `batch` is the most for one target.
    pub fn gather(
        &mut self,
        counts: &mut [usize],
        channels: &[Channel],
        loads: &[Load],
        batch: usize,
    ) -> bool {
        self.accounts.resize(counts.len(), Account::default());
        let dealt_to: Vec<_> = (0..counts.len()).filter(|&at| counts[at] > 0).collect();
        let (mut least_earned, mut highest_cost) = (u64::MAX, 1);
        for &at in &dealt_to {
            self.accounts[at].earned += counts[at] as u64;
            least_earned = least_earned.min(self.accounts[at].earned);
            highest_cost = highest_cost.max(nanos(loads[at].cost));
        }
        let allowance = (least_earned / TOLERANCE).min(BATCHES_AHEAD * batch as u64);
        let hand = batch.min((allowance / 2).min(LONGEST_HAND / highest_cost) as usize);
        if hand < SMALLEST_HAND {
            return false;
        }

        let mut left = 0;
        for &at in &dealt_to {
            self.accounts[at].owed += counts[at] as i64;
            left += std::mem::take(&mut counts[at]);
        }
        while left > 0 {
            let given = hand.min(left);
            let at = self.pick(&dealt_to, channels, allowance as i64 - given as i64);
            self.accounts[at].owed -= given as i64;
            (counts[at], left) = (counts[at] + given, left - given);
        }
        true
    }

    /// The near target that is owed most, unless that leaves any more than `slack` from its share.
    fn pick(&self, positions: &[usize], channels: &[Channel], slack: i64) -> usize {
        let (mut any, mut near) = ((i64::MIN, 0), (i64::MIN, 0));
        for &at in positions {
            let claim = (self.accounts[at].owed, at);
            if claim.0 > any.0 {
                any = claim;
            }
            if claim.0 > near.0 && channels[at].locality == Locality::Near {
                near = claim;
            }
        }
        if any.0 <= slack && near.0 >= -slack { near.1 } else { any.1 }
    }
}
