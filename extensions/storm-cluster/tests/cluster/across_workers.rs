//! What holds in one process holds across several.

use std::collections::BTreeSet;

use storm_local::metrics::Status;

use crate::support::*;

#[test]
fn counts_are_exact_and_every_worker_has_the_merged_metrics() {
    for workers in [1, 2, 3, 9] {
        let count = Count::default();
        let cluster = simulate(workers, digit_count(&Numbers::below(2_000), &count));
        for report in reports(&cluster) {
            assert_eq!(
                (report.end, report.emitted, report.acked, report.failed),
                (End::InputEnded, 2_000, 2_000, 0)
            );
            assert_eq!(
                report.metrics["count"].total.executed,
                exact_counts(2_000).values().sum::<u64>()
            );
        }
        assert_eq!(
            (count.published.lock().clone(), *count.cleanups.lock()),
            (exact_counts(2_000), 4)
        );
    }
}

#[test]
fn a_slow_bolt_in_another_worker_holds_its_spout_back_and_nothing_else() {
    let cluster = simulate(2, || {
        topology! {
            spout held = Numbers::below(u64::MAX);
            bolt stuck = slow(secs(1));
            spout free = Numbers::below(3_000);
            bolt quick = Digits;

            held => stuck by shuffle;
            free => quick by shuffle;
            quick => _;
        }
    });
    cluster.advance(secs(200));
    let metrics = cluster.metrics(0);
    assert_eq!((metrics["stuck"].tasks[0].worker, metrics["quick"].tasks[0].worker), (1, 1));
    assert_eq!(metrics["free"].total.acked, 3_000);
    let held = &metrics["held"].total;
    assert!(held.acked > 190 && held.emitted - held.acked < 100 && held.failed == 0, "{held:?}");
}

#[test]
fn remote_senders_do_not_crowd_out_local_ones() {
    let cluster = simulate(2, || {
        topology! {
            spout numbers(executors = 2) = Numbers::below(u64::MAX);
            bolt sink = slow(ms(10));
            numbers => sink by shuffle;
        }
    });
    cluster.advance(secs(30));
    let acked: Vec<_> =
        cluster.metrics(0)["numbers"].tasks.iter().map(|task| task.total.acked).collect();
    assert!(acked.iter().all(|&acked| acked > 500), "{acked:?}");
}

#[derive(Clone, Default)]
struct Route(Shared<BTreeSet<(usize, usize)>>);

#[bolt]
impl Route {
    fn execute(&mut self, _: u64, source: &Source, ctx: &Context) {
        self.0.lock().insert((ctx.worker_of(source.task()), ctx.worker_of(ctx.task_id())));
    }
}

#[test]
fn local_or_shuffle_stays_in_its_worker() {
    let (route, routes) = (Route::default(), Route::default());
    let (local, any) = (route.clone(), routes.clone());
    reports(&simulate(2, move || {
        topology! {
            spout numbers(executors = 2) = Numbers::below(100);
            bolt local(executors = 2) = local.clone();
            bolt any(executors = 2) = any.clone();
            numbers => local by local_or_shuffle;
            numbers => any by shuffle;
        }
    }));
    assert_eq!((route.0.lock().clone(), routes.0.lock().len()), ([(0, 0), (1, 1)].into(), 4));
}

#[test]
fn one_worker_steers_them_all() {
    let (numbers, count) = (Numbers::below(u64::MAX).paced(ms(10)), Count::default());
    let cluster = simulate(3, digit_count(&numbers, &count));
    cluster.advance(secs(1));
    cluster.set_active(2, false).unwrap();
    cluster.rebalance(1, "count", 4).unwrap();
    cluster.advance(secs(1));
    let paused = numbers.acked.lock().len();
    cluster.advance(secs(5));
    assert_eq!(numbers.acked.lock().len(), paused);
    for metrics in (0..3).map(|worker| cluster.metrics(worker)) {
        assert_eq!((metrics.status, metrics["count"].executors), (Status::Inactive, 4));
    }
    cluster.set_active(0, true).unwrap();
    cluster.advance(secs(1));
    cluster.kill(1, secs(30));
    for report in reports(&cluster) {
        assert!(report.drained && report.end == End::Killed && report.acked == report.emitted);
        assert!(report.acked > paused as u64);
    }
    assert_eq!(count.published.lock().values().sum::<u64>(), count.stored.lock().len() as u64);
}

