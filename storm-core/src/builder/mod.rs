//! Turns typed components and edges into a graph, and the factory of its tasks.

pub mod built;
pub mod handles;
pub mod topology;

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;

use built::Built;
use handles::{BoltNode, DynNode, IsDirect, Link, SpoutNode, Stream, TakesGrouping, Which};
use parking_lot::Mutex;
use topology::Topology;

use crate::engine::exchange::router::{self, Router};
use crate::engine::task::accepts::MetBy;
use crate::engine::task::bolt_mode::BoltMode;
use crate::engine::task::factory::{EdgeFactory, Instance, MakeLoop};
use crate::engine::task::spout::saving::recovery_of;
use crate::engine::task::spout_mode::SpoutMode;
use crate::engine::{StateKind, Task, TaskFactory};
use crate::grouping::{Grouping, GroupingSpec};
use crate::topology::{
    ComponentKind, ComponentSpec, EdgeSpec, Graph, Grouped, Options, StreamSpec,
};
use crate::{Bolt, Context, Out, Output, Outputs, Spout, Tuple};

/// Builds a topology whose shape is decided at run time. Edges are type-checked as in `topology!`.
///
/// Nodes, streams and links belong to the builder that made them.
#[derive(Default)]
pub struct TopologyBuilder {
    graph: Graph,
    factory: TaskFactory,
}

impl TopologyBuilder {
    /// An empty topology.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a spout. Each task gets a clone.
    pub fn spout<S: Spout<Id> + Clone, Id: Send + 'static>(
        &mut self,
        name: &str,
        options: Options,
        mut spout: S,
    ) -> SpoutNode<S::Outputs> {
        let options = if spout.needs_pool() { options.shared_pool(true) } else { options };
        let recovery = Some(recovery_of(&mut spout));
        let node = self.add_spout(name, options, cloning(spout));
        self.graph.components[node.0].recovery = recovery;
        node
    }

    /// Adds a spout that `build` makes for each task, on that task's thread. It may return a
    /// `Result`.
    pub fn spout_with<S: Spout<Id>, Id: Send + 'static, R: Built<S, SpoutNode<Id>>>(
        &mut self,
        name: &str,
        options: Options,
        build: impl FnMut(&Context) -> R + Send + 'static,
    ) -> SpoutNode<S::Outputs> {
        self.add_spout(name, options, building(build))
    }

    /// Adds a bolt. Each task gets a clone.
    pub fn bolt<B: Bolt + Clone>(&mut self, name: &str, options: Options, bolt: B) -> BoltNode<B> {
        let needs_watermarks = bolt.needs_watermarks();
        let node = self.add_bolt(name, options, cloning(bolt));
        self.graph.components[node.0].needs_watermarks = needs_watermarks;
        node
    }

    /// Adds a bolt that `build` makes for each task, on that task's thread. It may return a
    /// `Result`.
    pub fn bolt_with<B: Bolt, R: Built<B, BoltNode<()>>>(
        &mut self,
        name: &str,
        options: Options,
        build: impl FnMut(&Context) -> R + Send + 'static,
    ) -> BoltNode<B> {
        self.add_bolt(name, options, building(build))
    }

    /// Subscribes a bolt to a stream, as in `connect(split.output().to(&count), grouping)`.
    pub fn connect<T: Tuple, A: TakesGrouping, G: Grouping<T>, Needs: MetBy<G, T>>(
        &mut self,
        link: Link<T, A, Needs>,
        grouping: G,
    ) {
        let (spec, input_loop) = (grouping.describe(), Needs::input_loop(&grouping));
        let router = move || router::erase(grouping.clone());
        self.add_edge(link, spec, Some(Box::new(router)), input_loop);
    }

    /// Subscribes a bolt to a direct stream.
    pub fn connect_direct<T: Tuple, A: IsDirect, Needs: MetBy<A, T>>(
        &mut self,
        link: Link<T, A, Needs>,
    ) {
        self.add_edge(link, GroupingSpec::named("direct"), None, None);
    }

    /// Says that a stream needs no subscriber.
    pub fn discard<T, A>(&mut self, stream: Stream<T, A>) {
        let index = self.index_of(stream);
        self.graph.components[stream.component].streams[index].discarded = true;
    }

    /// Says that no stream of the components added so far needs a subscriber.
    pub fn discard_all(&mut self) {
        let streams = self.graph.components.iter_mut().flat_map(|spec| &mut spec.streams);
        streams.for_each(|stream| stream.discarded = true);
    }

    /// Gives a bolt a further stream.
    ///
    /// # Panics
    /// If its dead letters are wired already, since those come last.
    pub fn add_stream<T: Tuple>(
        &mut self,
        bolt: DynNode,
        name: &'static str,
    ) -> Stream<T, Grouped> {
        let streams = &mut self.graph.components[bolt.0].streams;
        assert!(streams.iter().all(|it| it.letters_of.is_none()), "wire dead letters last");
        streams.push(Out::<T>::default().buffer().describe(name, false));
        self.factory.streams.push((bolt.0, || Box::new(Out::<T>::default())));
        Stream { component: bolt.0, which: Which::Declared(streams.len() - 1), types: PhantomData }
    }

    /// What has been declared so far.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The options of the component at this position in the graph.
    pub fn options_mut(&mut self, component: usize) -> &mut Options {
        &mut self.graph.components[component].options
    }

    /// The [steps](ComponentSpec::steps) that the graph shows for it.
    pub fn steps_mut(&mut self, component: usize) -> &mut Vec<String> {
        &mut self.graph.components[component].steps
    }

    /// Gives it another name.
    pub fn rename(&mut self, component: usize, name: &str) {
        self.graph.components[component].name = name.into();
    }

    /// Ends the building. Problems are reported by [`Topology::check`], and on submitting.
    pub fn build(self) -> Topology {
        Topology { graph: self.graph, factory: self.factory }
    }

    fn add_spout<S: Spout<Id>, Id: Send + 'static>(
        &mut self,
        name: &str,
        options: Options,
        instances: impl Fn() -> Instance<S> + Send + 'static,
    ) -> SpoutNode<S::Outputs> {
        let mut spec = declare::<S, S::Outputs>(name, ComponentKind::Spout, options);
        (spec.is_async, spec.makes_requests) = (S::Mode::IS_ASYNC, S::MAKES_REQUESTS);
        self.graph.components.push(spec);
        let task = move |parts| Task::Spout(S::Mode::task(instances(), parts));
        self.factory.components.push(Box::new(task));
        SpoutNode(self.graph.components.len() - 1, PhantomData)
    }

    fn add_bolt<B: Bolt>(
        &mut self,
        name: &str,
        options: Options,
        instances: impl Fn() -> Instance<B> + Send + 'static,
    ) -> BoltNode<B> {
        let mut spec = declare::<B, B::Outputs>(name, ComponentKind::Bolt, options);
        (spec.is_async, spec.ticks) = (B::Mode::IS_ASYNC, B::TICKS);
        spec.options.concurrency = spec.options.concurrency.or(B::CONCURRENCY);
        spec.options.timeout = spec.options.timeout.or(B::CALL_TIMEOUT);
        self.graph.components.push(spec);
        let task = move |parts| Task::Bolt(B::Mode::task(instances(), parts));
        self.factory.components.push(Box::new(task));
        BoltNode(self.graph.components.len() - 1, PhantomData)
    }

    fn add_edge<T, A, Needs>(
        &mut self,
        link: Link<T, A, Needs>,
        grouping: GroupingSpec,
        router: Option<Box<dyn Fn() -> Box<dyn Router> + Send>>,
        keyed_loop: Option<MakeLoop>,
    ) {
        let Link { stream, to, feedback, input_loop, .. } = link;
        let input_loop = keyed_loop.or_else(input_loop).expect("the types see to it");
        let (from, stream) = (stream.component, self.index_of(stream));
        self.graph.edges.push(EdgeSpec { from, stream, to, grouping, feedback });
        self.factory.edges.push(EdgeFactory { router, input_loop });
    }

    /// A stream's position among its component's. One of dead letters is added if it is new.
    fn index_of<T, A>(&mut self, Stream { component, which, .. }: Stream<T, A>) -> usize {
        let streams = &mut self.graph.components[component].streams;
        let (letters_of, make) = match which {
            Which::Declared(index) => return index,
            Which::Letters(input, make) => (Some(input), make),
        };
        streams.iter().position(|stream| stream.letters_of == letters_of).unwrap_or_else(|| {
            streams
                .push(StreamSpec { letters_of, ..make().buffer().describe("dead_letters", true) });
            self.factory.letters.push((component, make));
            streams.len() - 1
        })
    }
}

