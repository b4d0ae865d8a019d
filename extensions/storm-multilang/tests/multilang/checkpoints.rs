//! Children in a stateful topology.

use storm_core::prelude::*;
use storm_local::{Checkpoints, LocalCluster, Reliable};
use storm_macros::{bolt, spout, topology};
use test_support::{Gather, ms};

use crate::support::*;

/// Counts up to 40, slowly enough for checkpoints to come between.
#[derive(Clone)]
struct Counter;

#[spout]
impl Counter {
    fn next_tuple(&mut self, next: &mut Position<u64>, out: &mut SpoutOut<u64>) -> Next {
        if **next == 40 {
            return Next::Done;
        }
        out.emit(**next);
        **next += 1;
        Next::Sleep(ms(10))
    }
}

/// Ends the run at a number, with no further checkpoint.
#[derive(Clone)]
struct Crash(u64);

#[bolt]
impl Crash {
    fn execute(&mut self, number: u64) -> Result<(), Fault> {
        if number == self.0 { Err(Fault::permanent("a crash")) } else { Ok(()) }
    }
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_checkpoint_waits_for_all_that_a_child_emits() {
    let (folder, gather) = (tempfile::tempdir().unwrap(), Gather::<u64>::new());
    for crash_at in [15, 30, u64::MAX] {
        let topology = topology! {
            spout numbers = Counter;
            bolt late = pystorm("Late").bolt::<u64>();
            bolt gather = gather.clone();
            bolt crash = Crash(crash_at);
            numbers => late by shuffle;
            late => gather by global;
            late => crash by global;
        };
        let config = Config::default().checkpoints(Checkpoints::folder(&folder).every(ms(10)));
        assert_eq!(submit(config, topology).wait().is_ok(), crash_at == u64::MAX);
    }
    assert_eq!(gather.result.all(), Vec::from_iter(0..40));
    assert!(gather.calls.len() < 16 + 31 + 40, "no run resumed");
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn the_tuples_of_a_child_that_dies_are_sent_to_the_next() {
    for always in [false, true] {
        let scratch = tempfile::tempdir().unwrap();
        let child = pystorm("Accident").conf("scratch", scratch.path().to_str().unwrap());
        let (gather, letters) = (Gather::<u64>::new(), Log::<storm_core::DeadLetter<u64>>::new());
        let policy = storm_core::RetryPolicy::default().max_tries(2);
        let topology = topology! {
            spout numbers = Reliable::iter(0..20_u64);
            bolt child(retries = policy) = child.conf("accident", "exit").conf("always", always).bolt::<u64>();
            bolt gather = gather.clone();
            bolt letters = letters.clone();
            numbers => child by shuffle;
            child => gather by global;
            child.dead_letters => letters by global;
        };
        run(topology).unwrap();
        let lost = Vec::from_iter(letters.all().iter().map(|letter| letter.tuple));
        assert_eq!(lost, Vec::from_iter(always.then_some(13)));
        assert_eq!(gather.result.sorted(), Vec::from_iter((0..20).filter(|it| !lost.contains(it))));
    }
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_spout_is_acked_by_checkpoints_and_a_batching_bolt_gets_its_ticks() {
    let (folder, sums) = (tempfile::tempdir().unwrap(), Gather::<u64>::new());
    let start = |accepts| {
        let topology = topology! {
            spout numbers(at_least_once = accepts) = pystorm("Numbers").spout::<u64>();
            bolt sum(tick = ms(50)) = pystorm("Sum").bolt::<u64>();
            bolt sums = sums.clone();
            numbers => sum by shuffle;
            sum => sums by global;
        };
        let config = Config::default().checkpoints(Checkpoints::folder(&folder).every(ms(10)));
        LocalCluster::new().submit("test", config, topology)
    };
    assert_mentions(start(false).err().unwrap(), &["numbers", "at_least_once"]);
    start(true).unwrap().wait().unwrap();
    assert_eq!(sums.result.all().iter().sum::<u64>(), (0..100).sum::<u64>());
}
