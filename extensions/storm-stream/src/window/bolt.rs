use std::marker::PhantomData;
use std::time::Duration;

use storm_core::{Context, End, Fault, MapState, Out, State, StateKey, Timestamp, Tuple};
use storm_macros::bolt;

use super::call::{Call, Measure, or_panic};
use super::kinds::{Planned, Windowing};
use super::panes::{Head, Pane, Panes, Slot};
use super::plan::{Cut, Unit};
use super::windowed::{Firing, Windowed};
use crate::aggregate::Aggregate;

/// Aggregates `T` tuples by `A` in the windows `W`, for each key `K` of its edge.
///
/// Its default stream has a [`Windowed`] for each result, and `late` has the tuples that no window took.
pub struct WindowBolt<K, T, A, W> {
    window: W,
    aggregate: A,
    clock: Timestamp,
    types: PhantomData<fn(K, T)>,
}

impl<K, T, A, W> WindowBolt<K, T, A, W> {
    pub(crate) fn new(window: W, aggregate: A) -> Self {
        Self { window, aggregate, clock: Timestamp::MIN, types: PhantomData }
    }
}

impl<K, T, A: Clone, W: Clone> Clone for WindowBolt<K, T, A, W> {
    fn clone(&self) -> Self {
        Self::new(self.window.clone(), self.aggregate.clone())
    }
}

pub type Kept<T, A, W> = <<W as Planned>::Measure as Measure>::Kept<T, <A as Aggregate<T>>::Acc>;

#[bolt]
impl<K: StateKey, T: Tuple, A: Aggregate<T>, W: Windowing> WindowBolt<K, T, A, W> {
    fn needs_watermarks(&self) -> bool {
        self.window.plan().unit == Unit::EventTime
    }

    /// A session closes a millisecond after the time of its result.
    fn watermark_lag(&self) -> Duration {
        let plan = self.window.plan();
        Duration::from_millis(
            plan.lateness.unsigned_abs() + u64::from(matches!(plan.cut, Cut::Gap(_))),
        )
    }

    fn state_settings(&self) -> String {
        self.window.plan().describe()
    }

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        ctx.refuse_requests();
        self.window.plan().check()
    }

    #[inline(always)]
    fn execute(
        &mut self,
        tuple: T,
        newest: &mut State<K, Head<Kept<T, A, W>>>,
        older: &mut MapState<K, Slot, Pane<Kept<T, A, W>>>,
        out: &mut Out<Windowed<K, W::Value<A::Output>>>,
        late: &mut Out<T>,
        ctx: &Context,
    ) {
        self.add(tuple, newest, older, &mut Self::emitter(out), late, ctx);
    }

    fn timer(
        &mut self,
        at: Timestamp,
        newest: &mut State<K, Head<Kept<T, A, W>>>,
        older: &mut MapState<K, Slot, Pane<Kept<T, A, W>>>,
        out: &mut Out<Windowed<K, W::Value<A::Output>>>,
        ctx: &Context,
    ) {
        self.wake(at, newest, older, &mut Self::emitter(out), ctx);
    }

    fn finish(
        &mut self,
        end: End,
        newest: &mut State<K, Head<Kept<T, A, W>>>,
        older: &mut MapState<K, Slot, Pane<Kept<T, A, W>>>,
        out: &mut Out<Windowed<K, W::Value<A::Output>>>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.end(end, newest, older, &mut Self::emitter(out), ctx)
    }
}

/// The calls themselves, which a window join makes too.
impl<K: StateKey, T: Tuple, A: Aggregate<T>, W: Windowing> WindowBolt<K, T, A, W> {
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        tuple: T,
        newest: &mut State<K, Head<Kept<T, A, W>>>,
        older: &mut MapState<K, Slot, Pane<Kept<T, A, W>>>,
        emit: &mut dyn FnMut(Windowed<K, Firing<A::Output>>),
        late: &mut Out<T>,
        ctx: &Context,
    ) {
        let panes = Panes { newest, older, grows: A::GROWS };
        if let Some(tuple) = W::Measure::add(self.call(panes, emit, ctx), tuple) {
            late.emit(tuple);
        }
    }

    pub(crate) fn wake(
        &mut self,
        at: Timestamp,
        newest: &mut State<K, Head<Kept<T, A, W>>>,
        older: &mut MapState<K, Slot, Pane<Kept<T, A, W>>>,
        emit: &mut dyn FnMut(Windowed<K, Firing<A::Output>>),
        ctx: &Context,
    ) {
        or_panic(W::Measure::wake(
            self.call(Panes { newest, older, grows: A::GROWS }, emit, ctx),
            at,
        ));
    }

    pub(crate) fn end(
        &mut self,
        end: End,
        newest: &mut State<K, Head<Kept<T, A, W>>>,
        older: &mut MapState<K, Slot, Pane<Kept<T, A, W>>>,
        emit: &mut dyn FnMut(Windowed<K, Firing<A::Output>>),
        ctx: &Context,
    ) -> Result<(), Fault> {
        let mut result = Ok(());
        if end == End::InputEnded {
            newest.for_each_key_with(older, |newest, older| {
                if result.is_ok() {
                    let panes = Panes { newest, older, grows: A::GROWS };
                    result = W::Measure::drain(self.call(panes, emit, ctx));
                }
            });
        }
        result
    }

    #[inline(always)]
    fn call<'a>(
        &'a mut self,
        panes: Panes<'a, K, Kept<T, A, W>>,
        out: &'a mut dyn FnMut(Windowed<K, Firing<A::Output>>),
        ctx: &'a Context,
    ) -> Call<'a, K, T, A, Kept<T, A, W>> {
        let Self { window, aggregate, clock, .. } = self;
        Call { panes, plan: window.plan(), aggregate, ctx, clock, out }
    }

    #[inline(always)]
    fn emitter(
        out: &mut Out<Windowed<K, W::Value<A::Output>>>,
    ) -> impl FnMut(Windowed<K, Firing<A::Output>>) {
        |Windowed { key, start, end, value }| {
            out.emit(Windowed { key, start, end, value: W::value(value) })
        }
    }
}
