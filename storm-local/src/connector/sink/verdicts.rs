//! Settles tuples in their order, although a partial write decides some before earlier ones.

use std::collections::VecDeque;
use std::iter::repeat_n;

use storm_core::Fault;
use storm_core::engine::Receipts;

type Verdict = Result<(), Fault>;

#[derive(Default)]
pub struct Verdicts {
    pub receipts: Receipts,
    /// For the first receipts. It is empty unless a tuple is decided and an earlier one is not.
    early: VecDeque<Option<Verdict>>,
}

impl Verdicts {
    /// How many tuples are undecided.
    pub fn awaited(&self) -> usize {
        self.receipts.unsettled() - self.early.iter().flatten().count()
    }

    /// Decides the first few of those.
    pub fn give(&mut self, count: usize, verdict: &Verdict) {
        if self.early.is_empty() {
            self.receipts.settle(count, verdict);
        } else {
            self.give_each(repeat_n(Some(verdict.clone()), count));
        }
    }

    /// Goes through the undecided tuples. `None` leaves one so.
    pub fn give_each(&mut self, mut verdicts: impl Iterator<Item = Option<Verdict>>) {
        let undecided = self.early.iter_mut().filter(|verdict| verdict.is_none());
        undecided.zip(&mut verdicts).for_each(|(place, verdict)| *place = verdict);
        self.early.extend(verdicts);
        while let Some(Some(verdict)) = self.early.pop_front_if(|verdict| verdict.is_some()) {
            self.receipts.settle(1, &verdict);
        }
    }
}
