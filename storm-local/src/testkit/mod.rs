//! Tests for your components and topologies, with no threads and no real waiting.
//!
//! [`BoltHarness`] and [`SpoutHarness`] test one component. A [`Simulator`] runs a whole topology
//! from a seed, with injected faults and crashes. All three drive the real executors, on one thread and a
//! virtual clock. They block on a runtime of their own, so use them in a plain `#[test]`.

mod bolt_harness;
mod bolt_setup;
mod crashes;
mod memory_store;
mod outcomes;
mod platform;
mod simulation;
mod spout_harness;
mod steps;
mod trace;

pub use bolt_harness::BoltHarness;
pub use bolt_setup::BoltSetup;
pub use memory_store::MemoryStore;
pub(crate) use platform::Virtual;
pub use simulation::{Simulation, Simulator};
pub use spout_harness::SpoutHarness;

use storm_core::grouping::{Chosen, Grouping};
use storm_core::macro_support::state::{KeyOf, ReachesAll};

/// Wires a harness's one sender to its one receiver. It has the function that finds a tuple's key, if
/// that is needed.
#[derive(Clone)]
struct Only<F = ()>(F);

impl<T, F: Clone + Send + 'static> Grouping<T> for Only<F> {
    fn choose(&mut self, _: &T, chosen: &mut Chosen) {
        chosen.add(0);
    }
}

#[diagnostic::do_not_recommend]
impl ReachesAll for Only {}

#[diagnostic::do_not_recommend]
impl<T, K, N, F: Fn(&T) -> K + Clone + Send + 'static> KeyOf<T, K, N> for Only<F> {
    fn copy_key(&self, tuple: &T, slot: &mut Option<K>) {
        *slot = Some(self.0(tuple));
    }
}
