//! Joins and deduplication as steps.

use std::any::TypeId;

use storm_core::{StateKey, Tuple};
use storm_grouping::All;

use super::keyed::Keyed;
use super::stream::Stream;
use crate::dedup::{DedupByArrival, DedupByTime};
use crate::join::{
    Enriched, IntervalJoin, Join, Joined, Presence, Shape, Side, TableJoin, UnboundedJoin,
    WindowJoin,
};
use crate::window::kinds::Time;
use crate::window::{WindowSpec, Windowed, Windowing, WindowsOf};

/// A [`Join`] of `L` and `R` tuples by the key `K`.
#[diagnostic::on_unimplemented(
    message = "this is not a join of `{L}` and `{R}` by key",
    note = "write one such as `Join::inner().interval(..)`; for a table, call `join_table`"
)]
pub trait KeyedJoin<K, L, R> {
    /// Its results, with its late tuples if it can have any.
    type Stream;

    /// Adds it to the flow.
    fn between(self, name: &str, left: Keyed<K, L>, right: Keyed<K, R>) -> Self::Stream;
}

/// A [`Dedup`](crate::Dedup) of `T` tuples by the key `K`.
pub trait KeyedDedup<K, T> {
    /// The tuples that it keeps, with the late ones if it can have any.
    type Stream;

    /// Adds it to the flow.
    fn after(self, name: &str, keyed: Keyed<K, T>) -> Self::Stream;
}

impl<K: StateKey, T: Tuple> Keyed<K, T> {
    /// Joins it, as the left side, to a stream with the same type of key. That may be its own clone.
    #[track_caller]
    pub fn join<R: Tuple, J: KeyedJoin<K, T, R>>(
        self,
        name: &str,
        right: Keyed<K, R>,
        join: J,
    ) -> J::Stream {
        let right = Keyed { stream: apart_from::<T, R>(right.stream), key: right.key };
        join.between(name, self, right)
    }

    /// Gives the tuples of both streams for each key and window, in order of time.
    #[track_caller]
    #[allow(clippy::type_complexity)]
    pub fn co_group<R: Tuple, M, D: Time>(
        self,
        name: &str,
        right: Keyed<K, R>,
        window: WindowSpec<M, D>,
    ) -> Stream<Windowed<K, (Vec<T>, Vec<R>)>, Stream<Side<T, R>>>
    where
        WindowSpec<M, D>: WindowsOf<T> + WindowsOf<R>,
    {
        self.join(name, right, Join::co_group::<K, T, R, M, D>(window))
    }

    /// Keeps one tuple for each key, as a [`Dedup`](crate::Dedup) says.
    pub fn dedup<D: KeyedDedup<K, T>>(self, name: &str, dedup: D) -> D::Stream {
        dedup.after(name, self)
    }
}

impl<T: Tuple, Late> Stream<T, Late> {
    /// Joins it to [a table](Join::table) of the latest `rows`, which every task has whole.
    #[track_caller]
    pub fn join_table<K: StateKey, R: Tuple, B: Presence, F, LateRows>(
        self,
        name: &str,
        rows: Stream<R, LateRows>,
        join: TableJoin<K, T, R, B, F>,
    ) -> Stream<Enriched<T, B::Of<R>>>
    where
        F: Fn(&T) -> K + Clone + Send + 'static,
    {
        let node = self.sink(name, join);
        node.input_by(apart_from::<T, R>(rows.and_late(())), All::default()).output()
    }
}

impl<L: 'static, R: 'static, Late> Stream<Side<L, R>, Late> {
    /// Divides it into its left values and its right ones.
    #[track_caller]
    pub fn sides(self) -> (Stream<L>, Stream<R>) {
        let (lefts, rights) = self.split(|side| matches!(side, Side::Left(_)));
        let lefts =
            lefts.filter_map(|side| if let Side::Left(it) = side { Some(it) } else { None });
        let rights =
            rights.filter_map(|side| if let Side::Right(it) = side { Some(it) } else { None });
        (lefts.named("left"), rights.named("right"))
    }
}

/// A bolt can subscribe to a stream only once, and two sides of one type may be one stream.
#[track_caller]
fn apart_from<L: 'static, R: 'static>(right: Stream<R>) -> Stream<R> {
    if TypeId::of::<L>() == TypeId::of::<R>() { right.map(|it| it).named("right") } else { right }
}

impl<K: StateKey, L: Tuple, R: Tuple, A: Presence, B: Presence> KeyedJoin<K, L, R>
    for IntervalJoin<K, L, R, A, B>
{
    type Stream = Stream<Joined<K, A::Of<L>, B::Of<R>>, Stream<Side<L, R>>>;

    fn between(self, name: &str, left: Keyed<K, L>, right: Keyed<K, R>) -> Self::Stream {
        let node = left.sink(name, self);
        node.keyed_input(right).output().and_late(node.stream(|streams| &streams.late).guarded())
    }
}

impl<K: StateKey, L: Tuple, R: Tuple, W: Windowing, S: Shape> KeyedJoin<K, L, R>
    for WindowJoin<K, L, R, W, S>
{
    type Stream = Stream<S::Result<K, L, R>, Stream<Side<L, R>>>;

    fn between(self, name: &str, left: Keyed<K, L>, right: Keyed<K, R>) -> Self::Stream {
        let node = left.sink(name, self);
        node.keyed_input(right).output().and_late(node.stream(|streams| &streams.late).guarded())
    }
}

impl<K: StateKey, L: Tuple, R: Tuple> KeyedJoin<K, L, R> for UnboundedJoin<K, L, R> {
    type Stream = Stream<Joined<K, L, R>>;

    fn between(self, name: &str, left: Keyed<K, L>, right: Keyed<K, R>) -> Self::Stream {
        left.sink(name, self).keyed_input(right).output()
    }
}

impl<K: StateKey, T: Tuple> KeyedDedup<K, T> for DedupByTime<K, T> {
    type Stream = Stream<T, Stream<T>>;

    fn after(self, name: &str, keyed: Keyed<K, T>) -> Self::Stream {
        let node = keyed.sink(name, self);
        node.output().and_late(node.stream(|streams| &streams.late).guarded())
    }
}

impl<K: StateKey, T: Tuple> KeyedDedup<K, T> for DedupByArrival<K, T> {
    type Stream = Stream<T>;

    fn after(self, name: &str, keyed: Keyed<K, T>) -> Stream<T> {
        keyed.via(name, self)
    }
}
