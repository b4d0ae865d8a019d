//! The aggregates that are the user's own closures.

use std::marker::PhantomData;

use storm_core::{Fault, Tuple};

use super::contract::{Aggregate, present};
use super::growing::Growing;

/// Combines the tuples two at a time.
#[derive(Clone)]
pub struct Reduce<F>(pub(crate) F);

impl<T: Tuple, F: Fn(T, T) -> T + Clone + Send + 'static> Aggregate<T> for Reduce<F> {
    type Acc = Growing<Option<T>>;
    type Output = T;

    fn start(&self) -> Self::Acc {
        Growing::new(None)
    }

    #[inline]
    fn add(&self, acc: &mut Self::Acc, tuple: T) {
        acc.add(self, |by, acc, tuple| *acc = by.combine(acc.take(), Some(tuple)), tuple);
    }

    #[inline]
    fn merge(&self, earlier: Self::Acc, later: Self::Acc) -> Self::Acc {
        Growing::new(self.combine(earlier.into_inner(), later.into_inner()))
    }

    fn result(&self, acc: Self::Acc) -> Result<T, Fault> {
        present(acc.into_inner())
    }
}

impl<F> Reduce<F> {
    #[inline]
    fn combine<T>(&self, earlier: Option<T>, later: Option<T>) -> Option<T>
    where
        F: Fn(T, T) -> T,
    {
        match (earlier, later) {
            (Some(earlier), Some(later)) => Some(self.0(earlier, later)),
            (earlier, later) => earlier.or(later),
        }
    }
}

/// A closure that merges two accumulators of a fold, of which the second is the later. Its parameters
/// need their types, in one of these forms:
///
/// - `|a: &mut V, b: V| ..`
/// - `|a: &mut V, b: &V| ..`
/// - `|a: V, b: V| -> V`
#[diagnostic::on_unimplemented(
    message = "this does not merge two accumulators of type `{V}`",
    label = "not a merge",
    note = "write `|a: &mut {V}, b: {V}| ..`, or `|a: {V}, b: {V}| -> {V}`"
)]
pub trait Merge<V, Form>: Clone + Send + 'static {
    /// `V`.
    type Merged;

    /// Calls the closure.
    fn merge(&self, earlier: V, later: V) -> V;
}

pub enum InPlace {}
pub enum Borrowing {}
pub enum ByValue {}

#[diagnostic::do_not_recommend]
impl<V, F: Fn(&mut V, V) + Clone + Send + 'static> Merge<V, InPlace> for F {
    type Merged = V;

    #[inline]
    fn merge(&self, mut earlier: V, later: V) -> V {
        self(&mut earlier, later);
        earlier
    }
}

#[diagnostic::do_not_recommend]
impl<V, F: Fn(&mut V, &V) + Clone + Send + 'static> Merge<V, Borrowing> for F {
    type Merged = V;

    #[inline]
    fn merge(&self, mut earlier: V, later: V) -> V {
        self(&mut earlier, &later);
        earlier
    }
}

#[diagnostic::do_not_recommend]
impl<V, F: Fn(V, V) -> V + Clone + Send + 'static> Merge<V, ByValue> for F {
    type Merged = V;

    #[inline]
    fn merge(&self, earlier: V, later: V) -> V {
        self(earlier, later)
    }
}

/// Stands for the merge where each window has one accumulator.
#[derive(Clone)]
pub struct Unmerged;

#[diagnostic::do_not_recommend]
impl<V> Merge<V, ()> for Unmerged {
    type Merged = V;

    fn merge(&self, _: V, _: V) -> V {
        unreachable!("only disjoint windows take a fold with no merge")
    }
}

/// Adds each tuple to an accumulator, which is also the result.
pub struct Fold<V, F, M = Unmerged, Form = ()> {
    init: V,
    add: F,
    merge: M,
    form: PhantomData<fn() -> Form>,
}

impl<V, F> Fold<V, F> {
    pub(crate) fn new(init: V, add: F) -> Self {
        Self::merging(init, add, Unmerged)
    }
}

impl<V, F, M, Form> Fold<V, F, M, Form> {
    pub(crate) fn merging(init: V, add: F, merge: M) -> Self {
        Self { init, add, merge, form: PhantomData }
    }
}

impl<V: Clone, F: Clone, M: Clone, Form> Clone for Fold<V, F, M, Form> {
    fn clone(&self) -> Self {
        Self::merging(self.init.clone(), self.add.clone(), self.merge.clone())
    }
}

impl<T, V: Tuple, F, M: Merge<V, Form>, Form: 'static> Aggregate<T> for Fold<V, F, M, Form>
where
    T: Clone + Send + 'static,
    F: Fn(&mut V, T) + Clone + Send + 'static,
{
    type Acc = Growing<V>;
    type Output = V;

    fn start(&self) -> Growing<V> {
        Growing::new(self.init.clone())
    }

    #[inline]
    fn add(&self, acc: &mut Growing<V>, tuple: T) {
        acc.add(&self.add, |add, acc, tuple| add(acc, tuple), tuple);
    }

    #[inline]
    fn merge(&self, earlier: Growing<V>, later: Growing<V>) -> Growing<V> {
        Growing::new(self.merge.merge(earlier.into_inner(), later.into_inner()))
    }

    fn result(&self, acc: Growing<V>) -> Result<V, Fault> {
        Ok(acc.into_inner())
    }
}
