//! Typed names for the parts of a topology under construction.

use std::any::Any;
use std::marker::PhantomData;

use crate::engine::task::mode::Accepts;
use crate::output::TypedOutput;
use crate::topology::{Addressed, Grouped};
use crate::{Bolt, DefaultStream, Outputs, Tuple};

/// A spout that has been added to a builder, whose streams are `O`.
pub struct SpoutNode<O>(pub(super) usize, pub(super) PhantomData<fn() -> O>);

/// A bolt of type `B` that has been added to a builder.
pub struct BoltNode<B>(pub(super) usize, pub(super) PhantomData<fn() -> B>);

/// A stream of `T` tuples, which is [`Grouped`] or [`Addressed`].
pub struct Stream<T, A> {
    pub(super) component: usize,
    pub(super) index: usize,
    types: PhantomData<fn() -> (T, A)>,
}

/// A stream and a bolt that takes its tuples, yet to be connected by a grouping.
#[must_use = "pass this to `TopologyBuilder::connect`"]
pub struct Link<T, A> {
    pub(super) stream: Stream<T, A>,
    pub(super) to: usize,
    pub(super) feedback: bool,
    pub(super) input_loop: fn() -> Box<dyn Any + Send>,
}

fn pick<O: Outputs, S: TypedOutput>(
    component: usize,
    select: impl FnOnce(&O) -> &S,
) -> Stream<S::Tuple, S::Addressing> {
    let (mut outputs, mut indexes) = (O::default(), 0..);
    outputs.each(|output| output.buffer().set_index(indexes.next().expect("an endless range")));
    Stream { component, index: select(&outputs).index(), types: PhantomData }
}

impl<O: Outputs> SpoutNode<O> {
    /// Its default stream.
    pub fn output<S: TypedOutput>(&self) -> Stream<S::Tuple, S::Addressing>
    where
        O: DefaultStream<S>,
    {
        pick(self.0, O::default_stream)
    }

    /// One of its streams, as in `spout.stream(|streams| &streams.rejected)`.
    pub fn stream<S: TypedOutput>(
        &self,
        select: impl FnOnce(&O) -> &S,
    ) -> Stream<S::Tuple, S::Addressing> {
        pick(self.0, select)
    }
}

impl<B> BoltNode<B> {
    /// Its default stream.
    pub fn output<S: TypedOutput>(&self) -> Stream<S::Tuple, S::Addressing>
    where
        B: Bolt<Outputs: DefaultStream<S>>,
    {
        pick(self.0, B::Outputs::default_stream)
    }

    /// One of its streams, as in `bolt.stream(|streams| &streams.rejected)`.
    pub fn stream<S: TypedOutput>(
        &self,
        select: impl FnOnce(&B::Outputs) -> &S,
    ) -> Stream<S::Tuple, S::Addressing>
    where
        B: Bolt,
    {
        pick(self.0, select)
    }
}

impl<T: Tuple, A> Stream<T, A> {
    /// Pairs the stream with a bolt that takes its tuples.
    pub fn to<B>(self, bolt: &BoltNode<B>) -> Link<T, A>
    where
        B: Bolt + Accepts<T, <B as Bolt>::Mode>,
    {
        Link { stream: self, to: bolt.0, feedback: false, input_loop: B::input_loop }
    }
}

impl<T, A> Clone for Stream<T, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, A> Copy for Stream<T, A> {}

impl<T, A> Link<T, A> {
    /// Marks the edge as closing a cycle. Its queue is unbounded, and served before other input.
    pub fn feedback(self) -> Self {
        Self { feedback: true, ..self }
    }
}

#[diagnostic::on_unimplemented(
    message = "a `Direct` stream can only be wired `by direct`",
    label = "the sender already names each tuple's task",
    note = "write `by direct`, or make the output an `Out` or `SpoutOut`"
)]
pub trait TakesGrouping {}

#[diagnostic::do_not_recommend]
impl TakesGrouping for Grouped {}

#[diagnostic::on_unimplemented(
    message = "`by direct` needs a direct stream",
    label = "the sender does not name a task",
    note = "make the output a `Direct<T>` and use `emit_to`, or choose another grouping"
)]
pub trait IsDirect {}

#[diagnostic::do_not_recommend]
impl IsDirect for Addressed {}
