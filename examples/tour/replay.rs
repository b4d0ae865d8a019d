//! `cargo run --example replay`
//!
//! A bolt's error fails the tuple, and the spout gets its id back to emit it again.
//! `storm_local::Reliable` is this spout ready-made, with back-off and a limit on tries.

use std::collections::{HashSet, VecDeque};

use storm_core::prelude::*;
use storm_local::{LocalCluster, Report};
use storm_macros::{bolt, spout, topology, tuple};

#[tuple]
struct Parcel {
    number: u32,
}

#[derive(Clone)]
struct Depot {
    waiting: VecDeque<u32>,
}

#[spout]
impl Depot {
    fn next_tuple(&mut self, out: &mut SpoutOut<Parcel, u32>) -> Next {
        let Some(number) = self.waiting.pop_front() else { return Next::Done };
        out.emit_with_id(Parcel { number }, number);
        Next::Ready
    }

    fn ack(&mut self, number: u32) {
        println!("parcel {number} was delivered");
    }

    /// After this the spout is asked for tuples again, even if it has said `Done`.
    fn fail(&mut self, number: u32, why: Failure) {
        println!("parcel {number} failed {why}");
        self.waiting.push_back(number);
    }
}

/// Delivers every third parcel only at the second try.
#[derive(Clone, Default)]
struct Deliver {
    tried: HashSet<u32>,
}

#[bolt]
impl Deliver {
    fn execute(&mut self, parcel: Parcel) -> Result<(), &'static str> {
        let is_first_try = self.tried.insert(parcel.number);
        if is_first_try && parcel.number.is_multiple_of(3) { Err("nobody home") } else { Ok(()) }
    }
}

fn run() -> anyhow::Result<Report> {
    let topology = topology! {
        spout depot = Depot { waiting: (1..=9).collect() };
        bolt deliver(executors = 2) = Deliver::default();

        depot => deliver by fields(number);
    };
    Ok(LocalCluster::new().submit("replay", Config::default(), topology)?.wait()?)
}

fn main() -> anyhow::Result<()> {
    let Report { emitted, acked, replays, .. } = run()?;
    println!("{emitted} emitted, {acked} acked, {replays} replayed");
    Ok(())
}

#[test]
fn every_parcel_arrives_and_only_failures_are_replayed() {
    let report = run().unwrap();
    assert_eq!((report.emitted, report.acked, report.replays), (12, 9, 3));
}