fn declare<C, O: Outputs>(name: &str, kind: ComponentKind, options: Options) -> ComponentSpec {
    let (mut outputs, mut streams, mut queryables) = (O::default(), Vec::new(), Vec::new());
    outputs.each(|output| {
        let name = O::NAMES[streams.len()];
        streams.push(output.buffer().describe(name, O::OPTIONAL.contains(&name)));
    });
    outputs.each_state(|name, state| queryables.push(state.describe(name)));
    let position = outputs.position().map(|(name, _)| name);
    ComponentSpec {
        name: name.into(),
        kind,
        type_name: type_name::<C>(),
        is_async: false,
        options,
        streams,
        steps: Vec::new(),
        has_state: !queryables.is_empty(),
        has_table: queryables.iter().any(|state| state.kind == StateKind::Table),
        states: position.into_iter().chain(queryables.iter().map(|state| state.name)).collect(),
        queryables,
        makes_requests: false,
        ticks: false,
        needs_watermarks: false,
        recovery: None,
    }
}

fn cloning<C: Clone + Send + 'static>(component: C) -> impl Fn() -> Instance<C> + Send {
    move || {
        let component = component.clone();
        Box::new(move |_| Ok(component))
    }
}

fn building<C, Role, R: Built<C, Role>>(
    build: impl FnMut(&Context) -> R + Send + 'static,
) -> impl Fn() -> Instance<C> + Send + 'static
where
    C: 'static,
    Role: 'static,
{
    type Build<C> = dyn FnMut(&Context) -> Result<C, crate::Fault> + Send;
    let mut build = build;
    let build: Arc<Mutex<Build<C>>> = Arc::new(Mutex::new(move |ctx: &Context| build(ctx).built()));
    move || {
        let build = build.clone();
        Box::new(move |ctx| build.lock()(ctx))
    }
}
