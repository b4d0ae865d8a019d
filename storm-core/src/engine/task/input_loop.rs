//! The loop over a batch's tuples, compiled for one bolt and one tuple type.

use std::any::Any;
use std::ops::ControlFlow;
use std::time::Duration;
use std::vec::IntoIter;

use super::outlet::Outlet;
use crate::engine::exchange::column::Received;
use crate::engine::exchange::encode::{Decoder, decode};
use crate::engine::lineage::input_acks::{Call, InputAcks};
use crate::engine::state::prefetch::Pass;
use crate::hook::BoltInfo;
use crate::{AnyTuple, Bolt, Context, Execute, Fault, Input, Outputs, Source, Tuple, catch_panic};

/// This makes sums on 10 million number keys 30% faster, and on a million 17%. Text keys gain nothing.
const PREFETCHED: usize = 64;

/// After this many calls in a row that emit one tuple each, as many more are expected to.
const SHORTEST_STREAK: usize = 8;

/// Executes tuples until so many of their batch remain, or the task is interrupted.
///
/// After a panic, the caller must bring `InputAcks::remaining` up to date.
pub type Run<B> = dyn Fn(
        &mut B,
        &mut Outlet<<B as Bolt>::Outputs>,
        &mut InputAcks,
        &mut dyn Received,
        (&Source, &Context),
        usize,
    ) -> Result<(), Fault>
    + Send;

/// What a bolt task does with the tuples of one edge.
pub struct InputLoop<B: Bolt> {
    pub decode: Decoder,
    pub run: Box<Run<B>>,
    /// Makes a tuple that is to be tried again look as it did in its batch.
    pub requeue: fn(Box<dyn AnyTuple>) -> Box<dyn Received>,
    /// For a task with hooks.
    pub run_observed: Observe<B>,
}

type Observe<B> = fn(
    (&Run<B>, &mut B),
    &mut Outlet<<B as Bolt>::Outputs>,
    &mut InputAcks,
    &mut dyn Received,
    (&Source, &Context),
    usize,
) -> Result<(), Fault>;

impl<B: Bolt> InputLoop<B> {
    /// `enter` gives the bolt's states the key of each tuple, before its call.
    pub fn erased<T: Tuple, Which>(
        enter: impl Fn(&T, &mut B::Outputs) + Send + 'static,
    ) -> Box<dyn Any + Send>
    where
        B: Execute<T, Which>,
    {
        Box::new(Self {
            decode: decode::<T>,
            run: Box::new(move |bolt, outlet, acks, tuples, scene, stop_at| {
                loop {
                    let ahead = &typed::<T>(tuples).as_slice()[..acks.remaining - stop_at];
                    let until = acks.remaining - prefetch(ahead, &mut outlet.outputs, &enter);
                    run::<B, T, Which>(bolt, outlet, acks, tuples, scene, until, &enter)?;
                    if until == stop_at || scene.1.0.host.signal.is_interrupted() {
                        return Ok(());
                    }
                }
            }),
            requeue: |tuple| {
                let tuple = (tuple as Box<dyn Any>).downcast::<T>().expect("edges are typed");
                Box::new(vec![*tuple].into_iter())
            },
            run_observed: run_observed::<B, T>,
        })
    }
}

#[inline(always)]
fn typed<T: Tuple>(tuples: &mut dyn Received) -> &mut IntoIter<T> {
    (tuples as &mut dyn Any).downcast_mut().expect("edges are typed")
}

/// Fetches the state of the next few tuples together, if it is large. Returns how many to execute.
#[inline(always)]
fn prefetch<T, O: Outputs>(tuples: &[T], outputs: &mut O, enter: &impl Fn(&T, &mut O)) -> usize {
    let mut last = None;
    outputs.each_state(|_, state| last = last.max(state.plan_prefetch()));
    let tuples = &tuples[..last.map_or(tuples.len(), |_| tuples.len().min(PREFETCHED))];
    if last >= Some(Pass::Entries) {
        fetch(tuples, outputs, enter, Pass::Entries);
    }
    if last >= Some(Pass::Contents) {
        fetch(tuples, outputs, enter, Pass::Contents);
    }
    tuples.len()
}