#[test]
fn a_kill_that_cannot_drain_ends_every_worker_at_its_deadline() {
    let cluster = simulate(2, || {
        topology! {
            spout numbers = Numbers::below(10);
            bolt sink = slow(secs(20));
            numbers => sink by shuffle;
        }
    });
    cluster.advance(secs(1));
    cluster.kill(1, secs(2));
    assert!(
        reports(&cluster).iter().all(|it| !it.drained && it.failed == 10 && it.elapsed < secs(4))
    );
}

#[test]
fn a_failure_reaches_the_spout_with_its_bolt_and_cause() {
    let numbers = Numbers::below(1);
    let spout = numbers.clone();
    let cluster = simulate(2, move || {
        topology! {
            spout numbers = spout.clone();
            bolt picky = Slow(secs(1), |_| Err(Fault::permanent("not today")));
            numbers => picky by shuffle;
        }
    });
    for outcome in cluster.wait() {
        assert!(
            matches!(&outcome, Err(RunError::GaveUp { cause, .. }) if cause.contains("not today")),
            "{outcome:?}"
        );
    }
    let (_, why) = numbers.failed.lock()[0].clone();
    assert!(why.is_permanent() && why.component() == Some("picky"));
    assert!(cluster.metrics(0)["picky"].errors[0].message.contains("not today"));
}

#[test]
fn an_error_in_one_worker_ends_them_all() {
    let cluster = simulate(2, || {
        topology! {
            spout numbers = Numbers::below(10);
            bolt broken = |_| Err::<Slow, _>("no database");
            numbers => broken by shuffle;
        }
    });
    for outcome in cluster.wait() {
        assert_eq!(
            outcome.unwrap_err().to_string(),
            "bolt `broken` (task 2) failed in prepare: no database"
        );
    }
}

#[test]
fn untracked_tuples_that_fail_elsewhere_fail_the_run_everywhere() {
    let topology = || {
        topology! {
            spout numbers = Numbers::below(10);
            bolt picky(executors = 2) = Slow(ms(1), |n| if n < 4 { Err(Fault::new("too small")) } else { Ok(()) });
            numbers => picky by fields(self);
        }
    };
    let cluster =
        SimulatedCluster::start(1, Config::default().workers(3).acking(false), topology).unwrap();
    assert!(
        cluster
            .wait()
            .iter()
            .all(|outcome| matches!(outcome, Err(RunError::Lost { tuples: 4, .. })))
    );
}

/// Holds every input, and notes on each tick whether its tree has died.
#[derive(Default)]
struct Hoard(Vec<Tracked<u64>>, Shared<Vec<u64>>);

#[bolt]
impl Hoard {
    fn execute(&mut self, input: Tracked<u64>) {
        input.hold_for(secs(3_600));
        self.0.push(input);
    }

    fn tick(&mut self) {
        *self.1.lock() =
            self.0.iter().filter(|input| input.is_dead()).map(|input| **input).collect();
    }
}

#[test]
fn a_holder_hears_that_a_tree_of_another_worker_has_failed() {
    let dead = Shared::<Vec<u64>>::default();
    let seen = dead.clone();
    let cluster = simulate(2, move || {
        let seen = seen.clone();
        topology! {
            spout numbers = Numbers::below(3).paced(secs(1));
            bolt hoard(tick = ms(100)) = move |_| Hoard(Vec::new(), seen.clone());
            bolt picky = Slow(secs(1), |n| if n == 1 { Err(Fault::new("no")) } else { Ok(()) });
            numbers => hoard by shuffle;
            numbers => picky by shuffle;
        }
    });
    cluster.advance(ms(2_500));
    assert_eq!(*dead.lock(), [1]);
}

/// Sends each number round the cycle, one smaller, until it is zero.
#[derive(Clone, Default)]
struct Countdown(Shared<u64>);

#[bolt]
impl Countdown {
    fn execute(&mut self, number: u64, out: &mut Out<u64>) {
        *self.0.lock() += 1;
        number.checked_sub(1).into_iter().for_each(|less| out.emit_unanchored(less));
    }
}

#[test]
fn a_cycle_across_workers_runs_dry_before_the_run_ends() {
    for seed in 0..40 {
        let countdown = Countdown::default();
        let bolt = countdown.clone();
        let topology = move || {
            topology! {
                spout numbers = Numbers::below(12);
                bolt countdown(executors = 3) = bolt.clone();
                numbers => countdown by shuffle;
                feedback countdown => countdown by fields(self);
            }
        };
        let cluster =
            SimulatedCluster::start(seed, Config::default().workers(3), topology).unwrap();
        cluster.delay_packets(ms(30));
        reports(&cluster);
        assert_eq!(*countdown.0.lock(), (1..=12).sum::<u64>(), "seed {seed}");
    }
}
