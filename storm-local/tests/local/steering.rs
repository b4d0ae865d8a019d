//! Activation and rebalancing.

use std::collections::BTreeSet;

use storm_local::ControlError;
use storm_local::metrics::Status;

use crate::support::*;

#[derive(Clone)]
struct Switched(Log<&'static str>);

#[spout]
impl Switched {
    fn open(&mut self) {
        self.0.push("open");
    }

    fn activate(&mut self) {
        self.0.push("activate");
    }

    fn next_tuple(&mut self, out: &mut SpoutOut<u64>) -> Next {
        self.0.push("next");
        out.emit_with_id(1, ());
        Next::Ready
    }

    fn deactivate(&mut self) {
        self.0.push("deactivate");
    }

    fn close(&mut self) {
        self.0.push("close");
    }
}

#[test]
fn a_spout_is_asked_only_while_active() {
    let calls = Log::new();
    let topology = topology! {
        spout switched = Switched(calls.clone());
        bolt sink = Sink;
        switched => sink by shuffle;
    };
    let running = LocalCluster::new().submit_inactive("test", Config::default(), topology).unwrap();
    assert_eq!(running.metrics().status, Status::Inactive);
    for _ in 0..2 {
        running.activate().unwrap();
        running.activate().unwrap();
        calls.wait_for(calls.len() + 100);
        running.deactivate().unwrap();
        assert_eq!(calls.all().last(), Some(&"deactivate"));
        wait_until(&running, |metrics| {
            metrics["switched"].total.acked == metrics["switched"].total.emitted
        });
    }
    running.kill(FOREVER).unwrap();
    let mut calls = calls.take();
    calls.dedup();
    assert_eq!(
        calls,
        ["open", "activate", "next", "deactivate", "activate", "next", "deactivate", "close"]
    );
    assert!(matches!(running.activate(), Err(ControlError::Ended(_))));
}

#[test]
fn nothing_flows_in_a_topology_submitted_inactive() {
    let topology = topology! {
        spout numbers = Numbers::new(0..1);
        bolt sink = Sink;
        numbers => sink by shuffle;
    };
    let sim = Simulator::new(1).inactive().start(Config::default(), topology).unwrap();
    sim.advance(secs(600));
    assert_eq!(sim.metrics()["numbers"].total.emitted, 0);
    sim.activate().unwrap();
    assert_eq!(sim.wait().unwrap().acked, 1);
}

/// Checks that it sees 0, 1, 2 and so on, which needs its state and its queue to move intact.
#[derive(Clone)]
struct InOrder {
    next: u64,
    threads: Log<(usize, std::thread::ThreadId)>,
}

#[bolt]
impl InOrder {
    fn execute(&mut self, input: u64, ctx: &Context, out: &mut Out<u64>) {
        assert_eq!(input, self.next);
        self.next += 1;
        self.threads.push((ctx.task_index(), std::thread::current().id()));
        out.emit(input);
    }
}

#[test]
fn rebalancing_under_load_loses_repeats_and_reorders_nothing() {
    let threads = Log::new();
    let running = submit(
        Config::default().queue_capacity(64),
        topology! {
            spout numbers = Numbers::endless();
            bolt check(tasks = 6) = InOrder { next: 0, threads: threads.clone() };
            numbers => check by all;
            check => _;
        },
    );
    for executors in [3, 6, 1, 4, 4, 2] {
        running.rebalance("check", executors).unwrap();
        running.rebalance("numbers", 1).unwrap();
        threads.take();
        threads.wait_for(3_000);
        let used: BTreeSet<_> =
            threads.take().into_iter().map(|(_, thread)| format!("{thread:?}")).collect();
        assert_eq!((used.len(), running.metrics()["check"].executors), (executors, executors));
    }
    let report = running.kill(FOREVER).unwrap();
    assert_eq!((report.acked, report.panics), (report.emitted, 0));
    assert_eq!(report.metrics["check"].total.executed, 6 * report.emitted);
}

#[test]
fn steering_works_with_every_queue_full() {
    let gate = Gate::new();
    let running = submit(
        Config::default().queue_capacity(2),
        topology! {
            spout numbers(tasks = 2) = Numbers::endless();
            bolt relay(tasks = 4) = branch(1);
            bolt flood(tasks = 2) = branch(5_000);
            bolt gate = gate.clone();
            numbers => relay by shuffle;
            relay => flood by shuffle;
            flood => gate by shuffle;
        },
    );
    // One full queue stops a spout, so how many tuples wait for `relay` depends on timing.
    wait_until(&running, |metrics| {
        metrics["gate"].queued > 4_000 && !metrics["numbers"].total.backpressured.is_zero()
    });
    for (component, executors) in [("numbers", 2), ("relay", 3), ("flood", 2), ("flood", 1)] {
        running.rebalance(component, executors).unwrap();
    }
    running.deactivate().unwrap();
    gate.release();
    let report = running.kill(FOREVER).unwrap();
    assert_eq!((report.acked, gate.entered.len() as u64), (report.emitted, report.emitted * 5_000));
}

#[test]
fn a_rebalance_is_checked() {
    let running = submit(
        Config::default(),
        topology! {
            spout numbers(tasks = 2) = Numbers::new(0..0).then_sleep();
            numbers => _;
        },
    );
    let refusal = |name, executors| running.rebalance(name, executors).unwrap_err().to_string();
    assert_eq!(refusal("number", 1), "there is no component `number`; the topology has `numbers`");
    assert!(refusal("numbers", 3).contains("takes 1 to 2 executors, not 3"));
    assert!(refusal("numbers", 0).contains("not 0"));
}

#[test]
fn a_task_in_a_long_call_moves_when_that_returns() {
    let gate = Gate::new();
    let running = submit(
        Config::default().message_timeout(ms(50)).acking(false),
        topology! {
            spout numbers = Numbers::new(0..10);
            bolt gate(tasks = 2) = gate.clone();
            numbers => gate by shuffle;
        },
    );
    gate.entered.wait_for(1);
    for executors in [2, 1, 2] {
        assert!(matches!(running.rebalance("gate", executors), Err(ControlError::Delayed(_))));
    }
    gate.release();
    running.wait().unwrap();
    assert_eq!(sorted(gate.entered.all()), (0..10).collect::<Vec<_>>());
}

#[derive(Clone)]
struct Poller {
    answer: Next,
    calls: Log<Context>,
}

#[spout]
impl Poller {
    fn next_tuple(&mut self, _out: &mut SpoutOut<u64>, ctx: &Context) -> Next {
        self.calls.push(ctx.clone());
        self.answer
    }
}

#[test]
fn an_idle_spout_is_asked_within_50_ms_and_a_sleeping_one_only_when_woken() {
    let (idle, asleep) = (Log::new(), Log::new());
    let sim = simulate(
        Config::default(),
        topology! {
            spout idle = Poller { answer: Next::Idle, calls: idle.clone() };
            spout asleep = Poller { answer: Next::Sleep(Duration::MAX), calls: asleep.clone() };
            idle => _;
            asleep => _;
        },
    );
    for _ in 0..100 {
        sim.advance(ms(50));
        assert!(!idle.take().is_empty());
    }
    let [ctx] = asleep.take().try_into().unwrap();
    ctx.waker().wake();
    sim.advance(ms(5));
    assert_eq!(asleep.len(), 1);
}

#[test]
fn threads_that_steer_at_once_are_each_answered() {
    let running = submit(
        Config::default().message_timeout(FOREVER),
        topology! {
            spout numbers = Numbers::new(0..0).then_sleep();
            bolt sink(tasks = 4) = Sink;
            numbers => sink by shuffle;
        },
    );
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..400).for_each(|n| running.rebalance("sink", 1 + n % 4).unwrap()));
            scope.spawn(|| {
                (0..400).for_each(|_| running.deactivate().and(running.activate()).unwrap());
            });
        }
    });
    running.kill(FOREVER).unwrap();
}
