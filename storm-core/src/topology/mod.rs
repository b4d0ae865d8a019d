//! Wiring components into a graph, and reading that graph at run time.

pub(crate) mod check;
mod graph;
pub(crate) mod grouping_spec;
pub(crate) mod layout;
mod options;

pub use check::{InvalidTopology, Problem};
#[doc(hidden)]
pub use graph::Recovery;
pub use graph::{Addressed, ComponentKind, ComponentSpec, EdgeSpec, Graph, Grouped, StreamSpec};
pub use options::Options;

pub use crate::builder::TopologyBuilder;
pub use crate::builder::built::Built;
pub use crate::builder::handles::{BoltNode, DynNode, Link, SpoutNode, Stream};
pub use crate::builder::topology::Topology;
