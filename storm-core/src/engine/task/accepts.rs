//! Checks at compile time that an edge suits its bolt, and makes the loop that joins the two.

use std::marker::PhantomData;

use super::async_bolt::Concurrent;
use super::input_loop::InputLoop;
use super::mode::{Async, Blocking, Stateful};
use super::parts::MakeLoop;
use crate::{Execute, ExecuteAsync, Tuple};

/// An input that may have any grouping.
pub enum AnyGrouping {}

/// An input that fills a shared table.
pub enum ToAll {}

/// An input of the bolt `B`, which takes state by keys of type `K`.
pub struct ByKey<B, K, Which = ()>(PhantomData<fn(B, K) -> Which>);

/// The input method at this position.
pub enum Nth<const POSITION: usize> {}

/// A key type that the bolt names. A field of another type may stand for it.
pub enum Named {}

/// A key type that is a parameter of the bolt. It is the field's own, so that it can be inferred.
pub enum Inferred {}

/// A bolt that takes `T` tuples in its [`Mode`](crate::Bolt::Mode). Code that is generic over bolts
/// asks for `B: Accepts<T, B::Mode>`, which leaves out inputs whose state `Needs` a certain grouping.
#[diagnostic::on_unimplemented(
    message = "bolt `{Self}` does not take `{T}` tuples",
    label = "this edge brings it `{T}` tuples",
    note = "change the edge, or give the bolt an `#[input]` method that takes a `{T}`"
)]
pub trait Accepts<T, Mode, Needs = AnyGrouping> {
    /// `None` if the loop depends on the grouping.
    #[doc(hidden)]
    fn input_loop() -> Option<MakeLoop>;
}

fn unkeyed<B: Execute<T, Which>, T: Tuple, Which>() -> Option<MakeLoop> {
    Some(Box::new(|| InputLoop::<B>::erased::<T, Which>(|_, _| {})))
}

#[diagnostic::do_not_recommend]
impl<B: Execute<T>, T: Tuple> Accepts<T, Blocking> for B {
    fn input_loop() -> Option<MakeLoop> {
        unkeyed::<B, T, _>()
    }
}

#[diagnostic::do_not_recommend]
impl<B: ExecuteAsync<T>, T: Tuple> Accepts<T, Async> for B {
    fn input_loop() -> Option<MakeLoop> {
        unkeyed::<Concurrent<B>, T, ()>()
    }
}

/// An input of a [`Stateful`] bolt that takes no keyed state.
pub trait UnkeyedInput<T: Tuple, Needs>:
    Execute<T, <Self as UnkeyedInput<T, Needs>>::Which>
{
    /// [`Nth`], or `()` if its type is enough.
    type Which;
}

/// One that does.
pub trait KeyedInput<T: Tuple, K, Which = ()>: Execute<T, Which> {
    /// [`Named`] or [`Inferred`].
    type Naming;

    /// Visits the current key of each state that it takes.
    fn each_key(outputs: &mut Self::Outputs, visit: impl Fn(&mut Option<K>));
}

#[diagnostic::do_not_recommend]
impl<B: UnkeyedInput<T, AnyGrouping>, T: Tuple> Accepts<T, Stateful> for B {
    fn input_loop() -> Option<MakeLoop> {
        unkeyed::<B, T, _>()
    }
}

#[diagnostic::do_not_recommend]
impl<B: UnkeyedInput<T, ToAll>, T: Tuple> Accepts<T, Stateful, ToAll> for B {
    fn input_loop() -> Option<MakeLoop> {
        unkeyed::<B, T, _>()
    }
}

#[diagnostic::do_not_recommend]
impl<B: KeyedInput<T, K, W>, T: Tuple, K, W> Accepts<T, Stateful, ByKey<B, K, W>> for B {
    fn input_loop() -> Option<MakeLoop> {
        None
    }
}

/// A grouping that routes `T` tuples by a key of type `K`, exactly as `fields` or `global` does.
#[diagnostic::on_unimplemented(
    message = "this bolt keeps state by a key of type `{K}`, which this grouping does not give it",
    label = "not keyed by `{K}`",
    note = "write `by fields(..)`, with fields of that type, or `by global` if the key is `()`"
)]
pub trait KeyOf<T, K, N = Named>: Clone + Send + 'static {
    /// Puts the tuple's key in the slot, reusing the memory of what is there.
    fn copy_key(&self, tuple: &T, slot: &mut Option<K>);
}

/// A grouping that gives every task every tuple.
#[diagnostic::on_unimplemented(
    message = "this input fills a `SharedTable`, so every task must get each of its tuples",
    label = "should be `all`",
    note = "write `by all`, or take the table as `&` to only read it"
)]
pub trait ReachesAll {}

/// What an input of `T` tuples needs, if the grouping `G` gives it that.
pub trait MetBy<G, T> {
    /// The loop, if it depends on the grouping.
    #[doc(hidden)]
    fn input_loop(_grouping: &G) -> Option<MakeLoop> {
        None
    }
}

impl<G, T> MetBy<G, T> for AnyGrouping {}

impl<G: ReachesAll, T> MetBy<G, T> for ToAll {}

impl<G: KeyOf<T, K, B::Naming>, T: Tuple, B: KeyedInput<T, K, W>, K, W> MetBy<G, T>
    for ByKey<B, K, W>
{
    fn input_loop(grouping: &G) -> Option<MakeLoop> {
        let grouping = grouping.clone();
        Some(Box::new(move || {
            let grouping = grouping.clone();
            InputLoop::<B>::erased::<T, W>(
                #[inline(always)]
                move |tuple, outputs| B::each_key(outputs, |slot| grouping.copy_key(tuple, slot)),
            )
        }))
    }
}
