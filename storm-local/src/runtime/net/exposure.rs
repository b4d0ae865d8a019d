//! The trees that are known to have a tuple in one peer, and so would be lost with it.
//!
//! Others may have one there too, in a call or in a bolt's hands. Those are left to time out.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use storm_core::TaskId;
use storm_core::engine::{AckBatch, Root};

use super::message::Credit;
use super::send_queue::SentBatch;
use crate::runtime::peer::LinkError;

#[derive(Default)]
pub struct Exposure {
    uncredited: BTreeMap<TaskId, Uncredited>,
    /// How many tuples of each tree its bolts have called `hold_for` on, and not settled.
    holds: BTreeMap<Root, usize>,
}

/// What is on its way to one task, or in its queue.
#[derive(Default)]
struct Uncredited {
    tuples: usize,
    /// Oldest first.
    batches: VecDeque<SentBatch>,
}

impl Exposure {
    pub fn add(&mut self, batch: SentBatch) {
        let task = self.uncredited.entry(batch.to).or_default();
        task.tuples += batch.tuples;
        task.batches.push_back(batch);
    }

    /// Fails, changing nothing, if any credit is for more than was sent.
    pub fn credit(&mut self, credits: &[(TaskId, Credit)]) -> Result<(), LinkError> {
        let owed = |task| self.uncredited.get(task).map_or(0, |it| it.tuples);
        if credits.iter().any(|(task, credit)| credit.tuples > owed(task)) {
            return Err(LinkError::Malformed);
        }
        for &(task, credit) in credits {
            self.uncredited.entry(task).or_default().remove(credit.tuples);
        }
        Ok(())
    }

    pub fn note_holds(&mut self, acks: &AckBatch) {
        for (root, begins) in acks.holds() {
            match self.holds.entry(root) {
                entry if begins => *entry.or_default() += 1,
                Entry::Occupied(last) if *last.get() == 1 => _ = last.remove(),
                Entry::Occupied(mut several) => *several.get_mut() -= 1,
                Entry::Vacant(_) => {}
            }
        }
    }

    pub fn uncredited_tuples(&self) -> Vec<(TaskId, usize)> {
        self.uncredited.iter().map(|(&task, it)| (task, it.tuples)).collect()
    }

    pub fn trees(&self) -> Vec<Root> {
        let batches = self.uncredited.values().flat_map(|task| &task.batches);
        batches.flat_map(|batch| batch.backlog.roots()).chain(self.holds.keys().copied()).collect()
    }
}

impl Uncredited {
    fn remove(&mut self, mut tuples: usize) {
        self.tuples -= tuples;
        while let Some(oldest) = self.batches.front_mut() {
            if oldest.tuples > tuples {
                oldest.tuples -= tuples;
                return;
            }
            tuples -= oldest.tuples;
            self.batches.pop_front();
        }
    }
}
