//! Deduplication by key.

use std::marker::PhantomData;
use std::time::Duration;

use storm_core::meter::Counter;
use storm_core::{Context, MapState, Out, State, StateKey, Timed, Timestamp, Tuple};
use storm_macros::bolt;

use crate::aggregate::order;
use crate::join::time_of;

const DUPLICATES: &str = "duplicates";

/// Builds a bolt that keeps one tuple for each key of its edge. Its counter `duplicates` has the rest.
#[derive(Debug)]
pub enum Dedup {}

impl Dedup {
    /// Goes through a key's tuples in order of event time, and drops each that is at most `span` after
    /// one that it kept. The order of arrival changes nothing, so a tuple waits for the watermark.
    pub fn within<K, T: Timed>(span: Duration) -> DedupByTime<K, T> {
        DedupByTime { span, duplicates: Counter::default(), types: PhantomData }
    }

    /// Passes on the first tuple to arrive, and drops the key's others for so long by the clock.
    pub fn within_clock<K, T>(span: Duration) -> DedupByArrival<K, T> {
        DedupByArrival { span: Some(span), ..Self::forever() }
    }

    /// Passes on the first tuple to arrive, and drops the key's others. **Every key is kept for ever.**
    pub fn forever<K, T>() -> DedupByArrival<K, T> {
        DedupByArrival { span: None, duplicates: Counter::default(), types: PhantomData }
    }
}

/// The bolt that [`Dedup::within`] makes.
///
/// Its stream `late` has the tuples at or behind the watermark, unless it knows them for duplicates.
#[derive(Clone)]
pub struct DedupByTime<K, T> {
    span: Duration,
    duplicates: Counter,
    types: PhantomData<fn(K, T)>,
}

#[bolt]
impl<K: StateKey, T: Tuple> DedupByTime<K, T> {
    fn needs_watermarks(&self) -> bool {
        true
    }

    fn state_settings(&self) -> String {
        format!("duplicates within {} ms", self.span.as_millis())
    }

    fn prepare(&mut self, ctx: &Context) {
        ctx.refuse_requests();
        self.duplicates = ctx.counter(DUPLICATES);
    }

    /// A key has one timer, for the earliest tuple that waits.
    fn execute(
        &mut self,
        tuple: T,
        kept: &mut State<K, Timestamp>,
        waiting: &mut MapState<K, Timestamp, T>,
        out: &mut Out<T>,
        late: &mut Out<T>,
        ctx: &Context,
    ) {
        // It is named here since a bolt's first stream is its default.
        _ = out;
        let time = time_of(&tuple);
        if self.repeats(kept, time) {
            return self.duplicates.add(1);
        } else if time <= ctx.watermark() {
            return late.emit(tuple);
        }
        match waiting.range(..=time).next_back() {
            Some((&earlier, rival)) if earlier == time => {
                self.duplicates.add(1);
                if order::compare(rival, &tuple).is_le() {
                    return;
                }
            }
            Some(_) => {}
            None => {
                waiting.cancel_timers();
                waiting.wake_at(time);
            }
        }
        waiting.insert(time, tuple);
    }

    fn timer(
        &mut self,
        kept: &mut State<K, Timestamp>,
        waiting: &mut MapState<K, Timestamp, T>,
        out: &mut Out<T>,
        ctx: &Context,
    ) {
        while let Some((&time, _)) = waiting.iter().next() {
            if time > ctx.watermark() {
                return waiting.wake_at(time);
            }
            let tuple = waiting.remove(&time).expect("it waits");
            if self.repeats(kept, time) {
                self.duplicates.add(1);
            } else {
                out.emit(tuple);
                kept.set(time);
                kept.expire_at(time + self.span);
            }
        }
    }

    fn repeats(&self, kept: &State<K, Timestamp>, time: Timestamp) -> bool {
        kept.get().is_some_and(|&kept| (kept..=kept + self.span).contains(&time))
    }
}

/// The bolt that [`Dedup::within_clock`] and [`Dedup::forever`] make.
#[derive(Clone)]
pub struct DedupByArrival<K, T> {
    span: Option<Duration>,
    duplicates: Counter,
    types: PhantomData<fn(K, T)>,
}

#[bolt]
impl<K: StateKey, T: Tuple> DedupByArrival<K, T> {
    fn state_settings(&self) -> String {
        match self.span {
            Some(span) => format!("duplicates within {} ms by the clock", span.as_millis()),
            None => "duplicates for ever".into(),
        }
    }

    fn prepare(&mut self, ctx: &Context) {
        self.duplicates = ctx.counter(DUPLICATES);
    }

    fn execute(&mut self, tuple: T, seen: &mut State<K, ()>, out: &mut Out<T>) {
        if seen.get().is_some() {
            return self.duplicates.add(1);
        }
        seen.set(());
        if let Some(span) = self.span {
            seen.expire_after(span);
        }
        out.emit(tuple);
    }
}
