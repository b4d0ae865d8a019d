//! A spout's child does not hear of failures that are not its tuples' fault.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use storm_core::prelude::*;
use storm_macros::{bolt, topology};

use crate::support::*;

/// Fails each number as transient `times` times, and then passes it on.
#[derive(Clone, Default)]
struct Away {
    times: u64,
    tries: HashMap<u64, u64>,
    highest: Arc<AtomicU64>,
    most_tries: Arc<AtomicU64>,
}

#[bolt]
impl Away {
    fn execute(&mut self, number: u64, out: &mut Out<u64>) -> Result<(), Fault> {
        let tries = self.tries.entry(number).or_default();
        *tries += 1;
        self.highest.fetch_max(number, SeqCst);
        self.most_tries.fetch_max(*tries, SeqCst);
        if *tries <= self.times {
            return Err(Fault::transient("the server is away"));
        }
        out.emit(number);
        Ok(())
    }
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn an_outage_outlasts_the_tries_of_a_reliable_spout_and_loses_nothing() {
    let output = Log::<u64>::new();
    let report = run(topology! {
        spout numbers = pystorm("Numbers").spout::<u64>();
        bolt away = Away { times: 6, ..Away::default() };
        bolt output = output.clone();
        numbers => away by shuffle;
        away => output by global;
    });
    assert_eq!((output.distinct(), output.all().len()), (Vec::from_iter(0..100), 100));
    assert_eq!(report.map(|report| (report.acked, report.failed)).unwrap(), (100, 600));
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn the_child_is_held_back_by_an_outage_and_a_kill_drains_the_replays() {
    let (away, output) = (Away { times: 12, ..Away::default() }, Log::<u64>::new());
    let topology = topology! {
        spout numbers(max_pending = 100) = pystorm("Endless").spout::<u64>();
        bolt away = away.clone();
        bolt output = output.clone();
        numbers => away by shuffle;
        away => output by global;
    };
    let running = submit(Config::default(), topology);
    eventually(|| away.most_tries.load(SeqCst) >= 10);
    running.deactivate().unwrap();
    let has_recovered = away.most_tries.load(SeqCst) > away.times;
    let highest = away.highest.load(SeqCst);
    assert!(has_recovered || highest <= 1_024 + 100, "{highest}");
    running.kill(FOREVER).unwrap();
    assert_eq!(output.distinct(), Vec::from_iter(1..=away.highest.load(SeqCst)));
}
