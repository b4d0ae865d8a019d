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

#[test]
fn workers_that_leave_in_turn_succeed_and_the_run_is_exact() {
    for seed in 0..6 {
        let (job, case) = (Job::default(), format!("seed {seed}"));
        let mut cluster = job.start(seed, 3, 3);
        cluster.advance(ms(20 * seed));
        for worker in 0..3 {
            // Otherwise the input would end before it had gone.
            cluster.set_active(worker, false).unwrap();
            cluster.leave(worker, secs(30));
            cluster.advance(secs(3));
            assert!(has_ended(&cluster, worker), "{case}");
            let report = cluster.restart(worker).wait().unwrap();
            assert!(report.has_left && report.drained, "{case}");
            cluster.advance(secs(2));
            cluster.set_active(worker, true).unwrap();
            cluster.advance(ms(15));
        }
        see_through(&job, &cluster, 3, &case);
    }
}

#[test]
fn workers_that_are_all_told_to_leave_stop_as_one() {
    let job = Job::default();
    let cluster = job.start(1, 3, 3);
    for worker in 0..3 {
        cluster.advance(ms([40, 900, 900][worker]));
        cluster.set_active(worker, false).unwrap();
        cluster.leave(worker, secs(30));
    }
    for outcome in outcomes(&cluster, 3, "") {
        let report = outcome.unwrap();
        assert!(report.end == End::Killed && report.drained && !report.has_left);
    }
    see_through(&job, &job.start(2, 2, 2), 2, "");
}

#[test]
fn the_last_worker_to_leave_does_not_wait_for_one_that_has_gone() {
    let job = Job::default();
    let cluster = job.start(1, 2, 2);
    cluster.advance(ms(50));
    for worker in [1, 0] {
        cluster.leave(worker, secs(100));
        cluster.advance(secs(20));
        assert!(has_ended(&cluster, worker));
    }
    assert!(reports(&cluster).iter().all(|report| report.has_left));
    see_through(&job, &job.start(2, 2, 2), 2, "");
}
