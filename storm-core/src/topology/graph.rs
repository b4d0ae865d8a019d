use std::any::TypeId;
use std::sync::Arc;

use super::Options;
use super::grouping_spec::GroupingSpec;
use crate::checkpoint::Policy;
use crate::checkpoint::lookup::Queryable;
use crate::{Config, FieldSpec};

/// What a topology declares.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Graph {
    /// The spouts and bolts, in the order that they were declared.
    pub components: Vec<ComponentSpec>,
    /// The subscriptions.
    pub edges: Vec<EdgeSpec>,
}

impl Graph {
    /// The component called `name`.
    pub fn component(&self, name: &str) -> Option<&ComponentSpec> {
        self.position(name).map(|position| &self.components[position])
    }

    /// Where the component called `name` is in [`components`](Self::components).
    pub fn position(&self, name: &str) -> Option<usize> {
        self.components.iter().position(|component| &*component.name == name)
    }

    /// The stream that `edge` subscribes to.
    pub fn stream_of(&self, edge: &EdgeSpec) -> &StreamSpec {
        &self.components[edge.from].streams[edge.stream]
    }

    /// The edges into the component at this position.
    pub fn inputs(&self, component: usize) -> impl Iterator<Item = &EdgeSpec> {
        self.edges.iter().filter(move |edge| edge.to == component)
    }

    /// The edges out of the component at this position.
    pub fn outputs(&self, component: usize) -> impl Iterator<Item = &EdgeSpec> {
        self.edges.iter().filter(move |edge| edge.from == component)
    }

    /// How it takes checkpoints under this configuration, if it is stateful.
    pub(crate) fn checkpoints(&self, config: &Config) -> Option<Policy> {
        let has_state = self.components.iter().any(|spec| spec.has_state);
        config.checkpoints.clone().or_else(|| has_state.then(Policy::default))
    }

    /// Whether two streams of the component at this position lead to the same queues.
    pub(crate) fn has_converging_streams(&self, component: usize) -> bool {
        let own = self.outputs(component).filter(|edge| self.stream_of(edge).letters_of.is_none());
        let queues: Vec<_> = own.map(EdgeSpec::queue).collect();
        queues.iter().enumerate().any(|(at, queue)| queues[..at].contains(queue))
    }

    /// Which components can be reached from the one at this position, over one or more of the edges
    /// that `follow` accepts.
    pub fn downstream(&self, component: usize, follow: impl Fn(&EdgeSpec) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.components.len()];
        let mut frontier = vec![component];
        while let Some(from) = frontier.pop() {
            for edge in self.outputs(from).filter(|edge| follow(edge)) {
                if !std::mem::replace(&mut reached[edge.to], true) {
                    frontier.push(edge.to);
                }
            }
        }
        reached
    }

    /// By component: whether it makes watermarks, or they reach it.
    pub(crate) fn watermarked(&self) -> Vec<bool> {
        let mut all: Vec<_> =
            self.components.iter().map(|it| it.options.disorder.is_some()).collect();
        for spout in (0..all.len()).filter(|&at| self.components[at].options.disorder.is_some()) {
            let reached = self.downstream(spout, |edge| !edge.feedback);
            all.iter_mut().zip(reached).for_each(|(is_marked, reached)| *is_marked |= reached);
        }
        all
    }
}

/// Whether a component is a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ComponentKind {
    /// A source of tuples.
    Spout,
    /// A processor of tuples.
    Bolt,
}

impl std::fmt::Display for ComponentKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Spout => "spout",
            Self::Bolt => "bolt",
        })
    }
}

/// A spout or bolt.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComponentSpec {
    /// Its name in the topology.
    pub name: Arc<str>,
    /// Spout or bolt.
    pub kind: ComponentKind,
    /// Its Rust type.
    pub type_name: &'static str,
    /// Whether its `next_tuple` or `execute` is async.
    pub is_async: bool,
    /// Its parallelism and other options.
    pub options: Options,
    /// Its streams. The first is the default.
    pub streams: Vec<StreamSpec>,
    /// The names of the steps of a chain that it runs, if it is made of those.
    pub steps: Vec<String>,
    /// Whether it is a bolt that takes managed state.
    pub has_state: bool,
    /// Whether some of that is a [`SharedTable`](crate::SharedTable).
    pub has_table: bool,
    /// The names of its states, or of its position.
    pub states: Vec<&'static str>,
    pub(crate) queryables: Vec<Queryable>,
    pub(crate) makes_requests: bool,
    pub(crate) ticks: bool,
    /// Of a bolt, unless a closure builds it.
    pub(crate) needs_watermarks: bool,
    /// Of a spout, unless a closure builds it.
    pub(crate) recovery: Option<Recovery>,
}

impl ComponentSpec {
    /// The name of each of a bolt's states, with the type of its keys as errors spell it.
    pub fn state_keys(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.queryables.iter().map(|state| {
            let [key, _] = state.outlines();
            (state.name, key)
        })
    }
}

/// What a spout does when a stateful topology starts from a checkpoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recovery {
    /// It goes back to where it was at that checkpoint.
    pub rewinds: bool,
    /// Without a checkpoint, it would start from a place that is kept outside, as by a Kafka group.
    pub remembers_place: bool,
}

/// A stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamSpec {
    /// Its name.
    pub name: &'static str,
    /// The Rust type of its tuples.
    pub tuple_type: &'static str,
    /// The fields of its tuples.
    pub fields: &'static [FieldSpec],
    /// Whether the sender names each tuple's task.
    pub direct: bool,
    /// Whether it is wired to `_`.
    pub discarded: bool,
    /// Whether its tuples have an event time.
    pub has_time: bool,
    pub(crate) optional: bool,
    /// For a bolt's dead letters, the type of input that they hold.
    pub(crate) letters_of: Option<TypeId>,
}

/// A bolt's subscription to a stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EdgeSpec {
    /// The sender's position among the components.
    pub from: usize,
    /// The stream's position among the sender's streams.
    pub stream: usize,
    /// The bolt's position among the components.
    pub to: usize,
    /// How tuples are divided among the bolt's tasks.
    pub grouping: GroupingSpec,
    /// Whether it closes a cycle.
    pub feedback: bool,
}

impl EdgeSpec {
    /// Edges that agree on this lead to the same queues. A bolt has others for feedback.
    pub(crate) fn queue(&self) -> (usize, bool) {
        (self.to, self.feedback)
    }
}

/// Marks a stream whose tuples are routed by a grouping.
pub enum Grouped {}

/// Marks a direct stream.
pub enum Addressed {}
