//! What becomes of the tuples in a worker that dies, or stops answering.

use crate::support::*;

/// Passes each number on, outside its tree.
#[derive(Clone)]
struct Unanchor;

#[bolt]
impl Unanchor {
    fn execute(&mut self, number: u64, out: &mut Out<u64>) {
        out.emit_unanchored(number);
    }
}

/// Restarts a worker in mid-run, then kills the run.
fn kill_after_restart(
    mut cluster: SimulatedCluster,
    victim: usize,
) -> Vec<Result<Report, RunError>> {
    cluster.advance(secs(2));
    cluster.crash(victim);
    cluster.advance(secs(1));
    cluster.restart(victim);
    cluster.advance(secs(3));
    cluster.kill(0, secs(120));
    cluster.wait()
}

#[test]
fn a_killed_run_fails_if_a_dead_worker_may_have_had_untracked_tuples() {
    // Each component has a worker to itself, so untracked tuples are in 0 and 1, and in 3 and 4.
    let topology = || {
        topology! {
            spout untracked = Numbers::endless().untracked().paced(ms(100));
            bolt first = slow(ms(1));
            spout tracked = Numbers::below(u64::MAX).paced(ms(100));
            bolt unanchor = Unanchor;
            bolt second = slow(ms(1));
            untracked => first by shuffle;
            tracked => unanchor by shuffle;
            unanchor => second by shuffle;
        }
    };
    for victim in 0..5 {
        for outcome in kill_after_restart(simulate(5, topology), victim) {
            match outcome {
                Ok(report) => assert_eq!((victim, report.metrics.restarted_workers), (2, vec![2])),
                Err(RunError::WorkerLost { workers }) if victim != 2 => {
                    assert_eq!(workers, [victim])
                }
                Err(error) => panic!("with worker {victim}: {error}"),
            }
        }
    }
}

/// Emits only in `finish`, where no emit has a tree.
#[derive(Clone)]
struct LastWord;

#[bolt]
impl LastWord {
    fn execute(&mut self, _: u64) {}

    fn finish(&mut self, out: &mut Out<u64>) {
        out.emit(0);
    }
}

#[test]
fn what_finish_emits_cannot_have_been_lost_with_an_earlier_worker() {
    let cluster = simulate(2, || {
        topology! {
            spout numbers = Numbers::below(u64::MAX).paced(ms(100));
            bolt last_word = LastWord;
            bolt sink = slow(ms(1));
            numbers => last_word by shuffle;
            last_word => sink by shuffle;
        }
    });
    for outcome in kill_after_restart(cluster, 1) {
        assert_eq!(outcome.unwrap().metrics.restarted_workers, [1]);
    }
}

/// Asks for an hour for every input. It then keeps the odd ones, and passes on the even ones.
#[derive(Default)]
struct HoldOdd(Vec<Tracked<u64>>);

#[bolt]
impl HoldOdd {
    fn execute(&mut self, input: Tracked<u64>, out: &mut Out<u64>) {
        input.hold_for(secs(3_600));
        if *input % 2 == 1 {
            self.0.push(input);
        } else {
            out.emit(*input);
            input.ack();
        }
    }
}

/// The numbers that fail, all transiently, within three seconds of the worker's death and restart.
fn replayed_at_once(mut cluster: SimulatedCluster, victim: usize, numbers: &Numbers) -> Vec<u64> {
    cluster.advance(secs(1));
    cluster.crash(victim);
    cluster.restart(victim);
    cluster.advance(secs(3));
    assert!(numbers.failed.lock().iter().all(|(_, why)| why.is_transient()));
    numbers.failures().into_iter().map(|(number, ..)| number).collect()
}

#[test]
fn trees_that_a_dead_worker_was_holding_replay_as_soon_as_it_is_replaced() {
    let numbers = Numbers::new(0..6).then_sleep();
    let spout = numbers.clone();
    let cluster = simulate(3, move || {
        topology! {
            spout numbers = spout.clone();
            bolt hold = |_| HoldOdd::default();
            bolt survivor = slow(secs(20));
            numbers => hold by shuffle;
            hold => survivor by shuffle;
        }
    });
    assert_eq!(replayed_at_once(cluster, 1, &numbers), [1, 3, 5]);
}

#[test]
fn trees_in_a_dead_workers_queue_replay_as_soon_as_it_is_replaced() {
    let numbers = Numbers::new(0..6).then_sleep();
    let spout = numbers.clone();
    let cluster = simulate(2, move || {
        topology! {
            spout numbers = spout.clone();
            bolt busy = slow(secs(20));
            numbers => busy by shuffle;
        }
    });
    // The first had left the queue for a call.
    assert!(replayed_at_once(cluster, 1, &numbers).ends_with(&[1, 2, 3, 4, 5]));
}

#[test]
fn a_peer_that_stops_answering_is_an_outage_before_its_connection_is_given_up() {
    // It is silent for longer than the timeout, and for less than the five seconds that end a link.
    for (timeout, silence) in [(secs(2), ms(3_500)), (ms(200), ms(400))] {
        let numbers = Numbers::below(200).paced(timeout / 10);
        let spout = numbers.clone();
        let topology = move || {
            topology! {
                spout numbers = spout.clone();
                bolt sink(concurrency = 16) = slow(timeout / 4);
                numbers => sink by shuffle;
            }
        };
        let config = Config::default().workers(2).message_timeout(timeout);
        let cluster = SimulatedCluster::start(1, config, topology).unwrap();
        cluster.advance(timeout);
        cluster.isolate(1);
        cluster.advance(silence);
        cluster.heal();
        assert!(reports(&cluster).iter().all(|report| report.acked == 200));
        let failed = numbers.failed.lock();
        assert!(
            !failed.is_empty() && failed.iter().all(|(_, why)| why.is_transient()),
            "{failed:?}"
        );
    }
}

#[test]
fn a_tuple_that_a_healthy_peer_forgets_is_no_outage() {
    for timeout in [secs(30), ms(200)] {
        let (numbers, keep) = (Numbers::new(0..1).then_sleep(), test_support::Keep::<u64>::new());
        let spout = numbers.clone();
        let topology = move || {
            topology! {
                spout numbers = spout.clone();
                bolt keep = keep.clone();
                numbers => keep by shuffle;
            }
        };
        let config = Config::default().workers(2).message_timeout(timeout);
        let cluster = SimulatedCluster::start(1, config, topology).unwrap();
        cluster.advance(timeout * 3);
        let failed = numbers.failed.all();
        assert!(matches!(&failed[..], [(0, why)] if !why.is_transient()), "{failed:?}");
    }
}
