//! Where keys go on a running topology.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Sender};

use consistent_hash::ConsistentHash;
use storm_core::prelude::*;
use storm_local::{LocalCluster, RunError};
use storm_macros::{bolt, spout, topology, tuple};

const KEYS: usize = 10_000;

#[tuple]
struct Reading {
    celsius: f64,
    sensor: String,
}

/// Each task emits one reading for each sensor.
#[derive(Clone)]
struct Readings(std::ops::Range<usize>);

#[spout]
impl Readings {
    fn next_tuple(&mut self, out: &mut SpoutOut<Reading>) -> Next {
        let Some(number) = self.0.next() else { return Next::Done };
        out.emit(Reading { celsius: 20.0, sensor: format!("sensor-{number}") });
        Next::Ready
    }
}

#[derive(Clone)]
struct Record(Sender<(String, usize)>);

#[bolt]
impl Record {
    fn execute(&mut self, input: Reading, ctx: &Context) {
        self.0.send((input.sensor, ctx.task_index())).unwrap();
    }
}

/// Every arrival of a sensor at a task, from three senders.
fn route(field: &'static str, tasks: usize) -> Result<Vec<(String, usize)>, RunError> {
    let (sender, arrivals) = mpsc::channel();
    let topology = topology! {
        spout readings(tasks = 3) = Readings(0..KEYS);
        bolt record(tasks = tasks) = Record(sender);

        readings => record by custom(ConsistentHash::on(field));
    };
    LocalCluster::new().submit("routing", Config::default(), topology).unwrap().wait()?;
    Ok(arrivals.try_iter().collect())
}

fn owners(tasks: usize) -> BTreeMap<String, usize> {
    route("sensor", tasks).unwrap().into_iter().collect()
}

#[track_caller]
fn assert_is_about_a_share(keys: usize, tasks: usize) {
    let share = KEYS / tasks;
    assert!(keys.abs_diff(share) < share / 5, "{keys} keys, where a fair share is {share}");
}

#[test]
fn equal_keys_meet_whichever_task_sends_them() {
    let arrivals = route("sensor", 5).unwrap();
    assert_eq!(arrivals.len(), 3 * KEYS);
    assert_eq!(BTreeSet::from_iter(arrivals).len(), KEYS);
}

#[test]
fn every_task_gets_a_fair_share() {
    let owners = owners(8);
    for task in 0..8 {
        assert_is_about_a_share(owners.values().filter(|&&owner| owner == task).count(), 8);
    }
}

#[test]
fn a_new_task_takes_its_share_and_nothing_else_moves() {
    let (before, after) = (owners(7), owners(8));
    let moved: Vec<_> = after.iter().filter(|&(key, owner)| before[key] != *owner).collect();
    assert!(moved.iter().all(|&(_, &owner)| owner == 7));
    assert_is_about_a_share(moved.len(), 8);
}

#[test]
fn an_unknown_field_ends_the_run_and_lists_the_real_ones() {
    let error = route("censor", 2).unwrap_err().to_string();
    assert!(error.contains(r#"field `censor`; group by one of ["celsius", "sensor"]"#), "{error}");
}

#[test]
fn a_field_that_is_no_key_ends_the_run_and_names_its_type() {
    let error = route("celsius", 2).unwrap_err().to_string();
    assert!(error.contains("`celsius` is of type `f64`, which cannot be a key"), "{error}");
}
