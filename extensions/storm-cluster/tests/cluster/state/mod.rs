//! A stateful topology comes to a right end, whatever becomes of its workers.

mod destination;
mod job;
mod random_faults;
mod steering;

use job::Job;
use storm_local::metrics::Status;

use crate::support::*;

/// Advances until it holds, and fails where `wait` would hang.
#[track_caller]
fn advance_until(cluster: &SimulatedCluster, case: &str, step: Duration, holds: impl Fn() -> bool) {
    let mut waited = Duration::ZERO;
    while !holds() {
        assert!(waited < secs(1_000), "{case}: it hangs");
        let step = if waited < secs(5) { step } else { waited };
        cluster.advance(step);
        waited += step;
    }
}

fn has_ended(cluster: &SimulatedCluster, worker: usize) -> bool {
    cluster.metrics(worker).status == Status::Ended
}

#[track_caller]
fn outcomes(
    cluster: &SimulatedCluster,
    workers: usize,
    case: &str,
) -> Vec<Result<Report, RunError>> {
    advance_until(cluster, case, ms(500), || (0..workers).all(|it| has_ended(cluster, it)));
    cluster.wait()
}

/// Its peers had all left when it started, so it could not tell that it was not to begin a new run.
fn came_too_late(outcome: &Result<Report, RunError>) -> bool {
    outcome.as_ref().is_err_and(|error| error.to_string().contains("did not hear from worker"))
}

#[track_caller]
fn assert_success(outcome: &Result<Report, RunError>, case: &str) {
    let is_right = outcome.as_ref().is_ok_and(|it| it.end == End::InputEnded && it.drained);
    assert!(is_right, "{case}: {:?}", outcome.as_ref().map(|it| (it.end, it.drained)));
}

#[track_caller]
fn see_through(job: &Job, cluster: &SimulatedCluster, workers: usize, case: &str) {
    outcomes(cluster, workers, case).iter().for_each(|outcome| assert_success(outcome, case));
    job.assert_exact(case);
}

#[test]
fn with_no_fault_nothing_rolls_back_also_if_some_workers_have_no_task() {
    for workers in [1, 2, 9] {
        let job = Job::default();
        let cluster = job.start(1, workers, 1);
        see_through(&job, &cluster, workers, &format!("{workers} workers"));
        for Report { emitted, metrics, .. } in reports(&cluster) {
            assert_eq!((emitted, metrics.rollbacks), (400, 0));
            assert!(metrics.checkpoints > Some(3));
        }
    }
}

#[test]
fn either_worker_may_die_at_any_moment() {
    let end = reports(&Job::default().start(1, 2, 2))[0].elapsed.as_millis() as u64;
    // Most happens at the start and the end.
    let moments = (0..30).step_by(4).chain((30..end - 60).step_by(23)).chain(end - 60..end + 6);
    let mut returns_to_an_end = 0;
    for at in moments {
        let victim = at as usize % 2;
        let (job, case) = (Job::default(), format!("worker {victim} at {at} ms"));
        let mut cluster = job.start(1, 2, 2);
        cluster.advance(ms(at));
        let had_ended = has_ended(&cluster, victim);
        cluster.crash(victim);
        // The longer is more than a message timeout.
        cluster.advance(if at + 12 > end { secs(35) } else { ms(at % 7) });
        let is_complete = has_ended(&cluster, 1 - victim);
        cluster.restart(victim);
        let outcomes = outcomes(&cluster, 2, &case);
        assert_success(&outcomes[1 - victim], &case);
        job.assert_exact(&case);
        if !(had_ended && came_too_late(&outcomes[victim])) {
            assert_success(&outcomes[victim], &case);
            returns_to_an_end += usize::from(is_complete);
        }
    }
    assert!(returns_to_an_end > 0);
}

#[test]
fn a_complete_run_succeeds_without_a_worker_that_never_returns() {
    let job = Job::default();
    let cluster = job.start(1, 2, 2);
    advance_until(&cluster, "", ms(1), || has_ended(&cluster, 0));
    cluster.crash(1);
    let outcome = outcomes(&cluster, 2, "").remove(0);
    assert_success(&outcome, "");
    assert_eq!(outcome.unwrap().metrics.unreachable_workers, [1]);
    job.assert_exact("");
}

#[test]
fn a_rollback_goes_back_no_further_than_the_last_checkpoint() {
    let job = Job::default();
    let mut cluster = job.start(1, 3, 2);
    advance_until(&cluster, "", ms(1), || job.destination.rows.lock().len() > 500);
    cluster.crash(1);
    cluster.advance(secs(100));
    cluster.restart(1);
    see_through(&job, &cluster, 3, "");
    let Report { metrics, .. } = reports(&cluster).remove(0);
    assert_eq!((metrics.rollbacks, &metrics.restarted_workers[..]), (1, &[1][..]));
    assert!(metrics["numbers"].tasks[0].total.emitted < 300);
    for report in reports(&cluster) {
        let causes = report.metrics.restores.iter().map(|it| it.cause.to_string());
        assert_eq!(Vec::from_iter(causes), ["worker 1 was replaced"]);
    }
}

#[test]
fn a_panic_in_one_worker_rolls_all_back_and_is_one_letter() {
    let job = Job { poison: Some(222), ..Job::default() };
    let cluster = job.start(1, 3, 2);
    see_through(&job, &cluster, 3, "");
    assert!(reports(&cluster).iter().all(|report| report.metrics.rollbacks == 1));
}

#[test]
fn a_process_that_was_replaced_while_it_ran_harms_nothing() {
    for seed in 0..9 {
        let (job, victim, case) = (Job::default(), seed as usize % 3, format!("seed {seed}"));
        let mut cluster = job.start(seed, 3, 2);
        cluster.advance(ms(10 + 21 * seed));
        cluster.strand(victim);
        let former = cluster.restart(victim);
        advance_until(&cluster, &case, ms(5), || cluster.metrics((victim + 1) % 3).rollbacks > 0);
        cluster.advance(ms(seed));
        cluster.heal();
        see_through(&job, &cluster, 3, &case);
        cluster.advance(secs(8));
        assert_eq!(former.metrics().status, Status::Ended, "{case}");
        // Its peers, the store or the destination may be the first to tell it.
        let error = former.wait().unwrap_err().to_string();
        assert!(error.contains("fenced") || error.contains("newer run"), "{case}: {error}");
    }
}

#[test]
fn a_worker_that_returns_to_an_empty_store_ends_the_run() {
    for victim in 0..2 {
        let job = Job::default();
        let mut cluster = job.start(1, 2, 2);
        cluster.advance(ms(100));
        cluster.crash(victim);
        cluster.advance(secs(1));
        job.store.edit(|files| files.clear());
        cluster.restart(victim);
        for outcome in outcomes(&cluster, 2, "") {
            let error = outcome.unwrap_err();
            assert!(
                matches!(error, RunError::StoreNotShared { .. } | RunError::Damaged { .. }),
                "{error}"
            );
        }
    }
}
