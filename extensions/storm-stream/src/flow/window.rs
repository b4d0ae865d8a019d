//! Windows as steps.

use storm_core::{StateKey, Tuple};

use super::aggregates::aggregates;
use super::keyed::Keyed;
use super::stream::Stream;
use crate::aggregate::{Aggregate, Collect, Count, Fold, Merge, Number, Sum};
use crate::window::plan::Unit;
use crate::window::{Disjoint, Merging, WindowBolt, WindowSpec, Windowed, Windowing, WindowsOf};

/// A keyed stream that is divided into the windows `W`. An aggregate gives a [`Windowed`] for each.
#[must_use = "follow it with an aggregate, such as `count`"]
pub struct Windows<K, T, W> {
    pub(super) keyed: Keyed<K, T>,
    pub(super) window: W,
}

impl<K: StateKey, T: 'static> Keyed<K, T> {
    /// Divides each key's tuples into [windows](crate::Window).
    pub fn window<W: WindowsOf<T>>(self, window: W) -> Windows<K, T, W>
    where
        T: Tuple,
    {
        Windows { keyed: self, window }
    }
}

impl<T: 'static, Late> Stream<T, Late> {
    /// Divides all the tuples into [windows](crate::Window), on one task.
    pub fn window<W: WindowsOf<T>>(self, window: W) -> Windows<(), T, W>
    where
        T: Tuple,
    {
        self.all().window(window)
    }
}

macro_rules! results {
    ($value:ty) => { Stream<Windowed<K, W::Value<$value>>, Stream<T>> };
}

impl<K: StateKey, T: Tuple, W: Windowing> Windows<K, T, W> {
    /// How many tuples each window has.
    pub fn count(self, name: &str) -> results!(u64) {
        self.aggregate(name, Count)
    }

    /// The sum of a number from each tuple. One that does not fit its type ends the run.
    pub fn sum<N: Number>(
        self,
        name: &str,
        number: impl Fn(&T) -> N + Clone + Send + 'static,
    ) -> results!(N) {
        self.aggregate(name, Sum(number))
    }

    aggregates!(results);

    /// All the tuples: in order of time if they have one, and otherwise of arrival.
    pub fn collect(self, name: &str) -> results!(Vec<T>) {
        self.aggregate(name, Collect)
    }

    /// Your own [`Aggregate`].
    pub fn aggregate<A: Aggregate<T>>(self, name: &str, aggregate: A) -> results!(A::Output) {
        let can_be_late = self.window.plan().unit == Unit::EventTime;
        let node = self.keyed.sink(name, WindowBolt::<K, T, A, W>::new(self.window, aggregate));
        let late = node.stream(|streams| &streams.late);
        if !can_be_late {
            late.clone().discard();
        }
        node.output().and_late(if can_be_late { late.guarded() } else { late })
    }
}

type Value<M, D, R, V> = <WindowSpec<M, D, R> as Windowing>::Value<V>;

impl<K: StateKey, T: Tuple, D, R> Windows<K, T, WindowSpec<Disjoint, D, R>>
where
    WindowSpec<Disjoint, D, R>: Windowing,
{
    /// Adds each tuple to a copy of `init`. They come in no fixed order, so that must not matter.
    #[allow(clippy::type_complexity)]
    pub fn fold<V: Tuple>(
        self,
        name: &str,
        init: V,
        add: impl Fn(&mut V, T) + Clone + Send + 'static,
    ) -> Stream<Windowed<K, Value<Disjoint, D, R, V>>, Stream<T>> {
        self.aggregate(name, Fold::new(init, add))
    }
}

impl<K: StateKey, T: Tuple, D, R> Windows<K, T, WindowSpec<Merging, D, R>>
where
    WindowSpec<Merging, D, R>: Windowing,
{
    /// The same for sliding windows and sessions, which are made of parts. Each part starts from
    /// `init`, and [`merge`](Merge) joins two of them.
    #[allow(clippy::type_complexity)]
    pub fn fold<V: Tuple, Form: 'static>(
        self,
        name: &str,
        init: V,
        add: impl Fn(&mut V, T) + Clone + Send + 'static,
        merge: impl Merge<V, Form>,
    ) -> Stream<Windowed<K, Value<Merging, D, R, V>>, Stream<T>> {
        self.aggregate(name, Fold::merging(init, add, merge))
    }
}
