//! How a sink settles its tuples in bulk. A claim on each would cost it several times its own work.

use std::collections::VecDeque;
use std::sync::Arc;

use super::claims::Claims;
use super::input_acks::InputAcks;
use crate::{Failure, Fault, Input, Tracked, Tuple};

/// The duty to settle a sink task's tuples, oldest first. As in a queue, they do not time out.
///
/// Every input of the task must go through [`hold`](Self::hold).
#[derive(Default)]
pub struct Receipts {
    /// How many are in the ranges of `claims`.
    in_ranges: usize,
    claims: Option<Arc<Claims>>,
    /// Those of which the engine keeps a copy: for a hook, or to try again in a stateful topology.
    tracked: VecDeque<Tracked<()>>,
}

impl Receipts {
    /// Gives the tuple to `accept`, and holds it if that succeeds.
    ///
    /// # Errors
    /// Those of `accept`. The call of `execute` must return them, and must not fail otherwise.
    #[inline(always)]
    pub fn hold<T: Tuple>(
        &mut self,
        input: Input<'_, T>,
        accept: impl FnOnce(T) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if !input.call.acks.is_holding() {
            input.call.acks.remaining = input.call.remaining;
            if !self.begin_range(input.call.acks) {
                return self.track(input, accept);
            }
        }
        accept(input.tuple)?;
        self.in_ranges += 1;
        Ok(())
    }

    /// How many are unsettled.
    pub fn unsettled(&self) -> usize {
        self.in_ranges + self.tracked.len()
    }

    /// Acks or fails the first few.
    pub fn settle(&mut self, count: usize, result: &Result<(), Fault>) {
        let in_ranges = count.min(self.in_ranges);
        if let Some(claims) = self.claims.as_ref().filter(|_| in_ranges > 0) {
            let failure = |fault| Failure::from_fault(fault, claims.env.name());
            claims.release(in_ranges, result.clone().map_err(failure));
            self.in_ranges -= in_ranges;
        }
        self.tracked.drain(..count - in_ranges).for_each(|tracked| match result {
            Ok(()) => tracked.ack(),
            Err(fault) => tracked.fail_with(fault.clone()),
        });
    }

    #[inline(never)]
    fn begin_range(&mut self, acks: &mut InputAcks) -> bool {
        if acks.claims.env.hooks.any() || acks.claims.env.is_stateful() {
            return false;
        }
        self.claims.get_or_insert_with(|| acks.claims.clone());
        acks.begin_holding();
        true
    }

    #[inline(never)]
    fn track<T: Tuple>(
        &mut self,
        input: Input<'_, T>,
        accept: impl FnOnce(T) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (tuple, receipt) = input.track_as_queued().into_parts();
        accept(tuple).map(|()| self.tracked.push_back(receipt))
    }
}
