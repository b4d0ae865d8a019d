//! Settles tuples in their order, although a partial write decides some before earlier ones.

use std::collections::VecDeque;
use std::iter::repeat_n;

use storm_core::engine::Receipts;
use storm_core::{Context, Fault, Tuple};

use super::tries::Refusal;

pub type Verdict = Result<(), Refusal>;

pub struct Verdicts<T> {
    pub receipts: Receipts,
    /// What a stateful topology has in place of receipts: any of them may become a dead letter.
    pub copies: VecDeque<T>,
    /// For the first tuples. It is empty unless a tuple is decided and an earlier one is not.
    early: VecDeque<Option<Verdict>>,
    ctx: Context,
}

impl<T: Tuple> Verdicts<T> {
    pub fn new(ctx: &Context) -> Self {
        let (copies, early) = (VecDeque::new(), VecDeque::new());
        Self { receipts: Receipts::default(), copies, early, ctx: ctx.clone() }
    }

    /// How many tuples are undecided.
    pub fn awaited(&self) -> usize {
        self.receipts.unsettled() + self.copies.len() - self.early.iter().flatten().count()
    }

    /// Decides the first few of those.
    pub fn give(&mut self, count: usize, verdict: &Verdict) {
        if self.early.is_empty() {
            self.settle(count, verdict);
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
            self.settle(1, &verdict);
        }
    }

    /// The run is ending. No tuple is at fault, so none becomes a dead letter.
    pub fn abandon(&mut self, fault: Fault) {
        if self.copies.is_empty() {
            self.give(self.awaited(), &Err(Refusal { fault, tries: 0 }));
        } else {
            self.copies.clear();
            self.early.clear();
        }
    }

    fn settle(&mut self, count: usize, verdict: &Verdict) {
        if self.copies.is_empty() {
            return self.receipts.settle(count, &verdict.clone().map_err(|refusal| refusal.fault));
        }
        let tuples = self.copies.drain(..count);
        if let Err(Refusal { fault, tries }) = verdict {
            tuples.for_each(|it| self.ctx.give_up_on(Box::new(it), *tries, fault.to_string()));
        }
    }
}
