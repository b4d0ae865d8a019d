//! In a stateful topology each record counts once, and nothing is committed ahead of a checkpoint.

use proptest::collection::vec;
use proptest::prelude::*;
use storm_local::reader::Recovery;
use storm_local::testkit::{MemoryStore, Simulation, Simulator};
use storm_local::{Checkpoints, DeadLetter, Reliable, RunError};
use test_support::{Gather, Saver, assert_mentions, seeded};

use super::topic::{TOMBSTONE, Topic};
use crate::support::*;

const REWINDS: Recovery = Recovery { rewinds: true, remembers_place: true };

struct Job {
    topic: Topic,
    store: MemoryStore,
    period: Duration,
    numbers: Gather<u64>,
    letters: Gather<DeadLetter<String>>,
}

impl Job {
    fn new(topic: Topic) -> Self {
        topic.state().recovery = REWINDS;
        let (store, numbers, letters) = Default::default();
        Self { topic, store, period: ms(5), numbers, letters }
    }

    fn config(&self) -> Config {
        Config::default().checkpoints(Checkpoints::store(self.store.clone()).every(self.period))
    }

    fn start(&self, tasks: usize) -> Simulation {
        self.store.heal();
        let accepts = !self.topic.state().recovery.rewinds;
        let topology = topology! {
            spout source(executors = tasks, at_least_once = accepts) = self.topic.spout().commit_every(ms(10));
            bolt numbers(queue_capacity = 2) = self.numbers.clone();
            bolt letters = self.letters.clone();
            source => numbers by global;
            source.dead_letters => letters by global;
        };
        let simulator = Simulator::new(self.store.calls()).delay("numbers", 1.0, ms(1));
        simulator.start(self.config(), topology).unwrap()
    }

    /// No checkpoint is completed from now on.
    fn crash(&self, simulation: Simulation) {
        self.store.fail_after(0, Fault::new("a crash"));
        drop(simulation);
    }

    fn run_and_crash(&self, tasks: usize, time: Duration) {
        let simulation = self.start(tasks);
        simulation.advance(time);
        self.crash(simulation);
    }

    fn finish(&self, tasks: usize) -> Result<Vec<u64>, RunError> {
        self.topic.state().is_bounded = true;
        self.start(tasks).wait().map(|_| self.numbers.result.sorted())
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn crashes_and_any_numbers_of_tasks_lose_and_repeat_nothing(
        records in vec((0..4_usize, 0..10_u8), 0..120),
        runs in vec((1..6_usize, 0..40_u64), 1..6),
        batch in 1..30_usize,
    ) {
        let job = Job::new(Topic::default().bounded());
        job.topic.state().batch = Some(batch);
        let (mut numbers, mut bad) = (Vec::new(), Vec::new());
        for (number, (partition, kind)) in (0..).zip(records) {
            let text = match kind {
                0 => TOMBSTONE.into(),
                1 => bad.push_mut(format!("bad {number}")).clone(),
                _ => numbers.push_mut(number).to_string(),
            };
            job.topic.append(["a", "b", "c", "d"][partition], [text]);
        }
        for &(tasks, millis) in &runs {
            job.run_and_crash(tasks, ms(millis));
        }
        prop_assert_eq!(job.finish(runs[0].0).unwrap(), numbers);
        let letters = job.letters.result.all().into_iter().map(|letter| letter.tuple);
        prop_assert_eq!(sorted(letters.collect()), sorted(bad));
    }
}

#[test]
fn a_restart_repeats_only_what_followed_the_checkpoint_whatever_was_committed() {
    let job = Job::new(Topic::of(0..200));
    job.run_and_crash(1, ms(150));
    job.topic.state().committed.clear();
    assert_eq!(job.finish(1).unwrap(), Vec::from_iter(0..200));
    assert!(job.numbers.calls.len() < 250, "{} calls", job.numbers.calls.len());
    assert_eq!(job.topic.committed("a"), 200);
}

#[test]
fn nothing_is_committed_or_settled_until_a_checkpoint_is_complete() {
    for rewinds in [true, false] {
        let job = Job::new(Topic::default());
        job.topic.state().recovery.rewinds = rewinds;
        let simulation = job.start(1);
        simulation.advance(secs(1));
        job.store.go_away_for(secs(10));
        job.topic.append("a", 0..10);
        simulation.advance(secs(5));
        assert_eq!(job.numbers.calls.len(), 10);
        assert_eq!((job.topic.committed("a"), job.topic.state().settled.len()), (0, 0));

        simulation.advance(secs(30));
        assert_eq!(job.topic.committed("a"), 10);
        assert_eq!(job.topic.state().settled.len(), if rewinds { 0 } else { 10 });
    }
}

#[test]
fn a_source_that_refuses_commits_holds_nothing_up() {
    let job = Job::new(Topic::of(0..50));
    job.topic.state().commit_fault = Some(Fault::transient("the group is busy"));
    assert_eq!(job.finish(1).unwrap(), Vec::from_iter(0..50));
    assert_eq!(job.topic.committed("a"), 0);
}

#[test]
fn a_start_at_the_latest_record_is_kept_before_anything_is_read() {
    let mut job = Job::new(Topic::of(0..5));
    (job.period, job.topic.state().starts_at_latest) = (secs(3_600), true);
    job.run_and_crash(2, secs(1));
    job.topic.append("a", 5..8);
    assert_eq!(job.finish(3).unwrap(), [5, 6, 7]);
}

#[test]
fn a_partition_that_is_away_for_some_runs_keeps_its_position() {
    let job = Job::new(Topic::of(0..5));
    job.topic.append("b", 5..10);
    job.run_and_crash(2, secs(1));
    let away = job.topic.state().records.remove("b").unwrap();
    for tasks in [3, 1] {
        job.topic.append("a", [10 + tasks]);
        job.run_and_crash(tasks, secs(1));
    }
    job.topic.append("b", away.into_iter().chain(["12".into()]));
    job.topic.state().committed.clear();
    assert_eq!(job.finish(2).unwrap(), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13]);
}