#[inline(always)]
fn fetch<T, O: Outputs>(tuples: &[T], outputs: &mut O, enter: &impl Fn(&T, &mut O), pass: Pass) {
    for tuple in tuples {
        enter(tuple, outputs);
        outputs.each_state(
            #[inline(always)]
            |_, state| state.prefetch(pass),
        );
    }
}

/// This is the only caller of `execute`, which is then inlined however large it is. The arguments are
/// separate, so that the compiler knows that they do not overlap.
#[inline(never)]
fn run<B: Execute<T, Which>, T: Tuple, Which>(
    bolt: &mut B,
    outlet: &mut Outlet<B::Outputs>,
    acks: &mut InputAcks,
    tuples: &mut dyn Received,
    (source, ctx): (&Source, &Context),
    stop_at: usize,
    enter: &impl Fn(&T, &mut B::Outputs),
) -> Result<(), Fault> {
    let (tuples, signal) = (typed::<T>(tuples), &*ctx.0.host.signal);
    let (is_sink, mut remaining) = (outlet.outputs.stream_count() == 0, acks.remaining);
    let mut streak = 0;
    loop {
        let (before, is_mirrored) = (remaining, streak >= SHORTEST_STREAK);
        let until = if is_sink {
            stop_at
        } else if is_mirrored {
            remaining - outlet.begin_mirror(&mut acks.cursor, streak.min(remaining - stop_at))
        } else {
            stop_at.max(acks.cursor.ends_at)
        };
        let mut has_claimed = false;
        // `try_for_each` moves each tuple whole, where `next` would take it apart.
        let stopped = tuples.try_for_each(|tuple| {
            remaining -= 1;
            outlet.begin_call();
            enter(&tuple, &mut outlet.outputs);
            let must_end = &mut false;
            let input = Input { tuple, source, call: Call { acks, remaining, must_end } };
            let mut result = bolt.execute(input, &mut outlet.outputs, source, ctx);
            if *must_end {
                (result, has_claimed) = (result.and(acks.end_call()), true);
            }
            let carries_on = result.is_ok()
                && remaining > until
                && !signal.is_interrupted()
                && (!is_mirrored || (!*must_end && outlet.has_emitted_once(true)));
            if carries_on { ControlFlow::Continue(()) } else { ControlFlow::Break(result) }
        });
        acks.remaining = remaining;
        outlet.end_mirror(acks);
        stopped.break_value().expect("the labels count the tuples")?;
        let is_in_step =
            !has_claimed && acks.cursor.has_more_in_series() && outlet.has_emitted_once(false);
        streak = if is_in_step { streak + before - remaining } else { 0 };
        outlet.pass_on_share(acks);
        if remaining == stop_at || signal.is_interrupted() {
            return Ok(());
        }
    }
}

/// Like [`run`], but it deals with failures itself.
fn run_observed<B: Bolt, T: Tuple>(
    (run, bolt): (&Run<B>, &mut B),
    outlet: &mut Outlet<B::Outputs>,
    acks: &mut InputAcks,
    tuples: &mut dyn Received,
    (source, ctx): (&Source, &Context),
    stop_at: usize,
) -> Result<(), Fault> {
    let env = &*ctx.0;
    loop {
        let Some(tuple) = &env.must("a task hook", || Ok(typed::<T>(tuples).as_slice()[0].clone()))
        else {
            tuples.skip_one();
            acks.remaining -= 1;
            return Err(Fault::new("the tuple could not be copied for a hook"));
        };
        let (began, next) = (env.host.clock.stopwatch(), acks.remaining - 1);
        let result = catch_panic(|| run(bolt, outlet, acks, tuples, (source, ctx), next));
        let latency = Duration::from_nanos(env.host.clock.stopwatch().saturating_sub(began));
        acks.remaining = next;
        let info = &BoltInfo { task: env.id, source, tuple, latency };
        let is_acked = result.is_ok() && acks.current_claim().is_none();
        if let Err(fault) = result {
            acks.fail(fault, Some(info));
            outlet.pass_on_share(acks);
        }
        acks.show_call(info, is_acked);
        if acks.remaining == stop_at || env.host.signal.is_interrupted() {
            return Ok(());
        }
    }
}
