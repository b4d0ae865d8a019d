//! Spouts and bolts in a flow.

use std::time::Duration;

use storm_core::grouping::Grouping;
use storm_core::topology::{BoltNode, Built, Grouped, Options, SpoutNode};
use storm_core::{
    Accepts, Bolt, Context, DefaultStream, MetBy, Outputs, Spout, Tuple, TypedOutput,
};

use super::plan::{Flow, Width};
use super::stream::Stream;
use super::wire::{Handle, Wire};

/// A component of a [`Flow`]: use it to set options, add inputs, or take its streams.
pub struct Node<C> {
    flow: Flow,
    position: usize,
    component: C,
}

impl Flow {
    /// Begins a chain at a spout's default stream. Each task gets a clone of the spout.
    pub fn source<S, Id: Send + 'static, O>(&self, name: &str, spout: S) -> Stream<O::Tuple>
    where
        S: Spout<Id, Outputs: DefaultStream<O>> + Clone,
        O: TypedOutput<Addressing = Grouped>,
    {
        self.spout(name, spout).output()
    }

    /// Adds a spout whose other streams are wanted too, such as its dead letters.
    pub fn spout<S: Spout<Id> + Clone, Id: Send + 'static>(
        &self,
        name: &str,
        spout: S,
    ) -> Node<SpoutNode<S::Outputs>> {
        let node = self.plan().builder.spout(name, Options::default(), spout);
        self.last(node)
    }

    /// Adds a spout that `build` makes for each task. It may return a `Result`.
    pub fn spout_with<S: Spout<Id>, Id: Send + 'static, R: Built<S, SpoutNode<Id>>>(
        &self,
        name: &str,
        build: impl FnMut(&Context) -> R + Send + 'static,
    ) -> Node<SpoutNode<S::Outputs>> {
        let node = self.plan().builder.spout_with(name, Options::default(), build);
        self.last(node)
    }

    /// Adds a bolt that has several inputs or streams. For others, see [`Stream::via`].
    pub fn bolt<B: Bolt + Clone>(&self, name: &str, bolt: B) -> Node<BoltNode<B>> {
        let node = self.plan().builder.bolt(name, Options::default(), bolt);
        self.last(node)
    }

    /// Adds a bolt that `build` makes for each task. It may return a `Result`.
    pub fn bolt_with<B: Bolt, R: Built<B, BoltNode<()>>>(
        &self,
        name: &str,
        build: impl FnMut(&Context) -> R + Send + 'static,
    ) -> Node<BoltNode<B>> {
        let node = self.plan().builder.bolt_with(name, Options::default(), build);
        self.last(node)
    }

    fn last<C>(&self, component: C) -> Node<C> {
        let position = self.plan().last();
        Node::new(self, position, component)
    }
}

impl<C> Node<C> {
    pub(super) fn new(flow: &Flow, position: usize, component: C) -> Self {
        Self { flow: flow.clone(), position, component }
    }

    /// Changes its options.
    pub fn options(self, change: impl FnOnce(Options) -> Options) -> Self {
        let options = self.flow.plan().builder.options_mut(self.position).clone();
        *self.flow.plan().builder.options_mut(self.position) = change(options);
        self
    }

    /// Sets its option [`executors`](Options::executors()).
    pub fn executors(self, executors: usize) -> Self {
        self.options(|options| options.executors(executors))
    }

    fn leave<T: Tuple>(&self, stream: Handle<T>) -> Stream<T> {
        let label = {
            let plan = self.flow.plan();
            let spec = &plan.builder.graph().components[self.position];
            match stream.position() {
                Some(0) | None => spec.name.to_string(),
                Some(index) => format!("{}-{}", spec.name, spec.streams[index].name),
            }
        };
        Stream::on_wire(&self.flow, Wire::new(label, vec![stream]))
    }
}

impl<O: Outputs> Node<SpoutNode<O>> {
    /// Sets its option [`disorder`](Options::disorder()), so that it makes watermarks.
    pub fn disorder(self, most: Duration) -> Self {
        self.options(|options| options.disorder(most))
    }

    /// Sets its option [`read_first`](Options::read_first()).
    pub fn read_first(self) -> Self {
        self.options(|options| options.read_first(true))
    }

    /// Its default stream.
    pub fn output<S: TypedOutput<Addressing = Grouped>>(&self) -> Stream<S::Tuple>
    where
        O: DefaultStream<S>,
    {
        self.stream(O::default_stream)
    }

    /// One of its streams, as in `spout.stream(|streams| &streams.dead_letters)`.
    pub fn stream<S: TypedOutput<Addressing = Grouped>>(
        &self,
        select: impl FnOnce(&O) -> &S,
    ) -> Stream<S::Tuple> {
        let stream = self.component.stream(select);
        self.leave(stream)
    }
}

impl<B: Bolt> Node<BoltNode<B>> {
    /// Its default stream.
    pub fn output<S: TypedOutput<Addressing = Grouped>>(&self) -> Stream<S::Tuple>
    where
        B::Outputs: DefaultStream<S>,
    {
        self.stream(B::Outputs::default_stream)
    }

    /// One of its streams, as in `bolt.stream(|streams| &streams.rejected)`.
    pub fn stream<S: TypedOutput<Addressing = Grouped>>(
        &self,
        select: impl FnOnce(&B::Outputs) -> &S,
    ) -> Stream<S::Tuple> {
        let stream = self.component.stream(select);
        self.leave(stream)
    }

    /// Feeds it a stream.
    #[track_caller]
    pub fn input<T: Tuple, Late>(&self, stream: Stream<T, Late>) -> &Self
    where
        B: Accepts<T, B::Mode>,
    {
        self.flow.check_is(&stream.flow());
        let wire = stream.into_wire();
        wire.feed(&mut self.flow.plan(), self.component, self.position);
        self
    }

    /// Feeds it a stream by the grouping that its state needs, such as `All` for a shared table.
    #[track_caller]
    pub fn input_by<T: Tuple, Late, G: Grouping<T>, Needs: MetBy<G, T>>(
        &self,
        stream: Stream<T, Late>,
        grouping: G,
    ) -> &Self
    where
        B: Accepts<T, B::Mode, Needs>,
    {
        self.flow.check_is(&stream.flow());
        let mut wire = stream.into_wire();
        wire.width = wire.width.max(Width::of(&grouping.describe()));
        let plan = &mut self.flow.plan();
        wire.feed_by(plan, self.component, self.position, move |_| grouping.clone());
        self
    }
}

impl<T: 'static, Late> Stream<T, Late> {
    /// Passes it through a bolt, and goes on with that bolt's default stream.
    pub fn via<B, O>(self, name: &str, bolt: B) -> Stream<O::Tuple>
    where
        T: Tuple,
        B: Bolt<Outputs: DefaultStream<O>> + Accepts<T, B::Mode> + Clone,
        O: TypedOutput<Addressing = Grouped>,
    {
        self.sink(name, bolt).output()
    }

    /// Feeds it to a bolt, such as a connector's sink.
    pub fn sink<B>(self, name: &str, bolt: B) -> Node<BoltNode<B>>
    where
        T: Tuple,
        B: Bolt + Accepts<T, B::Mode> + Clone,
    {
        let node = self.flow().bolt(name, bolt);
        node.input(self);
        node
    }
}
