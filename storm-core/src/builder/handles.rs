//! Typed names for the parts of a topology under construction.

use std::any::TypeId;
use std::marker::PhantomData;

use crate::engine::task::accepts::{Accepts, AnyGrouping};
use crate::engine::task::factory::MakeLoop;
use crate::engine::task::letters::{MakeLetters, letters_of};
use crate::output::TypedOutput;
use crate::topology::{Addressed, Grouped};
use crate::{Bolt, DeadLetter, DefaultStream, DynOutputs, Outputs, Tuple};

/// A spout that has been added to a builder, whose streams are `O`.
pub struct SpoutNode<O>(pub(super) usize, pub(super) PhantomData<fn() -> O>);

/// A bolt of type `B` that has been added to a builder.
pub struct BoltNode<B>(pub(super) usize, pub(super) PhantomData<fn() -> B>);

/// A bolt whose outputs are [`DynOutputs`], so that streams can be added to it.
#[derive(Clone, Copy)]
pub struct DynNode(pub(super) usize);

/// A stream of `T` tuples, which is [`Grouped`] or [`Addressed`].
pub struct Stream<T, A> {
    pub(super) component: usize,
    pub(super) which: Which,
    pub(super) types: PhantomData<fn() -> (T, A)>,
}

/// One of a component's streams.
#[derive(Clone, Copy)]
pub(super) enum Which {
    Declared(usize),
    /// A bolt has dead letters only for the types of input whose letters are wired.
    Letters(TypeId, MakeLetters),
}

/// A stream and a bolt that takes its tuples, yet to be connected by a grouping. `Needs` says which
/// groupings suit the bolt's state.
#[must_use = "pass this to `TopologyBuilder::connect`"]
pub struct Link<T, A, Needs = AnyGrouping> {
    pub(super) stream: Stream<T, A>,
    pub(super) to: usize,
    pub(super) feedback: bool,
    pub(super) input_loop: fn() -> Option<MakeLoop>,
    needs: PhantomData<fn() -> Needs>,
}

fn pick<O: Outputs, S: TypedOutput>(
    component: usize,
    select: impl FnOnce(&O) -> &S,
) -> Stream<S::Tuple, S::Addressing> {
    let (mut outputs, mut indexes) = (O::default(), 0..);
    outputs.each(|output| output.buffer().set_index(indexes.next().expect("an endless range")));
    Stream { component, which: Which::Declared(select(&outputs).index()), types: PhantomData }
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
    /// The same bolt without its type, which is still enough for its dead letters.
    pub fn untyped(&self) -> BoltNode<()> {
        BoltNode(self.0, PhantomData)
    }

    /// The same bolt, as one that streams can be added to.
    pub fn dynamic(&self) -> DynNode
    where
        B: Bolt<Outputs = DynOutputs>,
    {
        DynNode(self.0)
    }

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

    /// In a stateful topology, the inputs of type `T` that it has given up on.
    pub fn dead_letters<T: Tuple>(&self) -> Stream<DeadLetter<T>, Grouped> {
        let which = Which::Letters(TypeId::of::<T>(), letters_of::<T>);
        Stream { component: self.0, which, types: PhantomData }
    }
}

impl<T: Tuple, A> Stream<T, A> {
    /// Pairs the stream with a bolt that takes its tuples.
    pub fn to<B, Needs>(self, bolt: &BoltNode<B>) -> Link<T, A, Needs>
    where
        B: Bolt + Accepts<T, <B as Bolt>::Mode, Needs>,
    {
        let (input_loop, needs) = (B::input_loop, PhantomData);
        Link { stream: self, to: bolt.0, feedback: false, input_loop, needs }
    }

    /// The same for one input of a bolt that has several of generic types, as in
    /// `stream.to_input(&join, |inputs| inputs.left())`.
    pub fn to_input<B, Needs>(
        self,
        bolt: &BoltNode<B>,
        _select: impl FnOnce(&B::Outputs) -> PhantomData<Needs>,
    ) -> Link<T, A, Needs>
    where
        B: Bolt + Accepts<T, <B as Bolt>::Mode, Needs>,
    {
        self.to(bolt)
    }
}

impl<T, A> Stream<T, A> {
    /// Where its component is in [`Graph::components`](crate::topology::Graph::components).
    pub fn sender(&self) -> usize {
        self.component
    }

    /// Where it is among that component's streams, unless it is a bolt's dead letters.
    pub fn position(&self) -> Option<usize> {
        match self.which {
            Which::Declared(position) => Some(position),
            Which::Letters(..) => None,
        }
    }
}

impl<B> Clone for BoltNode<B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for BoltNode<B> {}

impl<T, A> Clone for Stream<T, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, A> Copy for Stream<T, A> {}

impl<T, A, Needs> Link<T, A, Needs> {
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
