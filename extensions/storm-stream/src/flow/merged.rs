//! The second half of an aggregate that was combined before the shuffle.

use std::marker::PhantomData;

use storm_core::Fault;

use crate::aggregate::Aggregate;

/// Finishes an aggregate of `T`s, from the parts `P` that were combined before the shuffle.
pub(super) struct Merged<A: Aggregate<T>, T, P> {
    aggregate: A,
    types: PhantomData<fn(T, P)>,
}

/// What a combining step emits.
pub(super) trait Part<Acc>: 'static {
    fn into_acc(self) -> Acc;
}

impl<A: Aggregate<T>, T, P> Merged<A, T, P> {
    pub fn new(aggregate: A) -> Self {
        Self { aggregate, types: PhantomData }
    }
}

impl<A: Aggregate<T>, T, P> Clone for Merged<A, T, P> {
    fn clone(&self) -> Self {
        Self::new(self.aggregate.clone())
    }
}

impl<A: Aggregate<T>, T: 'static, P: Part<A::Acc>> Aggregate<P> for Merged<A, T, P> {
    type Acc = A::Acc;
    type Output = A::Output;

    const GROWS: bool = A::GROWS;

    fn start(&self) -> A::Acc {
        self.aggregate.start()
    }

    #[inline]
    fn add(&self, acc: &mut A::Acc, part: P) {
        *acc = self.merge(std::mem::replace(acc, self.start()), part.into_acc());
    }

    #[inline]
    fn merge(&self, earlier: A::Acc, later: A::Acc) -> A::Acc {
        self.aggregate.merge(earlier, later)
    }

    #[inline]
    fn result(&self, acc: A::Acc) -> Result<A::Output, Fault> {
        self.aggregate.result(acc)
    }

    #[inline]
    fn is_full(&self, acc: &A::Acc) -> bool {
        self.aggregate.is_full(acc)
    }
}
