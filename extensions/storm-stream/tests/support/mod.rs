//! Seeded events, a spout that can go back over them, and a runner that crashes and rescales.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::sync::Arc;
use std::time::Duration;

use storm_core::prelude::*;
use storm_core::{Topology, Tuple};
use storm_local::Checkpoints;
use storm_local::testkit::{MemoryStore, Simulator};
use storm_macros::{spout, tuple};

pub fn time(millis: i64) -> Timestamp {
    Timestamp::from_millis(millis)
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[tuple]
#[derive(Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub key: u64,
    #[time]
    pub at: Timestamp,
    pub id: u64,
}

/// Events on both sides of time 0, with ties and gaps. None is over `disorder` ms older than one before it.
pub fn events(seed: u64, count: u64, keys: u64, disorder: u64) -> Vec<Event> {
    let (mut dice, mut now) = (fastrand::Rng::with_seed(seed), -50);
    let event = |id| {
        now += if dice.u8(..16) == 0 { dice.i64(0..=40) } else { dice.i64(0..=2) };
        Event { key: dice.u64(..keys), at: time(now - dice.i64(0..=disorder as i64)), id }
    };
    (0..count).map(event).collect()
}

/// Emits the tuples, which its tasks take in turn. It pauses now and then, so that checkpoints fall among them.
#[derive(Clone)]
pub struct Replay<T>(Arc<[T]>);

pub fn replay<T>(tuples: impl IntoIterator<Item = T>) -> Replay<T> {
    Replay(tuples.into_iter().collect())
}

#[spout]
impl<T: Tuple + Sync> Replay<T> {
    fn next_tuple(
        &mut self,
        next: &mut Position<usize>,
        out: &mut SpoutOut<T>,
        ctx: &Context,
    ) -> Next {
        let Some(tuple) = self.0.get(**next * ctx.task_count() + ctx.task_index()) else {
            return Next::Done;
        };
        out.emit(tuple.clone());
        **next += 1;
        if next.is_multiple_of(8) { Next::Sleep(ms(10)) } else { Next::Ready }
    }
}

/// Runs to the end through crashes, on 1 to 3 workers. Each run is given a parallelism from 1 to 4.
pub fn through_crashes(seed: u64, topology: impl FnMut(usize) -> Topology) {
    through_crashes_on(Simulator::new(seed), seed, topology);
}

/// The same, on a simulator that may have faults of its own.
pub fn through_crashes_on(
    simulator: Simulator,
    seed: u64,
    mut topology: impl FnMut(usize) -> Topology,
) {
    let mut dice = fastrand::Rng::with_seed(seed);
    let checkpoints = Checkpoints::store(MemoryStore::new()).every(ms(30));
    let config = Config::default().workers(dice.usize(1..=3)).checkpoints(checkpoints);
    if let Err(error) = simulator.run_through_crashes(config, |_| topology(dice.usize(1..=4))) {
        panic!("seed {seed}: {error}");
    }
}
