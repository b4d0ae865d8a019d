//! Aggregates over all of a key's values, with no window.

use std::marker::PhantomData;

use storm_core::{End, Fault, Out, State, StateKey, Tuple};
use storm_macros::bolt;

use super::aggregates::aggregates;
use super::combine::Division;
use super::keyed::Keyed;
use super::merged::{Merged, Part};
use super::step::Release;
use super::stream::Stream;
use crate::aggregate::{Aggregate, Count, Fold, Number, Sum};

#[derive(Clone)]
struct Running<K, T, A> {
    aggregate: A,
    is_at_end: bool,
    types: PhantomData<fn(K, T)>,
}

#[bolt]
impl<K: StateKey, T: Tuple, A: Aggregate<T>> Running<K, T, A> {
    fn execute(&mut self, tuple: T, value: &mut State<K, A::Acc>, out: &mut Out<(K, A::Output)>) {
        let acc = value.or_insert_with(|| self.aggregate.start());
        self.aggregate.add(acc, tuple);
        if !self.is_at_end {
            // To return this rare error would make every call pay for copies.
            let result = self.aggregate.result(acc.clone()).unwrap_or_else(|why| panic!("{why}"));
            out.emit((value.key().clone(), result));
        }
    }

    fn finish(
        &mut self,
        end: End,
        value: &State<K, A::Acc>,
        out: &mut Out<(K, A::Output)>,
    ) -> Result<(), Fault> {
        if self.is_at_end && end == End::InputEnded {
            for (key, acc) in value.iter() {
                out.emit((key.clone(), self.aggregate.result(acc.clone())?));
            }
        }
        Ok(())
    }
}

/// All of a key's values may be combined.
#[derive(Clone)]
struct Undivided;

impl<K: Tuple, T, Acc: Tuple> Division<K, T, Acc> for Undivided {
    type Cell = ();
    type Part = (K, Acc);

    fn cell_of(&mut self, _: &T) {}

    fn part(key: K, (): (), acc: Acc) -> (K, Acc) {
        (key, acc)
    }
}

impl<K: 'static, Acc: 'static> Part<Acc> for (K, Acc) {
    fn into_acc(self) -> Acc {
        self.1
    }
}

/// A keyed stream whose aggregate is emitted only when the input ends. See [`Keyed::at_end`].
#[must_use = "follow it with an aggregate, such as `count`"]
pub struct AtEnd<K, T>(Keyed<K, T>);

impl<K: StateKey, T: 'static> Keyed<K, T> {
    /// Has the aggregate that follows emit once for each key, when the input has ended, in place of
    /// its running values. A kill emits nothing.
    pub fn at_end(self) -> AtEnd<K, T> {
        AtEnd(self)
    }

    #[track_caller]
    fn add_combined<A: Aggregate<T>>(
        self,
        (name, is_at_end): (&str, bool),
        aggregate: A,
    ) -> Stream<(K, A::Output)> {
        let until = if is_at_end { Release::Everything } else { Release::Output };
        let parts = self.combine(name, (aggregate.clone(), Undivided), until);
        let aggregate = Merged::new(aggregate);
        parts.by_key().via(name, Running { aggregate, is_at_end, types: PhantomData })
    }
}

macro_rules! results {
    ($value:ty) => { Stream<(K, $value)> };
}

/// The same methods for running results, and for those at the end.
macro_rules! running {
    ($type:ident, |$this:ident| $keyed:expr, $is_at_end:expr) => {
        impl<K: StateKey, T: 'static> $type<K, T> {
            /// Counts each key's values. They are combined before the shuffle, so a running count
            /// may skip numbers. It only rises, and its last is the total.
            #[track_caller]
            pub fn count(self, name: &str) -> Stream<(K, u64)> {
                let $this = self;
                $keyed.add_combined((name, $is_at_end), Count)
            }

            /// Adds up a number from each of a key's values, which are combined as in
            /// [`count`](Self::count). A sum that does not fit its type ends the run.
            #[track_caller]
            pub fn sum<N: Number>(
                self,
                name: &str,
                number: impl Fn(&T) -> N + Clone + Send + 'static,
            ) -> Stream<(K, N)> {
                let $this = self;
                $keyed.add_combined((name, $is_at_end), Sum(number))
            }
        }

        impl<K: StateKey, T: Tuple> $type<K, T> {
            aggregates!(results);

            /// Adds each tuple to its key's value, which begins as `init`.
            pub fn fold<V: Tuple>(
                self,
                name: &str,
                init: V,
                add: impl Fn(&mut V, T) + Clone + Send + 'static,
            ) -> Stream<(K, V)> {
                self.aggregate(name, Fold::new(init, add))
            }

            /// Your own [`Aggregate`]. A running one emits its result after every tuple.
            pub fn aggregate<A: Aggregate<T>>(
                self,
                name: &str,
                aggregate: A,
            ) -> results!(A::Output) {
                let $this = self;
                $keyed.via(name, Running { aggregate, is_at_end: $is_at_end, types: PhantomData })
            }
        }
    };
}

running!(Keyed, |this| this, false);
running!(AtEnd, |this| this.0, true);
