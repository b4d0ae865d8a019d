//! Fanout components into a graph, and reading that graph at run time.

mod builder;
mod check;
mod graph;
mod handles;
mod options;

pub use builder::TopologyBuilder;
pub use check::{InvalidTopology, Problem};
pub use graph::{ComponentKind, ComponentSpec, EdgeSpec, Graph, StreamSpec};
pub use handles::{Addressed, BoltNode, Grouped, Link, SpoutNode, Stream};
pub use options::Options;

use crate::engine::TaskFactory;

/// Components and their fanout, ready to submit. Make one with `topology!` or a
/// [`TopologyBuilder`].
#[must_use = "a topology does nothing until it is submitted"]
pub struct Topology {
    pub(crate) graph: Graph,
    pub(crate) factory: TaskFactory,
}

impl Topology {
    /// The declared components, streams, fields and edges.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Makes the checks that need values known only at run time. Submitting does this too.
    ///
    /// # Errors
    /// With every problem found.
    pub fn check(&self) -> Result<(), InvalidTopology> {
        InvalidTopology::unless_empty(check::graph_problems(&self.graph))
    }

    #[doc(hidden)]
    pub fn check_with(&self, config: &crate::Config) -> Result<(), InvalidTopology> {
        let mut problems = check::graph_problems(&self.graph);
        problems.extend(check::setting_problems(config.settings()));
        InvalidTopology::unless_empty(problems)
    }
}

impl std::fmt::Debug for Topology {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.graph.fmt(f)
    }
}
