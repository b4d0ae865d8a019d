//! Links break and workers die. `SEEDS=a..b` chooses the seeds.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use storm_local::metrics::Status;

use crate::support::*;

const END: u64 = 600;

fn seeds() -> Range<u64> {
    let range = std::env::var("SEEDS").unwrap_or("0..30".into());
    let (first, end) = range.split_once("..").expect("SEEDS is a..b");
    first.parse().unwrap()..end.parse().unwrap()
}

struct Trial {
    cluster: SimulatedCluster,
    numbers: Numbers,
    count: Count,
    dice: Rng,
}

impl Trial {
    fn start(seed: u64) -> Self {
        let (numbers, count) = (Numbers::below(END).paced(ms(200)), Count::default());
        let config = Config::default().workers(3).message_timeout(secs(20));
        let cluster = SimulatedCluster::start(seed, config, digit_count(&numbers, &count)).unwrap();
        Self { cluster, numbers, count, dice: Rng::with_seed(seed) }
    }

    fn below(&mut self, end: u64) -> u64 {
        self.dice.u64(..end)
    }

    fn pass(&mut self, most_millis: u64) {
        let time = ms(self.below(most_millis));
        self.cluster.advance(time);
    }

    fn assert_at_least_once(&self, seed: u64) {
        let stored: BTreeSet<_> = self.count.stored.lock().iter().copied().collect();
        let missing = (0..END).flat_map(digits).find(|it| !stored.contains(&(it.of, it.place)));
        assert!(missing.is_none(), "seed {seed} lost {missing:?}");
    }
}

#[test]
fn broken_connections_and_short_partitions_lose_and_repeat_nothing() {
    for seed in seeds() {
        let mut trial = Trial::start(seed);
        for _ in 0..6 {
            let (delay, victim) = (ms(trial.below(60)), trial.below(6) as usize);
            trial.cluster.delay_packets(delay);
            trial.pass(1_000);
            trial.cluster.reset_connections();
            trial.cluster.isolate(victim);
            trial.pass(if seed % 2 == 0 { 1_000 } else { 7_000 });
            trial.cluster.heal();
            trial.cluster.advance(secs(2));
        }
        assert!(
            reports(&trial.cluster).iter().all(|it| (it.acked, it.failed) == (END, 0)),
            "seed {seed}"
        );
        assert_eq!(*trial.count.published.lock(), exact_counts(END), "seed {seed}");
    }
}

#[test]
fn a_backlog_on_a_slow_link_replays_nothing() {
    let (count, config) =
        (Count::default(), Config::default().workers(2).message_timeout(secs(10)));
    let cluster =
        SimulatedCluster::start(1, config, digit_count(&Numbers::below(20_000), &count)).unwrap();
    cluster.delay_packets(ms(600));
    assert!(reports(&cluster).iter().all(|report| report.failed == 0 && report.elapsed > secs(20)));
    assert_eq!(*count.published.lock(), exact_counts(20_000));
}

#[test]
fn a_long_partition_replays_without_using_up_anyones_patience() {
    let trial = Trial::start(1);
    trial.cluster.advance(secs(2));
    trial.cluster.isolate(2);
    trial.cluster.advance(secs(600));
    assert_eq!(trial.cluster.metrics(0).unreachable_workers, [2]);
    trial.cluster.heal();
    assert!(reports(&trial.cluster).iter().all(|report| report.acked == END));
    trial.assert_at_least_once(1);
    let failed = trial.numbers.failed.lock();
    assert!(!failed.is_empty() && failed.iter().all(|(_, why)| why.is_transient()), "{failed:?}");
}

#[test]
fn whichever_workers_die_every_tuple_arrives_and_the_run_names_them() {
    for seed in seeds() {
        let (mut trial, mut victims) = (Trial::start(seed), BTreeSet::new());
        trial.cluster.advance(secs(1));
        for _ in 0..=trial.below(2) {
            let victim = trial.below(3) as usize;
            trial.pass(3_000);
            if trial.cluster.metrics(victim).status == Status::Ended {
                break;
            }
            trial.cluster.crash(victim);
            trial.pass(50_000);
            trial.cluster.restart(victim);
            trial.cluster.advance(secs(2));
            victims.insert(victim);
        }
        for outcome in trial.cluster.wait() {
            let is_named = matches!(&outcome, Err(RunError::WorkerLost { workers }) if workers.iter().eq(&victims));
            assert!(is_named, "seed {seed}: {victims:?} died, and {outcome:?}");
        }
        trial.assert_at_least_once(seed);
        assert!(trial.count.published.lock().is_empty(), "seed {seed} published short counts");
    }
}

#[test]
fn a_death_at_any_moment_of_the_ending_is_never_a_success_with_short_counts() {
    for millis in 0..120 {
        let count = Count::default();
        let mut cluster = simulate(2, digit_count(&Numbers::below(40), &count));
        cluster.advance(ms(millis));
        cluster.crash(millis as usize % 2);
        cluster.advance(ms(500));
        cluster.restart(millis as usize % 2);
        if cluster.wait().iter().any(Result::is_ok) {
            assert_eq!(*count.published.lock(), exact_counts(40), "after {millis} ms");
        }
    }
}

