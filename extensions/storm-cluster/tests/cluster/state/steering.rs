//! Orders that come while the topology rolls back.

use fastrand::Rng;

use super::*;

/// Has worker 1 die and return, and stops this long after that.
fn rolling_back(job: &Job, seed: u64, since: Duration) -> SimulatedCluster {
    let mut cluster = job.start(seed, 3, 3);
    cluster.advance(ms(60));
    cluster.crash(1);
    cluster.restart(1);
    cluster.advance(since);
    cluster
}

#[test]
fn a_kill_at_any_moment_of_a_rollback_succeeds_and_the_next_run_takes_it_up() {
    for seed in 0..18 {
        let (job, dice, case) = (Job::default(), &mut Rng::with_seed(seed), format!("seed {seed}"));
        if dice.bool() {
            job.store.fail_at_random(seed, 0.4);
        }
        let cluster = rolling_back(&job, seed, ms(dice.u64(..40)));
        let drain = [secs(60), ms(dice.u64(..30)), Duration::ZERO][seed as usize % 3];
        cluster.kill(dice.usize(..3), drain);
        for outcome in outcomes(&cluster, 3, &case) {
            let report = outcome.unwrap_or_else(|error| panic!("{case}: {error}"));
            assert!(report.end == End::Killed && (report.drained || drain < secs(60)), "{case}");
        }
        drop(cluster);
        see_through(&job, &job.start(seed, 2, 2), 2, &case);
    }
}

#[test]
fn a_kill_names_a_worker_that_does_not_return() {
    let job = Job::default();
    let cluster = job.start(1, 2, 2);
    cluster.advance(ms(100));
    cluster.crash(1);
    cluster.kill(0, secs(5));
    let outcome = outcomes(&cluster, 2, "").remove(0);
    assert!(matches!(outcome, Err(RunError::Unreachable { workers }) if workers == [1]));
    see_through(&job, &job.start(2, 2, 2), 2, "");
}

#[test]
fn a_rebalance_and_a_deactivation_during_a_rollback_hold_after_it() {
    for since in 0..12 {
        let (job, case, worker) = (Job::default(), format!("after {since} ms"), since as usize % 3);
        let cluster = rolling_back(&job, since, ms(since));
        cluster.rebalance(worker, "tally", 6).unwrap();
        cluster.set_active(worker, false).unwrap();
        cluster.advance(ms(400));
        for metrics in (0..3).map(|worker| cluster.metrics(worker)) {
            assert_eq!(
                (metrics.status, metrics["tally"].executors),
                (Status::Inactive, 6),
                "{case}"
            );
        }
        cluster.set_active(0, true).unwrap();
        see_through(&job, &cluster, 3, &case);
    }
}
