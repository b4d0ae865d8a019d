//! Random records, failures, outages, reassignments and kills, on the simulator.

use std::collections::BTreeSet;

use proptest::prelude::*;
use storm_local::DeadLetter;
use test_support::seeded;

use super::topic::{TOMBSTONE, Topic};
use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Good,
    /// The bolt refuses it.
    Poison,
    Undecodable,
    Tombstone,
}

#[derive(Clone, Debug)]
enum Step {
    Wait(u64),
    Append(usize, Vec<Kind>),
    Reassign(usize),
    Outage(u64),
    Deactivate(u64),
    /// A kill with no drain, and a new run.
    Restart,
}

fn kinds() -> impl Strategy<Value = Vec<Kind>> {
    let kind = prop_oneof![
        7 => Just(Kind::Good),
        1 => Just(Kind::Poison),
        1 => Just(Kind::Undecodable),
        2 => Just(Kind::Tombstone),
    ];
    prop::collection::vec(kind, 0..30)
}

fn append() -> impl Strategy<Value = Step> {
    (0..4_usize, kinds()).prop_map(|(partition, kinds)| Step::Append(partition, kinds))
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..300_u64).prop_map(Step::Wait),
        4 => append(),
        1 => (0..4_usize).prop_map(Step::Reassign),
        1 => (0..3_000_u64).prop_map(Step::Outage),
        1 => (0..500_u64).prop_map(Step::Deactivate),
        1 => Just(Step::Restart),
    ]
}

struct World {
    topic: Topic,
    seed: u64,
    tasks: usize,
    /// Good records have even numbers, and poison ones odd.
    written: u64,
    processed: Log<u64>,
    letters: Record<DeadLetter<String>>,
}

impl World {
    fn new(seed: u64, tasks: usize, batch: usize) -> Self {
        let topic = Topic::default();
        // They exist from the start, so that each task's share stays the same.
        (0..4).for_each(|partition| topic.append(&partition.to_string(), [0; 0]));
        topic.state().batch = Some(batch);
        Self { topic, seed, tasks, written: 0, processed: Log::new(), letters: Record::new() }
    }

    fn start(&self) -> Simulation {
        let processed = self.processed.clone();
        let spout = self.topic.spout().max_tries(u32::MAX).back_off(ms(10), ms(200));
        let topology = topology! {
            spout source(executors = self.tasks) = spout.commit_every(ms(50));
            bolt work(executors = 2) = each(move |number, _| {
                if number % 2 == 1 {
                    return Err(Fault::permanent("poison"));
                }
                processed.push(number);
                Ok(())
            });
            bolt letters = self.letters.clone();
            source => work by shuffle;
            source.dead_letters => letters by shuffle;
        };
        let simulator = Simulator::new(self.seed).fail("work", 0.2).fail("letters", 0.2);
        let simulator = simulator.lose("work", 0.02).delay("work", 0.1, ms(20));
        simulator.start(Config::default().message_timeout(secs(2)), topology).unwrap()
    }

    fn take(&mut self, step: Step, sim: &mut Simulation) {
        match step {
            Step::Wait(time) => sim.advance(ms(time)),
            Step::Append(partition, kinds) => {
                let texts = kinds.into_iter().map(|kind| {
                    self.written += 2;
                    match kind {
                        Kind::Good => self.written.to_string(),
                        Kind::Poison => (self.written + 1).to_string(),
                        Kind::Undecodable => format!("bad {}", self.written),
                        Kind::Tombstone => TOMBSTONE.into(),
                    }
                });
                self.topic.append(&partition.to_string(), texts);
            }
            Step::Reassign(partition) => self.topic.state().to_reassign.push(partition.to_string()),
            Step::Outage(time) => {
                self.topic.state().fault = Some(Fault::transient("away"));
                sim.advance(ms(time));
                self.topic.state().fault = None;
            }
            Step::Deactivate(time) => {
                sim.deactivate().unwrap();
                sim.advance(ms(time));
                sim.activate().unwrap();
            }
            Step::Restart => {
                sim.kill(Duration::ZERO).unwrap();
                *sim = self.start();
            }
        }
    }

    /// The text of each record that has been processed or made a dead letter, each time.
    fn outcomes(&self) -> Vec<String> {
        let letters = self.letters.tuples().into_iter().map(|letter| letter.tuple);
        self.processed.all().iter().map(u64::to_string).chain(letters).collect()
    }

    /// The text of each record that has been committed, tombstones aside.
    fn committed(&self) -> Vec<String> {
        let state = self.topic.state();
        let texts = state.committed.iter().flat_map(|(name, &end)| &state.records[name][..end]);
        texts.filter(|text| *text != TOMBSTONE).cloned().collect()
    }

    fn finish(&self, sim: &Simulation) {
        self.topic.state().is_bounded = true;
        sim.wait().unwrap();
        let all = self.topic.state().records.clone();
        for (name, records) in all {
            assert_eq!(self.topic.committed(&name), records.len());
        }
        for letter in self.letters.tuples() {
            assert!(letter.tuple.parse::<u64>().map_or(letter.tries == 0, |it| it % 2 == 1));
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_commit_passes_a_record_that_has_no_outcome(
        seed: u64,
        batch in 1..12_usize,
        steps in prop::collection::vec(any_step(), 0..25),
    ) {
        let mut world = World::new(seed, 1, batch);
        let mut sim = world.start();
        for step in steps {
            world.take(step, &mut sim);
            let outcomes = BTreeSet::from_iter(world.outcomes());
            prop_assert!(world.committed().iter().all(|text| outcomes.contains(text)));
        }
        world.finish(&sim);
        prop_assert_eq!(BTreeSet::from_iter(world.outcomes()), BTreeSet::from_iter(world.committed()));
    }

    #[test]
    fn in_one_run_each_record_has_exactly_one_outcome(
        seed: u64,
        (tasks, batch) in (1..4_usize, 1..12_usize),
        steps in prop::collection::vec(any_step(), 0..25),
    ) {
        let mut world = World::new(seed, tasks, batch);
        let mut sim = world.start();
        for step in steps.into_iter().filter(|it| !matches!(it, Step::Reassign(_) | Step::Restart)) {
            world.take(step, &mut sim);
        }
        world.finish(&sim);
        prop_assert_eq!(sorted(world.outcomes()), sorted(world.committed()));
    }
}
