//! Settles a bolt task's inputs: all of that work which does not depend on their types.

use std::sync::Arc;
use std::time::Duration;

use storm_acker::Shares;

use super::acks::{AckBatch, TreeUpdate};
use super::claim::{CallClaim, Claim};
use super::claims::{ClaimId, Claims, Copy, Event, Keeper, Receipt, Verdict};
use super::cursor::Cursor;
use super::held::HeldRange;
use super::provisional;
use super::reply::Reply;
use super::retries::{Retries, Retry, Tries};
use super::span::Roots;
use crate::engine::env::TaskEnv;
use crate::hook::BoltInfo;
use crate::{AnyTuple, Failure, Fault, Reason, Source};

/// A fast bolt's hand-settled tuples are timed one in this many, as a clock read costs more than
/// the rest of their bookkeeping.
const SAMPLING: u32 = 16;

pub struct InputAcks {
    env: Arc<TaskEnv>,
    pub(crate) claims: Arc<Claims>,
    /// What the ledgers have yet to be told.
    pub(crate) batch: AckBatch,
    pub(crate) shares: Shares,
    /// The cursor of the batch that is being executed.
    pub(crate) cursor: Cursor,
    /// How many of that batch's tuples come after the current one. It lags during a call.
    pub(crate) remaining: usize,
    /// The position of the current tuple's edge among the bolt's inputs.
    pub(crate) input: usize,
    /// The value of `remaining` when that input became the current one.
    entered_at: usize,
    /// By input: how many tuples this turn has taken, and how many of those were not acked for it.
    taken: Vec<usize>,
    exempt: Vec<usize>,
    /// Whether calls are slow or hooked, so that each claim is timed.
    pub(crate) times_claims: bool,
    /// The entry for the next provisional claim, and who has that claim if it is out.
    reserved: ClaimId,
    provisional: Option<Keeper>,
    spare_handle: Option<Arc<Claims>>,
    /// The latest claim, and the value of `remaining` when it was made.
    last_claim: Option<(ClaimId, usize)>,
    events: Vec<Event<(Receipt, Verdict)>>,
    /// While a sink holds each tuple in turn: their range, which has yet to be given its end.
    holding: Option<HeldRange>,
    /// In a stateful topology: what is to be tried again, and the past of the current tuple if it is one.
    pub(crate) retries: Retries,
    pub(crate) tries: Option<Tries>,
    /// Whether the bolt has state, which a second call for one tuple would change twice.
    pub(crate) has_state: bool,
    /// In a stateful topology: whether the bolt has taken a `Tracked` tuple, which a later call may ack.
    pub(crate) has_tracked: bool,
}

/// One call's way to its task's [`InputAcks`]. Most calls never take it, and the compiler then
/// leaves all their bookkeeping out of the loop over tuples.
pub(crate) struct Call<'a> {
    pub acks: &'a mut InputAcks,
    /// The value of [`InputAcks::remaining`] for this call.
    pub remaining: usize,
    pub must_end: &'a mut bool,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn into_acks(self) -> &'a mut InputAcks {
        (self.acks.remaining, *self.must_end) = (self.remaining, true);
        self.acks.cursor.catch_up(self.remaining);
        self.acks
    }
}

impl InputAcks {
    pub(crate) fn new(env: Arc<TaskEnv>, inputs: usize, shares: Shares) -> Self {
        let claims = Claims::new(env.clone());
        Self {
            env,
            reserved: claims.insert(None),
            claims,
            batch: AckBatch::default(),
            shares,
            cursor: Cursor::default(),
            remaining: 0,
            input: 0,
            entered_at: 0,
            taken: vec![0; inputs],
            exempt: vec![0; inputs],
            times_claims: true,
            provisional: None,
            spare_handle: None,
            last_claim: None,
            events: Vec::new(),
            holding: None,
            retries: Retries::default(),
            tries: None,
            has_state: false,
            has_tracked: false,
        }
    }

    /// Borrows a batch's cursor.
    pub(crate) fn begin_turn(&mut self, cursor: &mut Cursor, remaining: usize) {
        std::mem::swap(&mut self.cursor, cursor);
        (self.remaining, self.entered_at, self.last_claim) = (remaining, remaining, None);
    }

    /// The next tuples come from this input.
    #[inline(always)]
    pub(crate) fn enter_input(&mut self, input: usize) {
        if self.is_holding() && (input != self.input || self.env.hooks.any()) {
            self.ack_until(self.remaining);
        }
        self.taken[self.input] += self.entered_at - self.remaining;
        (self.input, self.entered_at) = (input, self.remaining);
    }

