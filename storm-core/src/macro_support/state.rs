//! What `#[bolt]`, `#[spout]` and `topology!` call for state and dead letters.

use std::marker::PhantomData;

pub use crate::engine::state::coder::Coder;
pub use crate::engine::state::scoped::AnyState;
pub use crate::engine::state::whole::AnyPosition;
pub use crate::engine::task::accepts::{
    AnyGrouping, ByKey, Inferred, KeyOf, KeyedInput, MetBy, Named, Nth, ReachesAll, ToAll,
    UnkeyedInput,
};
pub use crate::engine::task::mode::Stateful;
pub use crate::state::{KeyedState, Managed};
use crate::topology::{BoltNode, Grouped, Stream};
use crate::{Bolt, DeadLetter, StateKey, Tuple};

pub const fn is_key<K: StateKey>() -> bool {
    true
}

/// `(&&Cloning::<V>::NEW).function()` is `V::clone`, if there is one.
pub struct Cloning<V>(PhantomData<V>);

impl<V> Cloning<V> {
    pub const NEW: Self = Self(PhantomData);
}

pub trait ByClone<V> {
    fn function(&self) -> Option<fn(&V) -> V>;
}

impl<V: Clone> ByClone<V> for &Cloning<V> {
    fn function(&self) -> Option<fn(&V) -> V> {
        Some(V::clone)
    }
}

pub trait ByBytes<V> {
    fn function(&self) -> Option<fn(&V) -> V> {
        None
    }
}

impl<V> ByBytes<V> for Cloning<V> {}

/// What is known of the type of a bolt's input: the stream that brings it, or `()`.
pub trait InputHint<T> {}

impl<T> InputHint<T> for () {}

impl<T, A> InputHint<T> for Stream<T, A> {}

pub fn outputs_of<B: Bolt>(_: &BoltNode<B>) -> B::Outputs {
    B::Outputs::default()
}

/// Resolves `bolt.dead_letters`. The outputs of a bolt that has a stream of that name have an inherent
/// method, which comes first.
pub trait DeadLetters {
    fn dead_letters_of<B, T: Tuple>(
        &self,
        bolt: &BoltNode<B>,
        _: impl InputHint<T>,
    ) -> Stream<DeadLetter<T>, Grouped> {
        bolt.dead_letters()
    }
}

impl<O> DeadLetters for O {}
