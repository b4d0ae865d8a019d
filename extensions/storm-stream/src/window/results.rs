//! The methods that give a window its aggregate.

use storm_core::Tuple;

use super::bolt::WindowBolt;
use super::kinds::{Disjoint, Merging, WindowsOf};
use super::spec::WindowSpec;
use crate::aggregate::{
    Aggregate, Collect, Count, Fold, Max, MaxByKey, MaxSetByKey, Merge, Min, MinByKey, MinSetByKey,
    Number, Reduce, Sum, Top,
};

/// `B`, once `Known` is. If that never is, the compiler reports why and nothing that follows from it.
type If<Known, B> = <Known as Then<B>>::Type;

pub trait Then<B> {
    type Type;
}

impl<Known, B> Then<B> for Known {
    type Type = B;
}

impl<M, D, R> WindowSpec<M, D, R> {
    /// How many tuples each window has.
    pub fn count<K, T>(self) -> WindowBolt<K, T, Count, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Count)
    }

    /// The sum of a number from each tuple. An integer sum that does not fit its type ends the run.
    /// Floats are summed exactly, and rounded once.
    pub fn sum<K, T, N: Number, F: Fn(&T) -> N>(
        self,
        number: F,
    ) -> If<N::Total, WindowBolt<K, T, Sum<F>, Self>>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Sum(number))
    }

    /// The least of a value from each tuple.
    pub fn min<K, T, V: PartialOrd, F: Fn(&T) -> V>(
        self,
        value: F,
    ) -> WindowBolt<K, T, Min<F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Min(value))
    }

    /// The greatest of a value from each tuple.
    pub fn max<K, T, V: PartialOrd, F: Fn(&T) -> V>(
        self,
        value: F,
    ) -> WindowBolt<K, T, Max<F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Max(value))
    }

    /// The tuple with the least key. Of equals it is the earliest, and then their contents decide.
    pub fn min_by_key<K, T, V: PartialOrd, F: Fn(&T) -> V>(
        self,
        key: F,
    ) -> WindowBolt<K, T, MinByKey<F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, MinByKey(key))
    }

    /// The tuple with the greatest key, with ties as in [`min_by_key`](Self::min_by_key).
    pub fn max_by_key<K, T, V: PartialOrd, F: Fn(&T) -> V>(
        self,
        key: F,
    ) -> WindowBolt<K, T, MaxByKey<F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, MaxByKey(key))
    }

    /// All the tuples with the least key, in order of time and then content.
    pub fn min_set_by_key<K, T, V: PartialOrd, F: Fn(&T) -> V>(
        self,
        key: F,
    ) -> WindowBolt<K, T, MinSetByKey<F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, MinSetByKey(key))
    }

    /// All the tuples with the greatest key, in order of time and then content.
    pub fn max_set_by_key<K, T, V: PartialOrd, F: Fn(&T) -> V>(
        self,
        key: F,
    ) -> WindowBolt<K, T, MaxSetByKey<F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, MaxSetByKey(key))
    }

    /// The `n` tuples with the greatest keys, greatest first, with ties as in [`min_by_key`](Self::min_by_key).
    pub fn top<K, T, V: PartialOrd, F: Fn(&T) -> V>(
        self,
        n: usize,
        key: F,
    ) -> WindowBolt<K, T, Top<F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Top(n, key))
    }

    /// All the tuples: in order of time and then content if they have a time, and otherwise of arrival.
    pub fn collect<K, T>(self) -> WindowBolt<K, T, Collect, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Collect)
    }

    /// Combines the tuples two at a time. They come in no fixed order, so that must not matter.
    pub fn reduce<K, T, F: Fn(T, T) -> T>(self, combine: F) -> WindowBolt<K, T, Reduce<F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Reduce(combine))
    }

    /// Your own [`Aggregate`].
    pub fn aggregate<K, T, A: Aggregate<T>>(self, aggregate: A) -> WindowBolt<K, T, A, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, aggregate)
    }
}

impl<D, R> WindowSpec<Disjoint, D, R> {
    /// Adds each tuple to a copy of `init`. They come in no fixed order, so that must not matter.
    pub fn fold<K, T, V: Tuple, F: Fn(&mut V, T)>(
        self,
        init: V,
        add: F,
    ) -> WindowBolt<K, T, Fold<V, F>, Self>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Fold::new(init, add))
    }
}

impl<D, R> WindowSpec<Merging, D, R> {
    /// The same for windows that are made of parts. Each part starts from `init`, so that must stand for
    /// no tuples, and [`merge`](Merge) joins two of them.
    #[allow(clippy::type_complexity)]
    pub fn fold<K, T, V: Tuple, F: Fn(&mut V, T), M: Merge<V, Form>, Form>(
        self,
        init: V,
        add: F,
        merge: M,
    ) -> If<M::Merged, WindowBolt<K, T, Fold<V, F, M, Form>, Self>>
    where
        Self: WindowsOf<T>,
    {
        WindowBolt::new(self, Fold::merging(init, add, merge))
    }
}
