//! Counts are exact, and latencies mean what Storm means by them.

use storm_local::metrics::{Latency, Stats};

use crate::support::*;

#[track_caller]
fn assert_near(latency: Latency, expected: Duration) {
    for actual in [latency.mean, latency.p50, latency.p99] {
        assert!(actual.abs_diff(expected) <= expected / 25, "{latency:?} is not {expected:?}");
    }
}

fn counts(stats: &Stats) -> [u64; 5] {
    [stats.emitted, stats.transferred, stats.executed, stats.acked, stats.failed]
}

#[test]
fn counts_are_exact_per_component_stream_and_task() {
    let report = run(topology! {
        spout numbers(executors = 2) = Numbers::new(0..10_000);
        bolt branch(executors = 2) = branch(3);
        bolt picky(executors = 2) = each(|n, _| if n % 100 == 0 { Err(Fault::new("round")) } else { Ok(()) });
        numbers => branch by shuffle;
        branch => picky by all;
    })
    .unwrap();
    let metrics = report.metrics;
    assert_eq!(counts(&metrics["numbers"].total), [20_000, 20_000, 0, 19_800, 200]);
    assert_eq!(counts(&metrics["branch"].total), [60_000, 120_000, 20_000, 20_000, 0]);
    assert_eq!(counts(&metrics["picky"].total), [0, 0, 120_000, 118_800, 1_200]);
    assert_eq!(counts(&metrics["picky"].tasks[1].total), [0, 0, 60_000, 59_400, 600]);
    assert_eq!(metrics["numbers"].total.failed_by(Reason::Error), 200);

    let (input, output) = (&metrics["picky"].total.inputs[0], &metrics["branch"].total.outputs[0]);
    assert_eq!(
        (&*input.component, input.stream, input.executed, input.failed),
        ("branch", "out", 120_000, 1_200)
    );
    assert_eq!((output.emitted, output.transferred), (60_000, 120_000));
    assert_eq!(metrics["picky"].errors.len(), 20);
    assert_eq!(metrics["picky"].errors[0].message, "in execute: round");
}

/// Acks each tuple 300 ms after its `execute`, from a timer.
#[derive(Clone)]
struct Deferred;

#[bolt]
impl Deferred {
    fn execute(&mut self, input: Tracked<u64>) {
        tokio::spawn(async {
            tokio::time::sleep(ms(300)).await;
            input.ack();
        });
    }
}

#[test]
fn the_three_latencies_match_known_delays() {
    let topology = topology! {
        spout numbers = Numbers::new(0..50);
        bolt slow = branch(1);
        bolt deferred = Deferred;
        numbers => slow by shuffle;
        slow => deferred by shuffle;
    };
    let sim = Simulator::new(1)
        .delay("slow", 1.0, ms(100))
        .start(Config::default().max_pending(1), topology);
    let metrics = sim.unwrap().wait().unwrap().metrics;
    assert_near(metrics["slow"].total.execute_latency, ms(100));
    assert_near(metrics["slow"].total.process_latency, ms(100));
    assert_near(metrics["deferred"].total.execute_latency, Duration::ZERO);
    assert_near(metrics["deferred"].total.process_latency, ms(300));
    assert_near(metrics["numbers"].total.complete_latency, ms(400));
    assert!((metrics["slow"].total.capacity - 0.25).abs() < 0.02);
}

#[test]
fn rare_slow_calls_show_in_p99_but_not_in_p50() {
    let topology = topology! {
        spout numbers = Numbers::new(0..2_000);
        bolt spiky = Sink;
        numbers => spiky by shuffle;
    };
    let sim = Simulator::new(1)
        .delay("spiky", 0.05, ms(100))
        .start(Config::default().acking(false), topology);
    let metrics = sim.unwrap().wait().unwrap().metrics;
    let latency = metrics["spiky"].total.execute_latency;
    assert!(
        latency.p50 < ms(1) && latency.p99 > ms(98) && (ms(3)..ms(7)).contains(&latency.mean),
        "{latency:?}"
    );
    assert_eq!(metrics["numbers"].total.complete_latency, Latency::default());
}

#[test]
fn capacity_is_right_at_once_after_a_rebalance() {
    let topology = topology! {
        spout numbers = Numbers::endless();
        bolt slow(executors = 1, tasks = 8) = Sink;
        numbers => slow by shuffle;
    };
    let sim = Simulator::new(1).delay("slow", 1.0, ms(20)).start(Config::default(), topology);
    let sim = sim.unwrap();
    for executors in [4, 8, 2] {
        sim.advance(secs(30));
        sim.rebalance("slow", executors).unwrap();
        sim.advance(secs(1));
        let slow = &sim.metrics()["slow"];
        let capacities = [slow.recent.capacity, slow.total.capacity];
        assert!(capacities.iter().all(|&it| it > 0.9), "on {executors}: {capacities:?}");
    }
}

#[test]
fn a_snapshot_names_the_bottleneck_and_shows_the_pressure() {
    let topology = topology! {
        spout numbers = Numbers::endless();
        bolt quick = branch(1);
        bolt slow(executors = 2, tasks = 4) = branch(1);
        bolt last = Sink;
        numbers => quick by shuffle;
        quick => slow by shuffle;
        slow => last by shuffle;
    };
    let simulator = Simulator::new(1).delay("quick", 1.0, ms(3)).delay("slow", 1.0, ms(20));
    let sim = simulator.start(Config::default(), topology).unwrap();
    sim.advance(secs(30));
    let metrics = sim.metrics();
    assert_eq!(metrics.bottleneck().unwrap().name, "slow");
    assert!(
        metrics["slow"].recent.capacity > 0.95
            && (0.25..0.35).contains(&metrics["quick"].recent.capacity)
    );
    assert!(metrics["slow"].queued > 0 && metrics["last"].queued == 0);
    assert!(metrics["numbers"].pending >= metrics["slow"].queued + metrics["quick"].queued);
    assert!(
        metrics["quick"].total.backpressured > secs(15)
            && metrics["slow"].total.backpressured.is_zero()
    );

    assert!((secs(10)..=secs(12) + ms(10)).contains(&metrics.window), "{:?}", metrics.window);
    let rate = metrics["slow"].recent.executed as f64 / metrics.window.as_secs_f64();
    assert!((95.0..=101.0).contains(&rate), "{rate}");

    sim.deactivate().unwrap();
    sim.advance(secs(15));
    let later = sim.metrics();
    assert!(later.bottleneck().is_none());
    assert_eq!((counts(&later["slow"].recent), later["numbers"].pending), ([0; 5], 0));
    assert!(later["slow"].total.executed > metrics["slow"].total.executed);
}

#[test]
fn the_users_own_metrics_are_summed_over_tasks() {
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(1..1_001).then_sleep();
            bolt measure(executors = 2) = each(|n, ctx| {
                ctx.counter("sum").add(n);
                ctx.gauge("level").set(1.5);
                ctx.histogram("size").record(n);
                Ok(())
            });
            numbers => measure by shuffle;
        },
    );
    sim.advance(secs(60));
    let metrics = sim.metrics();
    let (total, recent) = (&metrics["measure"].total, &metrics["measure"].recent);
    assert_eq!(
        (total.counters["sum"], recent.counters["sum"], recent.gauges["level"]),
        (500_500, 0, 3.0)
    );
    let size = total.histograms["size"];
    assert_eq!((size.count, size.mean, recent.histograms["size"].count), (1_000, 500.5, 0));
    assert!(size.p50.abs_diff(500) <= 5 && size.p99.abs_diff(990) <= 9, "{size:?}");
}
