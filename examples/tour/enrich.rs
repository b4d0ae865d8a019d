//! `cargo run --example enrich`
//!
//! An async bolt looks up 50 readings' stations at a time. The service's outage is a transient
//! fault, which costs no reading; an unknown station is a permanent one, and a dead letter at once.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use storm_core::prelude::*;
use storm_local::{DeadLetter, LocalCluster, Reliable};
use storm_macros::{bolt, topology, tuple};
use tokio::time::{Instant, sleep};

#[tuple]
struct Reading {
    number: u32,
    station: u32,
}

#[tuple]
struct Located {
    number: u32,
    place: String,
}

/// Stands for the client of a remote service, which is down at first.
#[derive(Clone)]
struct Directory {
    down_until: Instant,
}

impl Directory {
    async fn place_of(&self, station: u32) -> Result<Option<&'static str>, &'static str> {
        sleep(Duration::from_millis(20)).await;
        if Instant::now() < self.down_until {
            return Err("the directory is down");
        }
        Ok(["coast", "valley", "summit"].get(station as usize).copied())
    }
}

struct Locate(Directory);

#[bolt]
impl Locate {
    async fn execute(&self, input: Reading, out: &mut Out<Located>) -> Result<(), Fault> {
        let Reading { number, station } = input;
        let place = self.0.place_of(station).await.map_err(Fault::transient)?;
        let place = place.ok_or_else(|| Fault::permanent(format!("no station {station}")))?;
        out.emit(Located { number, place: place.into() });
        Ok(())
    }
}

/// Sends tuples of any type out of the topology.
#[derive(Clone)]
struct Collect<T>(Sender<T>);

#[bolt]
impl<T: Tuple> Collect<T> {
    fn execute(&mut self, input: T) -> Result<(), Fault> {
        Ok(self.0.send(input)?)
    }
}

fn enrich(outage: Duration, good: Sender<Located>, dead: Sender<DeadLetter<Reading>>) -> Topology {
    let readings = (1..=300).map(|number| {
        let station = if number % 100 == 0 { 404 } else { number % 3 };
        Reading { number, station }
    });
    topology! {
        spout readings = Reliable::iter(readings).max_tries(3);
        bolt locate(concurrency = 50) = |_| Locate(Directory { down_until: Instant::now() + outage });
        bolt store = Collect(good);
        bolt quarantine = Collect(dead);

        readings              => locate     by shuffle;
        locate                => store      by shuffle;
        readings.dead_letters => quarantine by shuffle;
    }
}

fn main() -> anyhow::Result<()> {
    let ((good, located), (dead, dead_letters)) = (mpsc::channel(), mpsc::channel());
    let topology = enrich(Duration::from_millis(500), good, dead);
    let report = LocalCluster::new().submit("enrich", Config::default(), topology)?.wait()?;

    println!("{} readings located, after {} failures", located.try_iter().count(), report.failed);
    for DeadLetter { tuple, cause, .. } in dead_letters.try_iter() {
        println!("dead letter: {tuple:?} failed {cause}");
    }
    Ok(())
}

#[test]
fn a_long_outage_costs_nothing_and_only_bad_readings_are_dead_letters() {
    let ((good, located), (dead, dead_letters)) = (mpsc::channel(), mpsc::channel());
    let topology = enrich(Duration::from_secs(120), good, dead);
    let simulation = storm_local::testkit::Simulator::new(1).start(Config::default(), topology);
    assert!(simulation.unwrap().wait().unwrap().elapsed >= Duration::from_secs(120));

    let mut dead: Vec<_> = dead_letters.try_iter().map(|it| (it.tuple.number, it.tries)).collect();
    dead.sort_unstable();
    assert_eq!(dead, [(100, 1), (200, 1), (300, 1)]);
    assert_eq!(located.try_iter().count(), 297);
}