    /// Gives the cursor back, and returns how many tuples were acked automatically.
    pub(crate) fn end_turn(&mut self, cursor: &mut Cursor) -> usize {
        self.ack_until(self.remaining);
        self.enter_input(0);
        std::mem::swap(&mut self.cursor, cursor);
        let (inputs, mut all_acked) = (&mut self.env.record.counters.lock().inputs, 0);
        for ((counts, taken), exempt) in
            inputs.iter_mut().zip(&mut self.taken).zip(&mut self.exempt)
        {
            let acked = *taken - std::mem::take(exempt);
            counts.executed += std::mem::take(taken) as u64;
            counts.acked += acked as u64;
            all_acked += acked;
        }
        all_acked
    }

    /// Shows the hooks the end of a call, after all that the call has settled.
    #[inline]
    pub(crate) fn show_call(&mut self, info: &BoltInfo<'_>, is_acked: bool) {
        self.collect_verdicts();
        self.env.call_hooks(|hook| {
            if is_acked {
                hook.bolt_ack(info);
            }
            hook.bolt_execute(info);
        });
    }

    /// Acks the families that are over when this many tuples remain. A sink leaves this until the
    /// end of its turn, so that its loop has no branch on the lengths of families.
    #[inline(never)]
    pub(crate) fn ack_until(&mut self, remaining: usize) {
        let Some(mut range) = self.holding.take() else {
            return self.cursor.ack_until(remaining, &mut self.batch);
        };
        if range.end(&mut self.cursor, remaining, &mut self.shares) {
            self.exempt[self.input] += range.len();
            let mut ranges = self.claims.ranges.lock();
            if !ranges.back_mut().is_some_and(|last| last.join(&range)) {
                ranges.push_back(range);
            }
        }
    }

    #[inline(always)]
    pub(super) fn is_holding(&self) -> bool {
        self.holding.is_some()
    }

    /// Holds the current tuple and those after it, until one fails or the turn or input ends.
    pub(super) fn begin_holding(&mut self) {
        let remaining = self.remaining + 1;
        self.ack_until(remaining);
        self.holding = Some(HeldRange::begin(&self.cursor, remaining, self.input, self.env.now()));
    }

    /// Settles so many of the oldest held tuples.
    fn release(&mut self, mut count: usize, result: &Result<(), Failure>) {
        while count > 0 {
            let mut ranges = self.claims.ranges.lock();
            let range = ranges.front_mut().expect("their turn has ended");
            let (input, began, settled) = (range.input, range.began, count.min(range.len()));
            let failed: Vec<_> = if result.is_ok() {
                range.ack(settled, &mut self.batch);
                Vec::new()
            } else {
                (0..settled).map(|_| range.withhold(&mut self.batch, &mut self.shares)).collect()
            };
            ranges.pop_front_if(|range| range.len() == 0);
            drop(ranges);
            if let Err(why) = result {
                failed.iter().for_each(|roots| self.record_failure(roots, input, why, None));
            } else {
                let mut counters = self.env.record.counters.lock();
                counters.inputs[input].acked += settled as u64;
                counters.ack_latency.record(self.env.now() - began, settled as u64);
            }
            count -= settled;
        }
    }

    /// Hands over the duty to settle the current tuple.
    #[inline(always)]
    pub(crate) fn claim(
        &mut self,
        keeper: Keeper,
        tuple: &impl AnyTuple,
        source: &Source,
    ) -> Claim {
        self.catch_up();
        let id = if self.times_claims {
            self.claim_now(keeper, self.keeps_copies().then(|| (tuple.to_boxed(), source.clone())))
        } else {
            provisional::begin(&self.claims, self.reserved.key);
            self.provisional = Some(keeper);
            self.reserved
        };
        let claims = self.spare_handle.take().unwrap_or_else(|| self.claims.clone());
        Claim::new(claims, id, self.cursor.roots.clone())
    }

    /// The same for an async call. It takes a copy of the tuple if claims [keep one](Self::keeps_copies).
    pub(crate) fn claim_for_call(
        &mut self,
        copy: Option<Box<dyn AnyTuple>>,
        source: &Source,
    ) -> CallClaim {
        self.catch_up();
        let id = self.claim_now(Keeper::Call, copy.map(|copy| (copy, source.clone())));
        let claim = Claim::new(self.claims.clone(), id, self.cursor.roots.clone());
        CallClaim::new(claim, self.shares.draw())
    }

