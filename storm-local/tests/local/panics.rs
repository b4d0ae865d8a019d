//! A panic in the user's `Clone` or `Drop` ends the run with an error, after every cleanup.

use storm_core::grouping::{Chosen, Grouping};
use storm_core::hook::{WorkerHook, WorkerInfo};
use test_support::assert_mentions;

use crate::support::*;
use Fragile::{InClone, InDrop, OnlyItsClones, OnlyTheOriginal, Sound};

/// A worker hook, a grouping and a bolt.
enum Fragile {
    InClone,
    InDrop,
    /// As `InDrop`, but its clones are sound.
    OnlyTheOriginal,
    /// Its clones are `InDrop`.
    OnlyItsClones,
    Sound,
}

impl Clone for Fragile {
    fn clone(&self) -> Self {
        match self {
            Self::InClone => panic!("no copies"),
            Self::InDrop | Self::OnlyItsClones => Self::InDrop,
            Self::OnlyTheOriginal | Self::Sound => Self::Sound,
        }
    }
}

impl Drop for Fragile {
    fn drop(&mut self) {
        assert!(!matches!(self, Self::InDrop | Self::OnlyTheOriginal), "no goodbyes");
    }
}

impl WorkerHook for Fragile {}

impl Grouping<u64> for Fragile {
    fn choose(&mut self, _: &u64, chosen: &mut Chosen) {
        chosen.add(0);
    }
}

#[bolt]
impl Fragile {
    fn execute(&mut self, _: u64) {}
}

/// A worker hook and a bolt, which log how they begin and end.
#[derive(Clone, Default)]
struct Witness(Log<&'static str>);

impl WorkerHook for Witness {
    fn start(&mut self, _: &WorkerInfo<'_>) -> Result<(), Fault> {
        self.0.push("start");
        Ok(())
    }

    fn shutdown(&mut self, _: &WorkerInfo<'_>) {
        self.0.push("shutdown");
    }
}

#[bolt]
impl Witness {
    fn prepare(&mut self) {
        self.0.push("prepare");
    }

    fn execute(&mut self, _: u64) {}

    fn cleanup(&mut self) {
        self.0.push("cleanup");
    }
}

/// Returns the run's error, having checked that all that began has ended.
fn error_with(hook: Fragile, grouping: Fragile, [first, second]: [Fragile; 2]) -> RunError {
    let witness = Witness::default();
    let topology = topology! {
        spout numbers(tasks = 2) = Numbers::new(0..3);
        bolt witness(tasks = 2) = witness.clone();
        bolt first = first;
        bolt second = second;
        numbers => witness by custom(grouping);
        numbers => first by shuffle;
        numbers => second by shuffle;
    };
    let config = Config::default().worker_hook(witness.clone()).worker_hook(hook);
    let sim = simulate(config, topology);
    sim.advance(secs(10));
    assert_eq!(sim.metrics().status, storm_local::metrics::Status::Ended);
    let count = |what| witness.0.lock().iter().filter(|said| **said == what).count();
    assert_eq!((count("start"), count("prepare")), (count("shutdown"), count("cleanup")));
    sim.wait().unwrap_err()
}

#[test]
fn in_a_worker_hooks_clone() {
    let error = error_with(InClone, Sound, [Sound, Sound]);
    assert_mentions(error, &["a hook of worker 0 failed in clone", "no copies"]);
}

#[test]
fn in_a_worker_hooks_drop() {
    for hook in [OnlyItsClones, InDrop] {
        let error = error_with(hook, Sound, [Sound, Sound]);
        assert_mentions(error, &["a hook of worker 0 failed in drop", "no goodbyes"]);
    }
}

#[test]
fn in_a_components_clone() {
    // The other bolt has been cloned by then, and that clone has to be dropped.
    let error = error_with(Sound, Sound, [OnlyItsClones, InClone]);
    assert_mentions(error, &["bolt `second` (task 6) failed in clone", "no copies"]);
}

#[test]
fn in_a_groupings_clone() {
    let error = error_with(Sound, InClone, [Sound, Sound]);
    assert_mentions(error, &["spout `numbers` (task 1) failed in clone", "no copies"]);
}

#[test]
fn in_a_groupings_drop() {
    let error = error_with(Sound, OnlyItsClones, [Sound, Sound]);
    assert_mentions(error, &["spout `numbers`", "no goodbyes"]);
}

#[test]
fn in_the_drop_of_what_tasks_are_cloned_from() {
    let error = error_with(Sound, Sound, [OnlyTheOriginal, OnlyTheOriginal]);
    assert_mentions(error, &["`first`", "no goodbyes"]);
    let error = error_with(Sound, OnlyTheOriginal, [Sound, Sound]);
    assert_mentions(error, &["grouping from `numbers` to `witness`", "no goodbyes"]);
}
