//! The edges that have carried untracked tuples, in any worker.
//!
//! Nothing replays those if a worker dies, and nothing has counted them. So the run cannot succeed if
//! such an edge starts at that worker or leads to it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use storm_core::engine::Layout;

use crate::runtime::peer::Processes;

/// By edge.
pub struct UntrackedEdges(Vec<AtomicBool>);

impl UntrackedEdges {
    pub fn new(layout: &Layout) -> Self {
        Self(layout.graph.edges.iter().map(|_| false.into()).collect())
    }

    pub fn contains(&self, edge: usize) -> bool {
        self.0[edge].load(Relaxed)
    }

    pub fn insert(&self, edge: usize) {
        self.0[edge].store(true, Relaxed);
    }

    pub fn to_vec(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&edge| self.contains(edge)).collect()
    }

    /// Whether the worker has a task that emits untracked tuples, or is downstream of some.
    pub fn touch(&self, worker: usize, layout: &Layout, processes: &Processes) -> bool {
        let is_there = |component| processes.of_component(component).contains(&worker);
        self.to_vec().into_iter().any(|edge| {
            let edge = &layout.graph.edges[edge];
            let reached = layout.graph.downstream(edge.to, |_| true);
            is_there(edge.from)
                || is_there(edge.to)
                || (0..reached.len()).any(|component| reached[component] && is_there(component))
        })
    }
}
