//! Windows whose panes are aggregated before the shuffle.

use storm_core::{StateKey, Timestamp, Tuple};
use storm_macros::tuple;

use super::aggregates::aggregates;
use super::combine::Division;
use super::merged::{Merged, Part};
use super::step::Release;
use super::stream::Stream;
use super::window::Windows;
use crate::aggregate::{Aggregate, Count, Fold, Merge, Number, Sum};
use crate::join::time_of;
use crate::window::grid::{Grid, Span, is_in_range};
use crate::window::{ByEventTime, WindowSpec, Windowed, Windowing};

/// Windows that get [`Partial`]s in place of tuples. See [`Windows::combined`].
#[must_use = "follow it with an aggregate, such as `count`"]
pub struct CombinedWindows<K, T, W>(Windows<K, T, W>);

/// What one task has made of some tuples of one key, which are all in the same windows.
#[tuple]
#[derive(PartialEq, Eq)]
pub struct Partial<K, Acc> {
    /// Their key.
    pub key: K,
    /// The last time that is in all the same windows as they are.
    #[time]
    pub at: Timestamp,
    /// The aggregate's [accumulator](Aggregate::Acc).
    pub acc: Acc,
}

impl<K: Tuple, Acc: Tuple> Part<Acc> for Partial<K, Acc> {
    fn into_acc(self) -> Acc {
        self.acc
    }
}

/// With no grid, as for sessions, only tuples of the same time are sure to stay together.
#[derive(Clone)]
struct ByPane {
    grid: Option<Grid>,
    last: Span,
}

impl<K: Tuple, T: Tuple, Acc: Tuple> Division<K, T, Acc> for ByPane {
    type Cell = i64;
    type Part = Partial<K, Acc>;

    #[inline]
    fn cell_of(&mut self, tuple: &T) -> i64 {
        let time = time_of(tuple).millis();
        if !self.last.contains(time) {
            let grid = self.grid.as_ref().filter(|_| is_in_range(time));
            let Some(grid) = grid else { return time };
            self.last = grid.pane_of(time);
        }
        if is_in_range(self.last.end - 1) { self.last.end - 1 } else { time }
    }

    fn part(key: K, time: i64, acc: Acc) -> Partial<K, Acc> {
        Partial { key, at: Timestamp::from_millis(time), acc }
    }
}

impl<K, T, M, R> Windows<K, T, WindowSpec<M, ByEventTime, R>> {
    /// Aggregates each key's tuples before the shuffle too, so that few or hot keys cost little. The
    /// results are the same, but what comes late is a [`Partial`].
    pub fn combined(self) -> CombinedWindows<K, T, WindowSpec<M, ByEventTime, R>> {
        CombinedWindows(self)
    }
}

macro_rules! results {
    ($value:ty) => { Stream<Windowed<K, W::Value<$value>>, Stream<Partial<K, impl Tuple>>> };
}

impl<K: StateKey, T: Tuple, W: Windowing> CombinedWindows<K, T, W> {
    /// How many tuples each window has.
    #[track_caller]
    #[allow(clippy::type_complexity)]
    pub fn count(self, name: &str) -> Stream<Windowed<K, W::Value<u64>>, Stream<Partial<K, u64>>> {
        self.aggregate(name, Count)
    }

    /// The sum of a number from each tuple. One that does not fit its type ends the run.
    #[track_caller]
    #[allow(clippy::type_complexity)]
    pub fn sum<N: Number>(
        self,
        name: &str,
        number: impl Fn(&T) -> N + Clone + Send + 'static,
    ) -> Stream<Windowed<K, W::Value<N>>, Stream<Partial<K, N::Total>>> {
        self.aggregate(name, Sum(number))
    }

    aggregates!(results);

    /// Adds each tuple to a copy of `init`, which must stand for no tuples. [`merge`](Merge) joins two of those.
    #[track_caller]
    pub fn fold<V: Tuple, Form: 'static>(
        self,
        name: &str,
        init: V,
        add: impl Fn(&mut V, T) + Clone + Send + 'static,
        merge: impl Merge<V, Form>,
    ) -> results!(V) {
        self.aggregate(name, Fold::merging(init, add, merge))
    }

    /// Your own [`Aggregate`].
    #[track_caller]
    #[allow(clippy::type_complexity)]
    pub fn aggregate<A: Aggregate<T>>(
        self,
        name: &str,
        aggregate: A,
    ) -> Stream<Windowed<K, W::Value<A::Output>>, Stream<Partial<K, A::Acc>>> {
        let Windows { keyed, window } = self.0;
        let by_pane =
            ByPane { grid: window.plan().grid().cloned(), last: Span { start: 0, end: 0 } };
        let parts = keyed.combine(name, (aggregate.clone(), by_pane), Release::Output);
        let keyed = parts.key_by_ref(|part: &Partial<K, A::Acc>| &part.key);
        Windows { keyed, window }.aggregate(name, Merged::new(aggregate))
    }
}
