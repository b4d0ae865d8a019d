//! Tests for your components and topologies, with no threads and no real waiting.
//!
//! [`BoltHarness`] and [`SpoutHarness`] test one component. A [`Simulator`] runs a whole topology
//! from a seed, with injected faults. All three drive the real executors, on one thread and a
//! virtual clock. They block on a runtime of their own, so use them in a plain `#[test]`.

mod bolt_harness;
mod memory_store;
mod platform;
mod simulation;
mod spout_harness;
mod trace;

pub use bolt_harness::{BoltHarness, BoltSetup};
pub use memory_store::MemoryStore;
pub(crate) use platform::Virtual;
pub use simulation::{Simulation, Simulator};
pub use spout_harness::SpoutHarness;

use storm_core::grouping::{Chosen, Grouping};

/// Wires a harness's one sender to its one receiver.
#[derive(Clone)]
struct Only;

impl<T> Grouping<T> for Only {
    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        chosen.add(0);
    }
}