#[test]
fn a_loss_outlives_a_crash_and_ends_one_run() {
    let job = Job::new(Topic::of(0..3));
    job.topic.state().to_report_lost.push("offset 9 was trimmed".into());
    job.run_and_crash(1, secs(1));
    let error = job.finish(2).unwrap_err();
    assert!(matches!(error, RunError::DataLost { .. }), "{error}");
    assert_mentions(error, &["offset 9 was trimmed"]);
    assert_eq!(job.finish(1).unwrap(), [0, 1, 2]);
}

#[test]
fn a_bad_record_with_nowhere_to_go_is_never_passed() {
    let job = Job::new(Topic::of(["0", "one", "2"]).bounded());
    let topology = topology! {
        spout source = job.topic.spout();
        bolt numbers = job.numbers.clone();
        source => numbers by global;
    };
    let error = Simulator::new(0).start(job.config(), topology).unwrap().wait().unwrap_err();
    assert_mentions(error, &["wire `source.dead_letters`"]);
    assert_eq!((job.finish(1).unwrap(), job.letters.result.len()), (vec![0, 2], 1));
}

#[test]
fn other_spouts_wait_for_the_backlog_of_one_that_is_read_first() {
    let job = Job::new(Topic::of(0..50));
    let topology = topology! {
        spout rules(read_first = true) = job.topic.spout();
        spout events(at_least_once = true) = Reliable::iter(50..60_u64);
        bolt numbers = job.numbers.clone();
        rules => numbers by global;
        events => numbers by global;
    };
    let simulator = Simulator::new(0).delay("numbers", 1.0, ms(1));
    simulator.start(job.config(), topology).unwrap().advance(secs(5));
    assert_eq!(job.numbers.calls.all(), Vec::from_iter(0..60));
}

#[test]
fn setups_that_would_be_wrong_are_refused() {
    let refusal = |recovery, is_once: bool, has_store: bool| {
        let job = Job::new(Topic::of(0..3).bounded());
        job.topic.state().recovery = recovery;
        let topology = topology! {
            spout source = if is_once { job.topic.spout().once() } else { job.topic.spout() };
            bolt numbers = job.numbers.clone();
            source => numbers by global;
        };
        let config = if has_store { job.config() } else { Config::default() };
        match Simulator::new(0).start(config, topology) {
            Ok(simulation) => simulation.wait().unwrap_err().to_string(),
            Err(error) => error.to_string(),
        }
    };
    assert_mentions(refusal(Recovery::default(), false, true), &["source", "at_least_once"]);
    assert_mentions(refusal(Recovery::default(), false, false), &["source", "checkpoints"]);
    assert_mentions(refusal(REWINDS, false, false), &["source", "checkpoints"]);
    assert_mentions(refusal(REWINDS, true, true), &["source", "remove `once`"]);
}

#[test]
fn a_reliable_spout_acks_what_a_checkpoint_covers() {
    let (job, acked) = (Job::new(Topic::default()), Log::new());
    let (log, (sender, receiver)) = (acked.clone(), std::sync::mpsc::channel());
    let topology = topology! {
        spout source(at_least_once = true) = Reliable::channel(receiver).on_ack(move |it: u64| log.push(it));
        bolt numbers = job.numbers.clone();
        source => numbers by global;
    };
    let simulation = Simulator::new(0).start(job.config(), topology).unwrap();
    simulation.advance(secs(1));
    job.store.go_away_for(secs(10));
    (0..5_u64).for_each(|number| sender.send(number).unwrap());
    simulation.advance(secs(5));
    assert_eq!((job.numbers.calls.len(), acked.len()), (5, 0));
    drop(sender);
    simulation.wait().unwrap();
    assert_eq!(acked.all(), [0, 1, 2, 3, 4]);
}

#[test]
fn version_1_of_the_positions_opens_and_a_later_one_is_refused() {
    let sample = include_str!("positions-v1.json");
    let resume = |saved: String| {
        let job = Job::new(Topic::of(0..5));
        job.topic.append("b", 5..8);
        let topology = topology! {
            spout source = Saver(saved);
            source => _;
        };
        Simulator::new(0).start(job.config(), topology).unwrap().wait().unwrap();
        (job.finish(2).unwrap_err(), job.numbers.calls.sorted())
    };
    let (error, numbers) = resume(sample.into());
    assert_mentions(error, &["offset 9 was trimmed"]);
    assert_eq!(numbers, [3, 4, 6, 7]);
    assert_mentions(resume(sample.replace("\"version\":1", "\"version\":2")).0, &["version 2"]);
    assert_mentions(resume(sample.replace(":3", ":\"x\"")).0, &["another kind of source"]);
}
