//! Feedback edges cannot deadlock, and a finite cyclic topology ends.

use crate::support::*;

/// Splits a number into two smaller ones until it is zero, so 2ⁿ zeroes come out.
#[derive(Clone)]
struct Halve {
    parting_gift: Option<u64>,
}

#[bolt]
impl Halve {
    fn execute(&mut self, input: u64, again: &mut Out<u64>, done: &mut Out<u64>) {
        match input.checked_sub(1) {
            Some(smaller) => (0..2).for_each(|_| again.emit(smaller)),
            None => done.emit(0),
        }
    }

    fn finish(&mut self, again: &mut Out<u64>) {
        self.parting_gift.into_iter().for_each(|gift| again.emit(gift));
    }
}

fn zeroes(config: Config, parting_gift: Option<u64>) -> (Report, u64) {
    let topology = topology! {
        spout numbers = Numbers::new(0..10);
        bolt halve(executors = 2) = Halve { parting_gift };
        bolt relay(executors = 2) = branch(1);
        bolt sink = Sink;
        numbers => halve by shuffle;
        halve.again => relay by shuffle;
        feedback relay => halve by shuffle;
        halve.done => sink by shuffle;
    };
    let report = submit(config, topology).wait().unwrap();
    let zeroes = report.metrics["sink"].total.executed;
    (report, zeroes)
}

#[test]
fn an_amplifying_cycle_ends_with_queues_of_two() {
    for acking in [true, false] {
        let (report, zeroes) = zeroes(Config::default().queue_capacity(2).acking(acking), None);
        assert_eq!((report.acked, zeroes), (10, 1_023));
    }
}

#[test]
fn what_finish_emits_into_a_cycle_is_processed() {
    assert_eq!(zeroes(Config::default(), Some(5)).1, 1_023 + 2 * 32);
}

#[test]
fn feedback_is_served_before_new_input() {
    let order = Log::new();
    let log = order.clone();
    let sim = simulate(
        Config::default().queue_capacity(2),
        topology! {
            spout numbers = Numbers::new(1..5);
            bolt echo = auto(move |n, out| {
                log.push(n);
                if n < 100 {
                    out.emit(n * 10);
                }
            });
            numbers => echo by shuffle;
            feedback echo => echo by shuffle;
        },
    );
    sim.wait().unwrap();
    assert_eq!(order.take(), [1, 10, 100, 2, 20, 200, 3, 30, 300, 4, 40, 400]);
}

#[test]
fn an_endless_cycle_is_stopped_by_a_kill() {
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..1);
            bolt forever = branch(1);
            numbers => forever by shuffle;
            feedback forever => forever by shuffle;
        },
    );
    sim.advance(ms(100));
    let report = sim.kill(ms(100)).unwrap();
    assert_eq!((report.drained, report.failed), (false, 1));
}
