use std::sync::Arc;
use std::time::Instant;

use crate::Config;
use crate::engine::TaskFactory;
use crate::topology::layout::Layout;
use crate::topology::{Graph, InvalidTopology, Problem, check};

/// Components and their wiring, ready to submit. Make one with `topology!` or a
/// [`TopologyBuilder`](crate::TopologyBuilder).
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

    /// Makes the same checks, and those of a configuration.
    ///
    /// # Errors
    /// With every problem found.
    pub fn check_with(&self, config: &Config) -> Result<(), InvalidTopology> {
        let mut problems = check::graph_problems(&self.graph);
        problems.extend(check::setting_problems(config.settings()));
        problems
            .extend(check::state_problems(&self.graph, self.graph.checkpoints(config).as_ref()));
        InvalidTopology::unless_empty(problems)
    }

    /// The same, for when each worker is a process.
    #[doc(hidden)]
    pub fn check_for_processes(&self, config: &Config) -> Result<(), InvalidTopology> {
        self.check_with(config)?;
        let lacks_store = self.graph.checkpoints(config).is_some_and(|it| it.store.is_none());
        InvalidTopology::unless_empty(Vec::from_iter(
            lacks_store.then_some(Problem::ProcessesWithoutStore),
        ))
    }

    /// Checks it, and takes it apart for a runtime.
    #[doc(hidden)]
    pub fn lay_out(
        self,
        name: &str,
        config: Config,
        start: Instant,
        seed: u64,
    ) -> Result<(Arc<Layout>, TaskFactory), InvalidTopology> {
        self.check_with(&config)?;
        Ok((Arc::new(Layout::new(name, config, self.graph, start, seed)), self.factory))
    }
}

impl std::fmt::Debug for Topology {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.graph.fmt(f)
    }
}
