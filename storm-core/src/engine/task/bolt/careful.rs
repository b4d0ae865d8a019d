//! What a failed call of `execute` comes to in a stateful topology: it is undone, tried again in place,
//! and in the end a dead letter.

use std::time::Duration;

use super::{BLOCKED_RECHECK, BoltDriver};
use crate::engine::exchange::batch::Batch;
use crate::engine::exchange::column::Received;
use crate::engine::lineage::input_acks::InputAcks;
use crate::engine::lineage::retries::Retry;
use crate::engine::task::input_loop::Run;
use crate::engine::task::interface::{BoltTask, Calls, Sender};
use crate::engine::task::letters::AnyLetter;
use crate::engine::task::outlet::Outlet;
use crate::hook::BoltInfo;
use crate::time::Nanos;
use crate::{Bolt, Context, Failure, Fault, Outputs, Reason, Source, catch_panic};

/// How many tuples are copied at a time.
const COPIED: usize = 256;

/// Calls whose effects are kept back, so that the last of them can be undone.
pub struct Held {
    /// How many events the task's claims had before them.
    events: usize,
}

impl Held {
    pub fn begin(outlet: &mut Outlet<impl Outputs>, acks: &InputAcks) -> Self {
        outlet.hold();
        Self { events: if acks.has_tracked { acks.claims.event_count() } else { usize::MAX } }
    }

    /// The emits that are dropped may be those of earlier tuples, whose acks must then go with them.
    pub fn end(self, outlet: &mut Outlet<impl Outputs>, acks: &InputAcks, undoes: bool) {
        if undoes && outlet.has_call_emitted() {
            acks.claims.take_back_acks(self.events);
        }
        outlet.release(undoes);
    }
}

/// Executes tuples until so many of their batch remain, one fails, or the task is interrupted.
pub fn run<B: Bolt>(
    (run, bolt): (&Run<B>, &mut B),
    outlet: &mut Outlet<B::Outputs>,
    acks: &mut InputAcks,
    tuples: &mut dyn Received,
    (source, ctx): (&Source, &Context),
    stop_at: usize,
) {
    let (env, has_hooks) = (&*ctx.0, ctx.0.hooks.any());
    let is_one_by_one = has_hooks || acks.has_tracked || !outlet.marks_each_call();
    let most = if is_one_by_one { 1 } else { COPIED };
    loop {
        let (before, left) = (acks.remaining, tuples.count());
        let count = most.min(before - stop_at);
        let Some(copies) = env.must("clone", || Ok(tuples.copy(count))) else {
            // The run is ending.
            tuples.skip_one();
            return acks.remaining -= 1;
        };
        let began = if has_hooks { env.host.clock.stopwatch() } else { 0 };
        let held = Held::begin(outlet, acks);
        let result = catch_panic(|| run(bolt, outlet, acks, tuples, (source, ctx), before - count));
        let calls = left - tuples.count();
        acks.remaining = before - calls;
        outlet.end_mirror(acks);
        held.end(outlet, acks, result.is_err());
        let (tuple, has_failed) = (copies.at(calls - 1), result.is_err());
        let is_acked = !has_failed && acks.current_claim().is_none();
        if let Err(fault) = result {
            acks.retry(fault, tuple.to_boxed(), source);
            outlet.pass_on_share(acks);
        }
        if has_hooks {
            let latency = Duration::from_nanos(env.host.clock.stopwatch().saturating_sub(began));
            acks.show_call(&BoltInfo { task: env.id, source, tuple, latency }, is_acked);
        }
        if has_failed || acks.remaining == stop_at || env.host.signal.is_interrupted() {
            return;
        }
    }
}

impl<B: Bolt> BoltDriver<B> {
    /// Whether a panic in `execute` must be undone, because no rollback could make up for it.
    pub(super) fn must_be_careful(&self, bolt: &B) -> bool {
        let layout = &self.ctx.0.layout;
        let mut components = layout.graph.components.iter();
        bolt.can_fail()
            || layout.checkpoints.as_ref().is_none_or(|policy| policy.store.is_none())
            || components.any(|spec| spec.options.at_least_once == Some(true))
            || self.ctx.0.host.checkpoints.has_rolled_back()
    }

    /// A call has failed that nothing was kept to undo.
    pub(super) fn break_down(&mut self, fault: &Fault) {
        let Some(stateful) = &mut self.stateful else { return };
        stateful.is_broken = true;
        if stateful.is_careful {
            self.ctx.0.host.errors.abort("the handling of its tuples", fault.clone());
        } else {
            self.ctx.0.host.checkpoints.roll_back();
        }
    }

    /// Tries one tuple again if that is due. Returns when the next is, and whether it did.
    pub(super) fn retry(&mut self) -> (Nanos, bool) {
        self.acks.collect_verdicts();
        let Some(due) = self.acks.retries.next_due() else { return (Nanos::MAX, false) };
        let now = self.ctx.0.now();
        if self.is_blocked() {
            return (now + BLOCKED_RECHECK, false);
        }
        let Some(Retry { tuple, input, sender, tries }) = self.acks.retries.take_due(now) else {
            return (due, false);
        };
        let edges = self.ctx.graph().edges.iter().enumerate();
        let edge = edges.filter(|(_, edge)| edge.to == self.ctx.0.component).nth(input);
        let tuple = (self.inputs[input].0.requeue)(tuple);
        let batch = &mut Batch::alone(tuple, edge.expect("it came on one").0, sender);
        self.acks.tries = Some(tries);
        self.execute(batch, 1);
        self.acks.tries = None;
        self.time.unstage();
        (0, true)
    }

    /// Emits the dead letters, and adds to `calls` all else that input and markers must wait for.
    pub(super) fn with_setbacks(&mut self, calls: Calls) -> Calls {
        let letters = std::mem::take(&mut *self.ctx.0.letters.lock());
        letters.into_iter().for_each(|letter| self.emit_letter(letter));
        let Some(stateful) = &self.stateful else { return calls };
        let is_held_up = stateful.is_broken || stateful.is_behind_watermark;
        let setbacks = self.acks.retries.len() + usize::from(is_held_up);
        let room = if setbacks > 0 || stateful.is_behind_clock { 0 } else { calls.room };
        Calls { room, in_flight: calls.in_flight + setbacks, ..calls }
    }

    fn emit_letter(&mut self, letter: AnyLetter) {
        let (errors, name) = (&self.ctx.0.host.errors, self.ctx.component());
        let (tries, cause) = (letter.tries, letter.cause.clone());
        let times = if tries == 1 { "1 try".to_owned() } else { format!("{tries} tries") };
        let Some(AnyLetter { tuple, .. }) = self.outlet.emit_letter(letter) else {
            return errors.warn(format!("a tuple is a dead letter after {times}: {cause}"));
        };
        let fault = Fault::permanent(format_args!(
            "it gave up on {:.200} after {times}: {cause}. Wire `{name}.dead_letters` to a bolt to \
             carry on past such tuples, or discard them with `{name}.dead_letters => _;`. On a \
             chain, take them with `with_dead_letters()`",
            format!("{tuple:?}")
        ));
        errors.abort("execute", fault);
    }

    /// The run is being cut short, so nothing is waited for.
    pub(super) fn drop_retries(&mut self) {
        let Some(stateful) = &mut self.stateful else { return };
        (stateful.is_broken, stateful.is_behind_watermark, stateful.is_cut) = (false, false, true);
        let dropped = std::mem::take(&mut self.acks.retries).len() as u64;
        let why = Failure::new(Reason::Killed, Some(self.ctx.0.name()));
        self.ctx.0.record.counters.lock().lose(dropped, &why);
    }
}
