//! A bolt task's bookkeeping: everything about acking its inputs that does not depend on types.

use std::sync::Arc;

use super::acks::TreeUpdate;
use super::claims::{Claim, Event, Keeper, Observed, Receipt, Settled};
use super::span::Roots;
use crate::codec;
use crate::engine::exchange::batch::{Batch, Cursor};
use crate::engine::exchange::channel::unserialisable;
use crate::engine::{Claims, Executed, Nanos, Outbox, Shares};
use crate::{Context, Failure, Fault, Reason};

/// A fast bolt's hand-settled tuples are timed one in this many, as a clock read costs more than
/// the rest of their bookkeeping.
const SAMPLING: u32 = 16;

pub struct InputAcks {
    pub(crate) ctx: Context,
    pub(crate) holdings: Arc<Claims>,
    pub(crate) outbox: Outbox,
    pub(crate) shares: Shares,
    /// The cursor of the batch that is being executed.
    pub(crate) cursor: Cursor,
    input: usize,
    times_every_tuple: bool,
    /// How many of this turn's tuples are not to be acked automatically.
    exempt: usize,
    /// The latest claim's position in its batch, and its serial.
    last_claim: Option<(usize, u64)>,
    /// Copies of the current tuple: one for its `bolt_execute`, one for its ack or fail.
    observed: [Option<Box<Observed>>; 2],
    began: Nanos,
    events: Vec<Event>,
}

impl InputAcks {
    pub(crate) fn new(ctx: Context) -> Self {
        let mut shares = Shares::from_seed(ctx.seed());
        Self {
            holdings: Claims::new(ctx.clone(), shares.draw()),
            ctx,
            outbox: Outbox::default(),
            shares,
            cursor: Cursor::default(),
            input: 0,
            times_every_tuple: true,
            exempt: 0,
            last_claim: None,
            observed: [None, None],
            began: 0,
            events: Vec::new(),
        }
    }

    pub(crate) fn begin_turn(&mut self, batch: &mut Batch, input: usize, budget: usize) {
        std::mem::swap(&mut self.cursor, &mut batch.cursor);
        (self.input, self.exempt, self.last_claim) = (input, 0, None);
        self.times_every_tuple = budget == 1;
    }

    pub(crate) fn observe(&mut self, copy: impl Fn() -> Observed) {
        self.observed = [Some(Box::new(copy())), Some(Box::new(copy()))];
        self.began = self.ctx.host().now();
    }

    pub(crate) fn end_turn(&mut self, batch: &mut Batch, remaining: usize) -> Executed {
        self.ack_runs_before(remaining);
        std::mem::swap(&mut self.cursor, &mut batch.cursor);
        let tuples = std::mem::replace(&mut batch.remaining, remaining) - remaining;
        let acked = tuples - self.exempt;
        {
            let counts = &mut self.ctx.0.record.tally.lock().inputs[self.input];
            counts.executed += tuples as u64;
            counts.acked += acked as u64;
        }
        if let [Some(mut executed), unsettled] = std::mem::take(&mut self.observed) {
            let latency = self.ctx.host().now() - self.began;
            let info = executed.info(&self.ctx, latency);
            if unsettled.is_some() {
                self.ctx.call_hooks(&mut |hook| hook.bolt_ack(&info));
            }
            self.collect_verdicts();
            self.ctx.call_hooks(&mut |hook| hook.bolt_execute(&info));
        }
        Executed { tuples, acked }
    }

    /// Acks the runs that are over when this many tuples remain. A sink leaves this until the end
    /// of its turn, so that its loop has no branch on the lengths of runs.
    pub(crate) fn ack_runs_before(&mut self, remaining: usize) {
        self.cursor.ack_until(remaining, &mut self.outbox);
    }

    /// Hands over the duty to settle the tuple that has `behind` others after it.
    pub(crate) fn claim(&mut self, behind: usize, keeper: Keeper) -> Claim {
        self.ack_runs_before(behind + 1);
        let weight = if self.times_every_tuple || keeper == Keeper::Call {
            1
        } else {
            SAMPLING * u32::from((self.shares.draw() as u32).is_multiple_of(SAMPLING))
        };
        let began = if weight > 0 { self.ctx.host().now() } else { 0 };
        let observed = self.observed[1].take();
        let receipt = Receipt { input: self.input, counted: true, weight, began, observed };
        let mut claim = self.holdings.claim(self.cursor.roots.clone(), receipt, keeper);
        self.cursor.share ^= *claim.share.get_mut();
        self.exempt += 1;
        self.last_claim = Some((behind, claim.serial));
        claim
    }