#[test]
fn only_the_trees_that_were_in_the_dead_worker_replay() {
    let (near, far) =
        (Numbers::below(u64::MAX).paced(ms(100)), Numbers::below(u64::MAX).paced(ms(100)));
    let spouts = (near.clone(), far.clone());
    let mut cluster = simulate(3, move || {
        topology! {
            spout near = spouts.0.clone();
            bolt alive = slow(ms(1));
            bolt doomed = slow(ms(1));
            spout far = spouts.1.clone();
            near => alive by shuffle;
            far => doomed by shuffle;
        }
    });
    cluster.advance(secs(5));
    cluster.crash(2);
    let before = near.acked.lock().len();
    cluster.advance(secs(10));
    assert!(near.acked.lock().len() >= before + 390, "the others carry on");
    cluster.restart(2);
    cluster.advance(secs(60));
    cluster.kill(0, secs(60));
    for report in reports(&cluster) {
        assert!(report.drained && report.metrics.restarted_workers == [2]);
    }
    assert!(near.failed.lock().is_empty());
    let acked = far.acked.lock();
    assert!(
        far.failed.lock().iter().all(|(number, why)| acked.contains(number) && why.is_transient())
    );
    assert!(!far.failed.lock().is_empty());
}

#[test]
fn a_shuffle_goes_round_a_dead_worker() {
    let numbers = Numbers::below(u64::MAX).paced(ms(10));
    let spout = numbers.clone();
    let cluster = simulate(2, move || {
        topology! {
            spout numbers = spout.clone();
            bolt digits(executors = 2) = Digits;
            numbers => digits by shuffle;
            digits => _;
        }
    });
    cluster.advance(secs(1));
    cluster.crash(1);
    cluster.advance(secs(20));
    let before = numbers.acked.lock().len();
    cluster.advance(secs(5));
    assert!(numbers.acked.lock().len() > before + 1_500);
}

#[test]
fn a_worker_that_was_given_up_for_dead_is_fenced_off() {
    let mut trial = Trial::start(1);
    trial.cluster.advance(secs(2));
    let zombie = trial.cluster.restart(1);
    trial.cluster.advance(secs(10));
    let error = zombie.wait().unwrap_err().to_string();
    assert!(error.starts_with("worker 1 has been fenced off"), "{error}");
    assert!(
        trial
            .cluster
            .wait()
            .iter()
            .all(|it| matches!(it, Err(RunError::WorkerLost { workers }) if *workers == [1]))
    );
    trial.assert_at_least_once(1);
}

#[test]
fn a_restarted_worker_gets_the_orders_that_it_missed() {
    let mut trial = Trial::start(1);
    trial.cluster.advance(secs(2));
    trial.cluster.crash(1);
    trial.cluster.set_active(0, false).unwrap();
    trial.cluster.rebalance(2, "count", 4).unwrap();
    trial.cluster.restart(1);
    trial.cluster.advance(secs(5));
    let metrics = trial.cluster.metrics(1);
    assert_eq!((metrics["numbers"].tasks[1].total.emitted, metrics["count"].executors), (0, 4));
}

#[test]
fn a_kill_names_the_worker_that_never_came_back() {
    let trial = Trial::start(1);
    trial.cluster.advance(secs(2));
    trial.cluster.crash(1);
    trial.cluster.kill(0, secs(3));
    let outcome = trial.cluster.wait().remove(2);
    assert!(
        matches!(&outcome, Err(RunError::Unreachable { workers }) if *workers == [1]),
        "{outcome:?}"
    );
    assert_eq!(*trial.count.cleanups.lock(), 4);
}

#[test]
fn one_seed_gives_one_run() {
    let history = |seed| {
        let trial = Trial::start(seed);
        trial.cluster.advance(secs(3));
        trial.cluster.reset_connections();
        reports(&trial.cluster);
        trial.count.stored.lock().clone()
    };
    assert!(history(1) == history(1) && history(1) != history(2));
}

#[test]
fn a_worker_that_leaves_takes_none_of_the_others_trees_to_their_timeout() {
    for leaver in 0..2 {
        let numbers = Numbers::endless().replaying().paced(ms(1));
        let spout = numbers.clone();
        let mut cluster = simulate(2, move || {
            topology! {
                spout numbers(executors = 2) = spout.clone();
                bolt slow(executors = 2, concurrency = 1_000) = slow(ms(300));
                numbers => slow by fields(self);
            }
        });
        cluster.advance(secs(1));
        cluster.leave(leaver, secs(30));
        cluster.advance(secs(4));
        let emitted = cluster.metrics(1 - leaver)["numbers"].total.emitted;
        assert!(cluster.restart(leaver).wait().unwrap().has_left);
        cluster.advance(secs(3));
        assert!(cluster.metrics(1 - leaver)["numbers"].total.emitted > emitted + 1_000);
        cluster.kill(0, secs(3));
        assert!(reports(&cluster).iter().all(|report| report.drained));
    }
}
