//! Queues are bounded, and a slow bolt slows only its own upstream.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::support::*;

#[test]
fn a_stalled_bolt_lets_few_tuples_through_with_acking_on_or_off() {
    for acking in [true, false] {
        let topology = topology! {
            spout numbers = Numbers::endless();
            bolt relay = branch(1);
            bolt stalled = Sink;
            numbers => relay by shuffle;
            relay => stalled by shuffle;
        };
        let config = Config::default().acking(acking).queue_capacity(16);
        let sim =
            Simulator::new(1).delay("stalled", 1.0, secs(20)).start(config, topology).unwrap();
        sim.advance(secs(10));
        // Each of the two queues holds 16, and at most a few batches more.
        let emitted = sim.metrics()["numbers"].total.emitted;
        assert!((32..=48).contains(&emitted), "{emitted}");
    }
}

#[test]
fn a_slow_bolt_queues_about_a_tenth_of_a_second() {
    let topology = topology! {
        spout numbers = Numbers::endless();
        bolt slow = Sink;
        numbers => slow by shuffle;
    };
    let sim =
        Simulator::new(1).delay("slow", 1.0, ms(2)).start(Config::default(), topology).unwrap();
    for _ in 0..20 {
        sim.advance(ms(333));
        assert!((10..=75).contains(&sim.metrics()["slow"].queued));
    }
}

#[test]
fn spare_tasks_do_not_lengthen_the_drain() {
    for tasks in [1, 4, 8, 32] {
        let topology = topology! {
            spout numbers = Numbers::endless();
            bolt relay = branch(1);
            bolt slow(tasks = tasks) = Sink;
            numbers => relay by shuffle;
            relay => slow by shuffle;
        };
        let sim = Simulator::new(1)
            .delay("slow", 1.0, ms(10))
            .start(Config::default(), topology)
            .unwrap();
        sim.advance(secs(5));
        let drain = sim.kill(secs(60)).unwrap().elapsed - secs(5);
        assert!(drain < secs(1), "{tasks} tasks took {drain:?}");
    }
}

#[test]
fn a_blocked_branch_leaves_another_running() {
    let (gate, free) = (Gate::new(), Numbers::new(0..100_000));
    let running = submit(
        Config::default(),
        topology! {
            spout held = Numbers::new(0..100_000);
            spout free = free.clone();
            bolt gate = gate.clone();
            bolt sink = Sink;
            held => gate by shuffle;
            free => sink by shuffle;
        },
    );
    free.acked.wait_for(100_000);
    assert!(running.metrics()["held"].total.emitted < 100);
    gate.release();
    assert_eq!(running.wait().unwrap().acked, 200_000);
}

#[test]
fn one_call_cannot_flood_a_queue() {
    let (gate, emitted) = (Gate::new(), Arc::new(AtomicU64::new(0)));
    let count = emitted.clone();
    let running = submit(
        Config::default().queue_capacity(100),
        topology! {
            spout numbers = Numbers::new(0..1);
            bolt flood = auto(move |_, out| (0..100_000).for_each(|_| out.emit(count.fetch_add(1, SeqCst))));
            bolt gate = gate.clone();
            numbers => flood by shuffle;
            flood => gate by shuffle;
        },
    );
    wait_until(&running, |metrics| metrics["gate"].queued > 4_096);
    for _ in 0..1_000 {
        assert!(running.metrics()["gate"].queued < 4_200);
    }
    gate.release();
    assert_eq!(running.wait().unwrap().acked, 1);
    assert!(gate.entered.all().into_iter().eq(0..100_000));
}

#[test]
fn a_slow_bolts_output_does_not_wait_for_a_batch() {
    // Each call waits until the last one's tuple has arrived downstream.
    let record = Record::new();
    let arrived = record.0.clone();
    let report = run(topology! {
        spout numbers = Numbers::new(0..8);
        bolt lockstep = auto(move |n, out| {
            arrived.wait_for(n as usize);
            out.emit(n);
        });
        bolt record = record.clone();
        numbers => lockstep by shuffle;
        lockstep => record by shuffle;
    });
    assert_eq!(report.unwrap().acked, 8);
}

#[test]
fn a_long_calls_emit_does_not_wait_for_it_to_return() {
    let record = Record::new();
    let arrived = record.0.clone();
    let report = run(topology! {
        spout numbers = Numbers::new(0..4);
        bolt lingering = auto(move |n, out| {
            out.emit(n);
            arrived.wait_for(n as usize + 1);
        });
        bolt record = record.clone();
        numbers => lingering by shuffle;
        lingering => record by shuffle;
    });
    assert_eq!(report.unwrap().acked, 4);
}

#[test]
fn tiny_queues_in_a_diamond_do_not_deadlock() {
    let config = Config::default().queue_capacity(1);
    for config in [config.clone(), config.clone().shared_pool(false), config.shared_pool(true)] {
        let topology = topology! {
            spout numbers(executors = 2) = Numbers::new(0..500);
            bolt left(executors = 2) = branch(3);
            bolt right(tasks = 3) = branch(2);
            bolt sink(executors = 2) = Sink;
            numbers => left by shuffle;
            numbers => right by all;
            left => sink by fields(self);
            right => sink by fields(self);
        };
        let report = submit(config, topology).wait().unwrap();
        assert_eq!((report.acked, report.metrics["sink"].total.executed), (1_000, 9_000));
    }
}

#[test]
fn a_lock_held_across_a_wait_in_emit_is_named_and_its_tree_times_out() {
    let (numbers, lock) = (Numbers::new(0..1).then_sleep(), Log::<()>::new());
    let (held, wanted) = (lock.clone(), lock);
    let running = submit(
        Config::default().queue_capacity(100).message_timeout(ms(200)),
        topology! {
            spout numbers = numbers.clone();
            bolt flood = auto(move |_, out| {
                let _held = held.lock();
                (0..50_000).for_each(|number| out.emit(number));
            });
            bolt relay = branch(1);
            bolt sink = each(move |_, _| {
                drop(wanted.lock());
                Ok(())
            });
            numbers => flood by shuffle;
            flood => relay by shuffle;
            relay => sink by shuffle;
        },
    );
    wait_until(&running, |metrics| {
        let has_said = |bolt: &str, phrase| {
            metrics[bolt].errors.iter().any(|error| error.message.contains(phrase))
        };
        has_said("flood", "is stuck in emit, behind `sink` (task 4) in execute")
            && has_said("sink", "has outlasted the message timeout")
    });
    numbers.failed.wait_for(1);
    assert_eq!(numbers.failures()[0].1, Reason::Timeout);
    // A kill's deadline ends the wait in `emit`, and with it the deadlock.
    drop(running.kill(Duration::ZERO));
}