    /// Keeps the trees of the tuple that has `behind` others after it from ever completing.
    pub(crate) fn withhold(&mut self, behind: usize) -> Option<u64> {
        self.ack_runs_before(behind + 1);
        self.cursor.share ^= self.shares.draw();
        let claim = self.last_claim.filter(|&(position, _)| position == behind);
        self.exempt += usize::from(claim.is_none());
        claim.map(|(_, serial)| serial)
    }

    /// Ends the run over a batch that does not decode, and returns that none of it remains.
    #[cold]
    pub(crate) fn refuse(&mut self, batch: &Batch, error: &codec::Error) -> usize {
        self.ctx.host().abort("execute", unserialisable(&self.ctx, batch.edge, error));
        (0..batch.remaining).rev().for_each(|behind| _ = self.withhold(behind));
        0
    }

    /// Loses a tuple without a word, as a simulated fault.
    pub(crate) fn misplace(&mut self, behind: usize) {
        self.withhold(behind);
        self.observed = [None, None];
        if self.cursor.roots.is_none() {
            let why =
                Failure::from_fault(Fault::new("a simulated drop"), self.ctx.spec().name.clone());
            self.ctx.0.record.tally.lock().lose(1, &why);
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, behind: usize, fault: Fault) {
        let failure = Failure::from_fault(fault, self.ctx.spec().name.clone());
        if !self.withhold(behind).is_some_and(|serial| self.holdings.blame(serial, &failure)) {
            let receipt = Receipt {
                input: self.input,
                observed: self.observed[1].take(),
                ..Receipt::default()
            };
            let latency = self.ctx.host().now() - self.began;
            self.record_failure(&self.cursor.roots.clone(), &failure, receipt, latency);
        }
    }

    fn record_failure(&mut self, roots: &Roots, why: &Failure, receipt: Receipt, latency: Nanos) {
        self.outbox.fail(roots, why);
        {
            let mut tally = self.ctx.0.record.tally.lock();
            tally.inputs[receipt.input].fail(why.reason);
            tally.lose(roots.is_none().into(), why);
        }
        match &why.fault {
            Some(fault) => self.ctx.host().report("execute", fault),
            None if why.reason == Reason::Dropped => {
                self.ctx.host().report("execute", &Fault::new(why))
            }
            None => {}
        }
        if let Some(mut observed) = receipt.observed {
            let info = observed.info(&self.ctx, latency);
            self.ctx.call_hooks(&mut |hook| hook.bolt_fail(&info, why));
        }
    }

    /// Moves the verdicts of claims into the outbox and the metrics.
    pub(crate) fn collect_verdicts(&mut self) {
        let mut events = std::mem::take(&mut self.events);
        self.holdings.swap_events(&mut events);
        if events.is_empty() {
            return self.events = events;
        }
        let mut tally = self.ctx.0.record.tally.lock();
        for event in &events {
            if let Event::Settled(Settled { verdict: Ok(()), receipt, latency, .. }) = event {
                tally.inputs[receipt.input].acked += u64::from(receipt.counted);
                tally.ack_latency.record(*latency, receipt.weight.into());
            }
        }
        drop(tally);
        for event in events.drain(..) {
            match event {
                Event::Joined(root, share) => self.outbox.ack_one(root, share),
                Event::Settled(settled) => self.post_verdict(settled),
            }
        }
        self.events = events;
    }

    fn post_verdict(&mut self, settled: Settled) {
        let Settled { roots, share, verdict, was_held, receipt, latency, .. } = settled;
        if let Err(why) = verdict {
            return self.record_failure(&roots, &why, receipt, latency);
        }
        if was_held {
            self.outbox.note(&roots, &TreeUpdate::Release);
        }
        self.outbox.ack(&roots, share);
        if let Some(mut observed) = receipt.observed {
            let info = observed.info(&self.ctx, latency);
            self.ctx.call_hooks(&mut |hook| hook.bolt_ack(&info));
        }
    }
}