    pub(crate) fn reply(&mut self, reply: Reply) -> Result<(), Fault> {
        self.catch_up();
        if self.cursor.roots.is_none() {
            return Err(Fault::permanent(
                "a tuple that belongs to no request cannot be a reply; emit each reply in a call of \
                 `execute` for its request, or anchor it",
            ));
        }
        self.batch.update(&self.cursor.roots, &TreeUpdate::Reply(reply));
        Ok(())
    }

    #[inline]
    pub(crate) fn keeps_copies(&self) -> bool {
        self.env.hooks.any() || self.env.is_stateful()
    }

    /// Brings a sink's cursor to the current tuple.
    #[inline(always)]
    fn catch_up(&mut self) {
        if self.cursor.ends_at > self.remaining {
            self.cursor.ack_until(self.remaining + 1, &mut self.batch);
        }
    }

    #[inline(never)]
    fn claim_now(&mut self, keeper: Keeper, copy: Option<(Box<dyn AnyTuple>, Source)>) -> ClaimId {
        if !self.has_tracked && keeper != Keeper::Call && self.env.is_stateful() {
            // From now on its calls are made one by one.
            self.has_tracked = true;
            self.env.host.signal.interrupt();
        }
        let tries = self.tries.unwrap_or_default();
        let copy = copy.map(|(tuple, source)| Box::new(Copy { tuple, source, tries }));
        let receipt = Receipt { copy, ..self.receipt(keeper, 1) };
        let id = self.claims.insert(Some(receipt));
        self.last_claim = Some((id, self.remaining));
        id
    }

    /// Must follow each call of `execute` that has used [`Call::into_acks`], however it ends. In a
    /// stateful topology, a call fails if its claim has.
    #[inline(always)]
    pub(crate) fn end_call(&mut self) -> Result<(), Fault> {
        let Some(keeper) = self.provisional.take() else { return self.claim_result() };
        self.spare_handle = provisional::end(&self.claims);
        if self.spare_handle.is_none() {
            self.confirm_claim(keeper);
        }
        Ok(())
    }

    #[inline(never)]
    fn claim_result(&self) -> Result<(), Fault> {
        let claim = self.current_claim().filter(|_| self.env.is_stateful());
        let why = claim.and_then(|id| self.claims.failure_of(id));
        why.map_or(Ok(()), |why| Err(why.fault.clone().unwrap_or_else(|| Fault::new(why))))
    }

    fn confirm_claim(&mut self, keeper: Keeper) {
        let is_sampled = (self.shares.draw() as u32).is_multiple_of(SAMPLING);
        let receipt = self.receipt(keeper, if is_sampled { SAMPLING } else { 0 });
        self.last_claim = Some((self.reserved, self.remaining));
        self.reserved = self.claims.confirm(self.reserved, receipt);
    }

    /// Splits a share for a claim off that of the current tuple.
    fn receipt(&mut self, keeper: Keeper, weight: u32) -> Receipt {
        let (roots, share, input) = (self.cursor.roots.clone(), self.shares.draw(), self.input);
        self.cursor.share ^= share;
        self.exempt[input] += 1;
        let began = if weight > 0 { self.env.now() } else { 0 };
        Receipt { roots, share, keeper, input, is_counted: true, weight, began, copy: None }
    }

    /// The claim on the current tuple, if there is one.
    pub(crate) fn current_claim(&self) -> Option<ClaimId> {
        self.last_claim.filter(|&(_, made_at)| made_at == self.remaining).map(|(id, _)| id)
    }

    /// Keeps the trees of the current tuple from ever completing.
    pub(crate) fn withhold(&mut self) {
        self.ack_until(self.remaining + 1);
        self.cursor.share ^= self.shares.draw();
        self.exempt[self.input] += usize::from(self.current_claim().is_none());
    }

    /// Loses the current tuple without a word, as a simulated fault.
    pub(crate) fn misplace(&mut self) {
        self.withhold();
        if self.cursor.roots.is_none() {
            let why = Failure::from_fault(Fault::new("a simulated drop"), self.env.name());
            self.env.record.counters.lock().lose(1, &why);
        }
    }

