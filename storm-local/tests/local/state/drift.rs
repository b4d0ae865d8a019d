//! Sources that are far apart in event time.

use super::time::{Cue, Event, Tens, cued, event};
use super::*;

/// Emits an event for each millisecond from a start. It is always ready.
#[derive(Clone)]
struct Backlog(std::ops::Range<i64>);

#[spout]
impl Backlog {
    fn next_tuple(&mut self, done: &mut Position<i64>, out: &mut SpoutOut<Event>) -> Next {
        let at = self.0.start + **done;
        if at >= self.0.end {
            return Next::Done;
        }
        out.emit(event(at as u64 % 3, at));
        **done += 1;
        Next::Ready
    }
}

/// Logs how far each event is ahead of the watermark, once there is one.
#[derive(Clone)]
struct Lead(Log<i64>);

#[bolt]
impl Lead {
    fn execute(&mut self, event: Event, _seen: &mut State<u64, ()>, ctx: &Context) {
        if ctx.watermark() > Timestamp::MIN {
            self.0.push(event.at.millis() - ctx.watermark().millis());
        }
    }
}

#[test]
fn case_42_a_source_far_ahead_waits_for_one_that_is_catching_up_and_is_not_idle_meanwhile() {
    for workers in [1, 2] {
        let leads = Log::new();
        let topology = topology! {
            spout ahead(disorder = ms(0), max_drift = ms(30), idle_after = secs(1)) = Backlog(20_000..40_000);
            spout behind(disorder = ms(0), max_drift = ms(30)) = Backlog(0..40_000);
            bolt lead = Lead(leads.clone());
            ahead => lead by fields(key);
            behind => lead by fields(key);
        };
        let config = Config::default().workers(workers);
        let simulation =
            Simulator::new(1).delay("lead", 1.0, ms(1)).start(config, topology).unwrap();
        simulation.advance(secs(3));
        let ahead = simulation.metrics()["ahead"].tasks[0].clone();
        let time = ahead.event_time.unwrap();
        assert_eq!((time.is_paused, time.is_idle), (true, false));
        simulation.wait().unwrap();
        let far_ahead = leads.all().into_iter().filter(|&lead| lead > 5_000).count();
        assert!(far_ahead < 1_000, "{far_ahead} of 20,000");
    }
}

#[test]
fn by_default_a_task_gets_no_more_than_its_slack_ahead_whatever_the_disorder() {
    let topology = topology! {
        spout ahead(disorder = secs(3_600)) = Backlog(1_000_000..1_200_000);
        spout behind(disorder = ms(0)) = Backlog(0..100_000);
        bolt lead = Lead(Log::new());
        ahead => lead by fields(key);
        behind => lead by fields(key);
    };
    let simulation = simulate(Config::default(), topology);
    let emitted = |name: &str| simulation.metrics()[name].total.emitted;
    while emitted("behind") < 95_000 {
        assert!(emitted("ahead") < 70_000);
        simulation.step(200);
    }
    simulation.wait().unwrap();
}

#[test]
fn a_quiet_source_pauses_no_other() {
    let topology = topology! {
        spout ahead(disorder = ms(0), max_drift = ms(30)) = Backlog(1_000..9_000);
        spout quiet(disorder = ms(0)) = cued([(0, Cue::Emit(1)), (0, Cue::Emit(2))]);
        bolt tens = Tens;
        ahead => tens by fields(key);
        quiet => tens by fields(key);
        tens => _;
    };
    let simulation = simulate(Config::default(), topology);
    simulation.advance(secs(1));
    assert_eq!(simulation.metrics()["ahead"].total.emitted, 8_000);
}

#[test]
fn backpressure_is_not_idleness() {
    let topology = topology! {
        spout events(disorder = ms(0), idle_after = ms(100)) = Backlog(0..5_000);
        bolt tens = Tens;
        events => tens by fields(key);
        tens => _;
    };
    let simulator = Simulator::new(1).delay("tens", 1.0, secs(1));
    let simulation = simulator.start(Config::default(), topology).unwrap();
    for _ in 0..20 {
        simulation.advance(ms(700));
        assert!(!simulation.metrics()["events"].tasks[0].event_time.as_ref().unwrap().is_idle);
    }
}
