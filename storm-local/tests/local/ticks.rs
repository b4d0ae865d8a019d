//! Ticks come on time, whatever the load.

use std::time::Instant;

use crate::support::*;

#[derive(Clone)]
struct Ticker(Log<Instant>);

#[bolt]
impl Ticker {
    fn prepare(&mut self, ctx: &Context) {
        self.0.push(ctx.now());
    }

    fn execute(&mut self, input: u64, out: &mut Out<u64>) {
        out.emit(input);
    }

    fn tick(&mut self, ctx: &Context, out: &mut Out<u64>) {
        self.0.push(ctx.now());
        out.emit(0);
    }
}

fn gaps(ticks: &Log<Instant>) -> Vec<Duration> {
    ticks.all().windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn an_idle_bolt_ticks_once_per_period_and_executes_nothing() {
    let ticks = Log::new();
    let sim = simulate(
        Config::default(),
        topology! {
            spout numbers = Numbers::new(0..0).then_sleep();
            bolt ticker(tick = secs(30)) = Ticker(ticks.clone());
            numbers => ticker by shuffle;
            ticker => _;
        },
    );
    sim.advance(secs(1));
    for expected in 1..=3 {
        sim.advance(secs(30));
        assert_eq!(gaps(&ticks).len(), expected);
    }
    assert_eq!(sim.metrics()["ticker"].total.executed, 0);
}

#[test]
fn a_saturated_or_backpressured_bolt_ticks_on_time() {
    for slow in ["ticker", "sink"] {
        let ticks = Log::new();
        let topology = topology! {
            spout numbers = Numbers::endless();
            bolt ticker(tick = ms(100)) = Ticker(ticks.clone());
            bolt sink = Sink;
            numbers => ticker by shuffle;
            ticker => sink by shuffle;
        };
        let sim =
            Simulator::new(1).delay(slow, 1.0, ms(3)).start(Config::default(), topology).unwrap();
        sim.advance(ms(5_050));
        assert_eq!(gaps(&ticks).len(), 50);
        assert!(
            gaps(&ticks).iter().all(|gap| gap.abs_diff(ms(100)) <= ms(6)),
            "{:?}",
            gaps(&ticks)
        );
    }
}

#[test]
fn ticks_missed_in_a_long_call_do_not_come_as_a_burst() {
    let ticks = Log::new();
    let topology = topology! {
        spout numbers = Numbers::new(0..1).then_sleep();
        bolt ticker(tick = ms(100)) = Ticker(ticks.clone());
        numbers => ticker by shuffle;
        ticker => _;
    };
    let sim = Simulator::new(1)
        .delay("ticker", 1.0, ms(1_090))
        .start(Config::default(), topology)
        .unwrap();
    sim.advance(secs(2));
    assert!(
        gaps(&ticks).len() >= 9 && gaps(&ticks).iter().all(|gap| *gap >= ms(95)),
        "{:?}",
        gaps(&ticks)
    );
}

#[test]
fn fast_ticks_neither_starve_the_input_nor_keep_a_finite_run_going() {
    let report = run(topology! {
        spout numbers = Numbers::new(0..100);
        bolt ticker(tick = Duration::from_nanos(1)) = Ticker(Log::new());
        bolt sink = Sink;
        numbers => ticker by shuffle;
        ticker => sink by shuffle;
    })
    .unwrap();
    assert_eq!(report.metrics["ticker"].total.emitted, report.metrics["sink"].total.executed);
}

#[test]
fn ticks_cannot_flood_a_stalled_bolt() {
    #[derive(Clone)]
    struct Burst;

    #[bolt]
    impl Burst {
        async fn execute(&self, _input: u64) {}

        fn tick(&self, out: &mut Out<u64>) {
            (0..1_000).for_each(|n| out.emit(n));
        }
    }

    let topology = topology! {
        spout numbers = Numbers::new(0..0).then_sleep();
        bolt burst(tick = ms(1)) = Burst;
        bolt stalled = Sink;
        numbers => burst by shuffle;
        burst => stalled by shuffle;
    };
    let config = Config::default().queue_capacity(100);
    let sim = Simulator::new(1).delay("stalled", 1.0, secs(20)).start(config, topology).unwrap();
    sim.advance(secs(3));
    let queued = sim.metrics()["stalled"].queued;
    assert!((4_000..6_000).contains(&queued), "{queued}");
}
