//! A window that collects both sides, and what is made of them when it closes.

use std::marker::PhantomData;
use std::time::Duration;

use storm_core::{
    Bolt, Context, End, Fault, MapState, Out, State, StateKey, Timed, Timestamp, Tuple,
};
use storm_macros::bolt;

use super::joined::Side;
use super::kind::{Presence, Row, emit};
use crate::aggregate::Collect;
use crate::window::bolt::Kept;
use crate::window::panes::{Head, Pane, Slot};
use crate::window::{Firing, WindowBolt, Windowed, Windowing};

/// What a [`WindowJoin`] makes of a window: [`Pairs`] or [`Groups`].
pub trait Shape: Clone + Send + 'static {
    /// What it emits.
    type Result<K: Tuple, L: Tuple, R: Tuple>: Tuple;

    /// Emits the results of one key's window.
    fn emit<K: Tuple, L: Tuple, R: Tuple>(
        window: Windowed<K, (Vec<L>, Vec<R>)>,
        out: &mut Out<Self::Result<K, L, R>>,
    );
}

/// A [`Joined`](super::Joined) for each pair.
#[derive(Clone, Debug)]
pub struct Pairs<A, B>(PhantomData<(A, B)>);

impl<A: Presence, B: Presence> Shape for Pairs<A, B> {
    type Result<K: Tuple, L: Tuple, R: Tuple> = Row<K, L, R, A, B>;

    fn emit<K: Tuple, L: Tuple, R: Tuple>(
        window: Windowed<K, (Vec<L>, Vec<R>)>,
        out: &mut Out<Row<K, L, R, A, B>>,
    ) {
        let (at, (lefts, rights)) = (window.event_time(), &window.value);
        for left in each_or_none(lefts) {
            for right in each_or_none(rights) {
                emit::<K, L, R, A, B>(out, &window.key, left, right, at);
            }
        }
    }
}

fn each_or_none<T>(tuples: &[T]) -> impl Iterator<Item = Option<&T>> {
    tuples.iter().map(Some).chain(tuples.is_empty().then_some(None))
}

/// One [`Windowed`], with the tuples of each side.
#[derive(Clone, Debug)]
pub enum Groups {}

impl Shape for Groups {
    type Result<K: Tuple, L: Tuple, R: Tuple> = Windowed<K, (Vec<L>, Vec<R>)>;

    fn emit<K: Tuple, L: Tuple, R: Tuple>(
        window: Windowed<K, (Vec<L>, Vec<R>)>,
        out: &mut Out<Self::Result<K, L, R>>,
    ) {
        out.emit(window);
    }
}

/// The bolt that [`Join::window`](super::Join::window) and [`Join::co_group`](super::Join::co_group) make.
///
/// Its inputs are `left` and `right`. Its stream `late` has each [`Side`] that no window took.
#[derive(Clone)]
pub struct WindowJoin<K, L, R, W, S> {
    window: WindowBolt<K, Side<L, R>, Collect, W>,
    shape: PhantomData<S>,
}

impl<K, L, R, W, S> WindowJoin<K, L, R, W, S> {
    pub(super) fn new(window: W) -> Self {
        Self { window: WindowBolt::new(window, Collect), shape: PhantomData }
    }
}

type Closed<K, L, R> = Windowed<K, Firing<Vec<Side<L, R>>>>;

type Both<L, R, W> = Kept<Side<L, R>, Collect, W>;

#[bolt]
impl<K: StateKey, L: Tuple, R: Tuple, W: Windowing, S: Shape> WindowJoin<K, L, R, W, S> {
    fn needs_watermarks(&self) -> bool {
        Bolt::needs_watermarks(&self.window)
    }

    fn watermark_lag(&self) -> Duration {
        Bolt::watermark_lag(&self.window)
    }

    fn state_settings(&self) -> String {
        Bolt::state_settings(&self.window)
    }

    fn prepare(&mut self, ctx: &Context) -> Result<(), Fault> {
        Bolt::prepare(&mut self.window, ctx)
    }

    #[input]
    fn left(
        &mut self,
        tuple: L,
        newest: &mut State<K, Head<Both<L, R, W>>>,
        older: &mut MapState<K, Slot, Pane<Both<L, R, W>>>,
        out: &mut Out<S::Result<K, L, R>>,
        late: &mut Out<Side<L, R>>,
        ctx: &Context,
    ) {
        self.window.add(Side::Left(tuple), newest, older, &mut Self::emitter(out), late, ctx);
    }

    #[input]
    fn right(
        &mut self,
        tuple: R,
        newest: &mut State<K, Head<Both<L, R, W>>>,
        older: &mut MapState<K, Slot, Pane<Both<L, R, W>>>,
        out: &mut Out<S::Result<K, L, R>>,
        late: &mut Out<Side<L, R>>,
        ctx: &Context,
    ) {
        self.window.add(Side::Right(tuple), newest, older, &mut Self::emitter(out), late, ctx);
    }

    fn timer(
        &mut self,
        at: Timestamp,
        newest: &mut State<K, Head<Both<L, R, W>>>,
        older: &mut MapState<K, Slot, Pane<Both<L, R, W>>>,
        out: &mut Out<S::Result<K, L, R>>,
        ctx: &Context,
    ) {
        self.window.wake(at, newest, older, &mut Self::emitter(out), ctx);
    }

    fn finish(
        &mut self,
        end: End,
        newest: &mut State<K, Head<Both<L, R, W>>>,
        older: &mut MapState<K, Slot, Pane<Both<L, R, W>>>,
        out: &mut Out<S::Result<K, L, R>>,
        ctx: &Context,
    ) -> Result<(), Fault> {
        self.window.end(end, newest, older, &mut Self::emitter(out), ctx)
    }
}

impl<K: StateKey, L: Tuple, R: Tuple, W, S: Shape> WindowJoin<K, L, R, W, S> {
    #[inline(always)]
    fn emitter(out: &mut Out<S::Result<K, L, R>>) -> impl FnMut(Closed<K, L, R>) {
        |Windowed { key, start, end, value }| {
            let (mut lefts, mut rights) = (Vec::new(), Vec::new());
            for tuple in value.into_inner() {
                match tuple {
                    Side::Left(left) => lefts.push(left),
                    Side::Right(right) => rights.push(right),
                }
            }
            S::emit(Windowed { key, start, end, value: (lefts, rights) }, out);
        }
    }
}
