//! Turns typed components and edges into a graph, and the factory of its tasks.

pub mod built;
pub mod handles;
pub mod topology;

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;

use built::Built;
use handles::{BoltNode, IsDirect, Link, SpoutNode, Stream, TakesGrouping};
use parking_lot::Mutex;
use topology::Topology;

use crate::engine::exchange::router::{self, Router};
use crate::engine::task::factory::{EdgeFactory, Instance};
use crate::engine::task::mode::{BoltMode, SpoutMode};
use crate::engine::{Task, TaskFactory};
use crate::grouping::{Grouping, GroupingSpec};
use crate::topology::{ComponentKind, ComponentSpec, EdgeSpec, Graph, Options};
use crate::{Bolt, Context, Outputs, Spout, Tuple};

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
        spout: S,
    ) -> SpoutNode<S::Outputs> {
        let options = if spout.needs_pool() { options.shared_pool(true) } else { options };
        self.add_spout(name, options, cloning(spout))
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
        self.add_bolt(name, options, cloning(bolt))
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
    pub fn connect<T: Tuple, A: TakesGrouping>(
        &mut self,
        link: Link<T, A>,
        grouping: impl Grouping<T>,
    ) {
        let spec = grouping.describe();
        let router = move || router::erase(grouping.clone());
        self.add_edge(link, spec, Some(Box::new(router)));
    }

    /// Subscribes a bolt to a direct stream.
    pub fn connect_direct<T: Tuple, A: IsDirect>(&mut self, link: Link<T, A>) {
        self.add_edge(link, GroupingSpec::named("direct"), None);
    }

    /// Says that a stream needs no subscriber.
    pub fn discard<T, A>(&mut self, stream: Stream<T, A>) {
        self.graph.components[stream.component].streams[stream.index].discarded = true;
    }

    /// Says that no stream of the components added so far needs a subscriber.
    pub fn discard_all(&mut self) {
        let streams = self.graph.components.iter_mut().flat_map(|spec| &mut spec.streams);
        streams.for_each(|stream| stream.discarded = true);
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
        spec.is_async = S::Mode::IS_ASYNC;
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

    fn add_edge<T, A>(
        &mut self,
        link: Link<T, A>,
        grouping: GroupingSpec,
        router: Option<Box<dyn Fn() -> Box<dyn Router> + Send>>,
    ) {
        let Link { stream, to, feedback, input_loop } = link;
        let (from, stream) = (stream.component, stream.index);
        self.graph.edges.push(EdgeSpec { from, stream, to, grouping, feedback });
        self.factory.edges.push(EdgeFactory { router, input_loop });
    }
}

fn declare<C, O: Outputs>(name: &str, kind: ComponentKind, options: Options) -> ComponentSpec {
    let mut streams = Vec::new();
    O::default().each(|output| {
        let name = O::NAMES[streams.len()];
        streams.push(output.buffer().describe(name, O::OPTIONAL.contains(&name)));
    });
    let (name, type_name) = (name.into(), type_name::<C>());
    ComponentSpec { name, kind, type_name, is_async: false, options, streams, ticks: false }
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
