//! Random graphs, groupings, faults and rebalances, checked against what must hold for any of them.

mod components;
mod plan;

use std::sync::Arc;

use components::World;
use parking_lot::Mutex;
use plan::{Dice, Plan};

use crate::support::*;

/// Runs the seeds in `SEEDS=first..last` if that is set, to reproduce or to search further.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return 0..count };
    let (first, last) = range.split_once("..").expect("SEEDS is a range, such as 7..8");
    first.parse().unwrap()..last.parse().unwrap()
}

/// Names the seed if the test panics.
pub struct Blame<'a>(pub u64, pub &'a dyn std::fmt::Debug);

impl Drop for Blame<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {}: {:?}", self.0, self.1);
        }
    }
}

#[test]
fn simulated_runs_keep_every_guarantee() {
    let (mut failed, mut cut) = (0, 0);
    for seed in seeds(1_000) {
        let mut dice = Dice::new(seed);
        let (plan, world) = (Plan::draw(&mut dice, true), Arc::<Mutex<World>>::default());
        let _blame = Blame(seed, &plan);
        let mut simulator = Simulator::new(seed);
        for _ in 0..dice.below(4) {
            let bolt = plan.name(plan.spouts + dice.below(plan.nodes.len() - plan.spouts));
            simulator = match dice.below(3) {
                0 => simulator.fail(&bolt, 0.03),
                1 => simulator.lose(&bolt, 0.02),
                _ => simulator.delay(&bolt, 0.2, ms(1 + dice.below(300) as u64)),
            };
        }
        let sim =
            simulator.start(plan.config().message_timeout(secs(1)), plan.build(&world)).unwrap();
        for _ in 0..dice.below(6) {
            sim.advance(ms(dice.below(40) as u64));
            let node = dice.below(plan.nodes.len());
            // These are refused only if the run has ended already.
            let _ = sim.rebalance(&plan.name(node), 1 + dice.below(plan.nodes[node].tasks));
            let _ = if dice.below(3) == 0 { sim.deactivate() } else { sim.activate() };
        }
        let _ = sim.activate();
        let report = match dice.below(8) {
            0 => sim.kill(ms(dice.below(20) as u64)),
            1 => sim.kill(secs(100_000)),
            _ => sim.wait(),
        };
        let report = report.unwrap();
        world.lock().check(&plan, &report);
        (failed, cut) = (failed + report.failed, cut + u64::from(!report.drained));
    }
    assert!(failed > 0 && cut > 0, "the seeds exercised too little");
}

#[test]
fn threaded_runs_match_the_sequential_model() {
    for seed in seeds(100) {
        let mut dice = Dice::new(seed);
        let (plan, world) = (Plan::draw(&mut dice, false), Arc::<Mutex<World>>::default());
        let _blame = Blame(seed, &plan);
        let config =
            if dice.below(4) == 0 { plan.config().shared_pool(true) } else { plan.config() };
        let running = submit(config, plan.build(&world));
        for _ in 0..dice.below(4) {
            let node = dice.below(plan.nodes.len());
            let _ = running.rebalance(&plan.name(node), 1 + dice.below(plan.nodes[node].tasks));
        }
        let report = running.wait().unwrap();
        assert_eq!(
            report
                .metrics
                .components
                .iter()
                .map(|each| each.total.failed_by(Reason::Timeout))
                .sum::<u64>(),
            0
        );
        world.lock().check(&plan, &report);
    }
}