    /// Fails the current tuple. Hooks are shown `info`, unless a claim has the tuple.
    #[cold]
    pub(crate) fn fail(&mut self, fault: Fault, info: Option<&BoltInfo<'_>>) {
        drop(self.end_call());
        self.withhold();
        let (why, claim) = (Failure::from_fault(fault, self.env.name()), self.current_claim());
        if !claim.is_some_and(|id| self.claims.blame(id, &why)) {
            let roots = self.cursor.roots.clone();
            self.record_failure(&roots, self.input, &why, info.filter(|_| claim.is_none()));
        }
    }

    /// In a stateful topology: the current call has been undone, so its tuple is to be tried again.
    /// Only a request has a tree there, which fails instead.
    #[cold]
    pub(crate) fn retry(&mut self, fault: Fault, tuple: Box<dyn AnyTuple>, source: &Source) {
        self.withhold();
        self.current_claim().into_iter().for_each(|id| self.claims.disown(id));
        let why = Failure::from_fault(fault, self.env.name());
        let info = BoltInfo { task: self.env.id, source, tuple: &*tuple, latency: Duration::ZERO };
        let roots = self.cursor.roots.clone();
        self.record_failure(&roots, self.input, &why, Some(&info));
        if roots.is_none() {
            let tries = self.tries.unwrap_or_default();
            let retry = Retry { tuple, input: self.input, sender: source.task, tries };
            self.retries.add(retry, &why, self.tries.is_some(), &self.env);
        }
    }

    /// The same for a tuple that has failed after its call, which can no longer be undone.
    fn retry_late(&mut self, Copy { tuple, source, tries }: Copy, input: usize, why: &Failure) {
        if why.reason == Reason::Killed {
            self.env.record.counters.lock().lose(1, why);
        } else if self.has_state {
            self.env.give_up_on(tuple, tries.counted + 1, why.to_string());
        } else {
            let retry = Retry { tuple, input, sender: source.task, tries };
            self.retries.add(retry, why, false, &self.env);
        }
    }

    fn record_failure(
        &mut self,
        roots: &Roots,
        input: usize,
        why: &Failure,
        info: Option<&BoltInfo<'_>>,
    ) {
        self.batch.fail(roots, why);
        self.env.count_failure(input, why);
        if roots.is_none() && !self.env.is_stateful() {
            self.env.record.counters.lock().lose(1, why);
        }
        if let Some(info) = info {
            self.env.call_hooks(|hook| hook.bolt_fail(info, why));
        }
    }

    /// Moves the verdicts on claims into the acks and the metrics.
    pub(crate) fn collect_verdicts(&mut self) {
        if !self.claims.has_events() {
            return;
        }
        let mut events = std::mem::take(&mut self.events);
        self.claims.collect(&mut events);
        let mut counters = self.env.record.counters.lock();
        for event in &events {
            if let Event::Settled((receipt, Verdict { result: Ok(()), latency, .. })) = event {
                counters.inputs[receipt.input].acked += u64::from(receipt.is_counted);
                counters.ack_latency.record(*latency, receipt.weight.into());
            }
        }
        drop(counters);
        for event in events.drain(..) {
            match event {
                Event::Joined(root, share) => self.batch.ack_one(root, share),
                Event::Released(count, result) => self.release(count, &result),
                Event::Settled((receipt, verdict)) => self.post_verdict(receipt, verdict),
            }
        }
        self.events = events;
    }

    fn post_verdict(&mut self, receipt: Receipt, verdict: Verdict) {
        if self.env.is_stateful() && receipt.copy.is_none() {
            // Its call failed, and has answered for the tuple.
            return;
        }
        let info = receipt.copy.as_deref().map(|Copy { tuple, source, .. }| {
            let latency = Duration::from_nanos(verdict.latency);
            BoltInfo { task: self.env.id, source, tuple: &**tuple, latency }
        });
        if let Err(why) = &verdict.result {
            self.record_failure(&receipt.roots, receipt.input, why, info.as_ref());
            let copy = receipt.copy.filter(|_| self.env.is_stateful() && receipt.roots.is_none());
            return copy.into_iter().for_each(|copy| self.retry_late(*copy, receipt.input, why));
        }
        if verdict.was_held {
            self.batch.update(&receipt.roots, &TreeUpdate::Release);
        }
        self.batch.ack(&receipt.roots, receipt.share ^ verdict.anchored);
        if let Some(info) = &info {
            self.env.call_hooks(|hook| hook.bolt_ack(info));
        }
    }
}
