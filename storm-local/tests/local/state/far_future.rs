//! Tuples whose times are far ahead of the clock.

use storm_core::topology::Options;
use storm_core::{Topology, TopologyBuilder};
use storm_grouping::{Fields, Global, field};
use test_support::Gather;

use super::time::{Cue, Event, Tens, cued};
use super::*;

/// When a simulation begins.
const NOW: i64 = 1_735_689_600_000;
const HOUR: i64 = 3_600_000;
const DAY: i64 = 24 * HOUR;

type Counts = Gather<(u64, i64, u64)>;

fn topology(cues: Vec<(u64, Cue)>, options: Options, counts: &Counts) -> Topology {
    let mut builder = TopologyBuilder::new();
    let source = builder.spout("source", options.disorder(ms(0)), cued(cues));
    let tens = builder.bolt("tens", Options::default(), Tens);
    let sink = builder.bolt("counts", Options::default(), counts.clone());
    builder.connect(source.output().to(&tens), Fields::new(field("key", |it: &Event| &it.key)));
    builder.connect(tens.output().to(&sink), Global);
    builder.build()
}

fn each_second(times: &[i64]) -> Vec<(u64, Cue)> {
    (0..).zip(times.iter().map(|&time| Cue::Emit(time))).collect()
}

/// The greatest time that has moved the watermark.
fn reached(simulation: &Simulation) -> i64 {
    simulation.metrics()["tens"].tasks[0].event_time.as_ref().unwrap().watermark.millis() + 1
}

fn reached_after(times: &[i64], options: Options) -> i64 {
    let topology = topology(each_second(times), options, &Counts::default());
    let simulation = simulate(Config::default(), topology);
    simulation.advance(secs(10));
    reached(&simulation)
}

#[test]
fn it_closes_no_window_but_is_counted_in_its_own_and_reported() {
    let (counts, far) = (Counts::default(), NOW * 1_000);
    let mut cues = each_second(&[NOW, far, NOW + 1, NOW + 10]);
    cues.push((5, Cue::Done));
    let simulation = simulate(Config::default(), topology(cues, Options::default(), &counts));
    let source = &simulation.wait().unwrap().metrics["source"];
    assert_eq!(counts.result.all(), [(0, NOW, 2), (0, NOW + 10, 1), (0, far, 1)]);
    assert_eq!(source.total.counters["far_future"], 1);
    assert_mentions(&source.errors[0].message, &["far ahead", "`max_lead`"]);
}

#[test]
fn by_default_time_goes_as_far_as_a_century_past_the_clock() {
    let times = [NOW * 1_000, 0, NOW + 36_000 * DAY, NOW + 37_000 * DAY, i64::MAX];
    assert_eq!(reached_after(&times, Options::default()), times[2]);
}

#[test]
fn its_window_closes_at_the_end_of_the_input_and_leaves_the_next_run_its_own() {
    let config = Config::default().checkpoints(Checkpoints::store(MemoryStore::new()));
    let times = [NOW * 1_000, NOW, NOW + 9, NOW + 10];
    let run = |given: usize| {
        let (counts, mut cues) = (Counts::default(), each_second(&times[..given]));
        cues.push((5, Cue::Done));
        simulate(config.clone(), topology(cues, Options::default(), &counts)).wait().unwrap();
        counts.result.all()
    };
    assert_eq!(run(2), [(0, NOW, 1), (0, times[0], 1)]);
    // The sink still has those two. A late event has a count of zero.
    assert_eq!(run(4)[2..], [(0, NOW + 9, 0), (0, NOW + 10, 1)]);
}

#[test]
fn max_lead_sets_a_limit_that_moves_with_the_clock() {
    let times = [NOW + 9 * HOUR, NOW + HOUR + 500, NOW + HOUR + 1_500, NOW * 1_000];
    assert_eq!(reached_after(&times, Options::default().max_lead(secs(3_600))), times[2]);
    assert_eq!(reached_after(&times, Options::default().max_lead(Duration::MAX)), times[3]);
}
