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
use crate::runtime::queue::volume::Volume;

#[derive(Default)]
pub struct Exposure {
    uncredited: BTreeMap<TaskId, Uncredited>,
    /// How many tuples of each tree its bolts have called `hold_for` on, and not settled.
    holds: BTreeMap<Root, usize>,
}

/// What is on its way to one task, or in its queue.
#[derive(Default)]
struct Uncredited {
    volume: Volume,
    /// Oldest first.
    batches: VecDeque<SentBatch>,
}

impl Exposure {
    pub fn add(&mut self, batch: SentBatch) {
        let task = self.uncredited.entry(batch.to).or_default();
        task.volume += batch.volume;
        task.batches.push_back(batch);
    }

    /// Fails, changing nothing, if any credit is for more than was sent.
    pub fn credit(&mut self, credits: &[(TaskId, Credit)]) -> Result<(), LinkError> {
        let owed = |task| self.uncredited.get(task).map_or_else(Volume::default, |it| it.volume);
        if credits.iter().any(|(task, credit)| owed(task).without(credit.volume).is_none()) {
            return Err(LinkError::Malformed);
        }
        for &(task, credit) in credits {
            self.uncredited.entry(task).or_default().remove(credit.volume);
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

    pub fn uncredited(&self) -> Vec<(TaskId, Volume)> {
        self.uncredited.iter().map(|(&task, it)| (task, it.volume)).collect()
    }

    pub fn trees(&self) -> Vec<Root> {
        let batches = self.uncredited.values().flat_map(|task| &task.batches);
        batches.flat_map(|batch| batch.backlog.roots()).chain(self.holds.keys().copied()).collect()
    }
}

impl Uncredited {
    fn remove(&mut self, credit: Volume) {
        self.volume = self.volume.without(credit).expect("it is no more than was sent");
        let mut tuples = credit.tuples;
        while let Some(oldest) = self.batches.front_mut() {
            if oldest.volume.tuples > tuples {
                oldest.volume.tuples -= tuples;
                return;
            }
            tuples -= oldest.volume.tuples;
            self.batches.pop_front();
        }
    }
}
