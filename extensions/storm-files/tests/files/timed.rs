//! A topology that counts events by the minute, in which a late event shows as a second count.

use std::collections::BTreeMap;

use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_core::{Topology, TopologyBuilder};
use storm_files::FileSpout;
use storm_grouping::{Fields, Global, field};
use storm_local::testkit::{Simulation, Simulator};
use storm_macros::{bolt, tuple};
use test_support::{Gather, ms, sorted};

use crate::support::*;

/// In seconds, as are the times in these tests.
pub const DISORDER: i64 = 10;

#[tuple]
pub struct Event {
    #[time]
    pub at: Timestamp,
    pub minute: i64,
}

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_millis(second * 1_000)
}

/// That of a file whose latest event is at this second.
pub fn watermark_after(second: i64) -> Timestamp {
    at(second - DISORDER) - ms(1)
}

/// Each line has so much padding, so that few events take several reads.
pub fn json(seconds: impl IntoIterator<Item = i64>, padding: usize) -> String {
    let padding = " ".repeat(padding);
    let line = |it: i64| format!("{{\"at\":{},\"minute\":{}}}{padding}\n", it * 1_000, it / 60);
    seconds.into_iter().map(line).collect()
}

pub fn csv(seconds: impl IntoIterator<Item = i64>, padding: usize) -> String {
    let padding = " ".repeat(padding);
    let rows = seconds.into_iter().map(|it| format!("{};{};{padding}\r\n", at(it), it / 60));
    "At;Minute;Note\r\n".to_owned() + &String::from_iter(rows)
}

pub fn counts(seconds: impl IntoIterator<Item = i64>) -> Vec<(i64, u64)> {
    let mut counts = BTreeMap::new();
    seconds.into_iter().for_each(|second| *counts.entry(second / 60).or_default() += 1);
    counts.into_iter().collect()
}

#[derive(Clone, Default)]
pub struct Minutes {
    /// The time of each event that came, in every run, and the watermark then.
    pub seen: Log<(Timestamp, Timestamp)>,
    counts: Gather<(i64, u64)>,
}

#[bolt]
impl Minutes {
    fn execute(&mut self, event: Event, count: &mut State<i64, u64>, ctx: &Context) {
        self.seen.push((event.at, ctx.watermark()));
        *count.or_default() += 1;
        count.wake_at(at(event.minute * 60 + 60) - ms(1));
    }

    fn timer(&mut self, count: &mut State<i64, u64>, out: &mut Out<(i64, u64)>) {
        out.emit((*count.key(), count.take().unwrap()));
    }
}

impl Minutes {
    pub fn topology(&self, spout: FileSpout<Event>, options: Options) -> Topology {
        let mut builder = TopologyBuilder::new();
        let file = builder.spout("file", options.disorder(secs(DISORDER as u64)), spout);
        let minutes = builder.bolt("minutes", Options::default().queue_capacity(16), self.clone());
        let counts = builder.bolt("counts", Options::default(), self.counts.clone());
        let minute = field("minute", |event: &Event| &event.minute);
        builder.connect(file.output().to(&minutes), Fields::new(minute));
        builder.connect(minutes.output().to(&counts), Global);
        builder.discard(minutes.dead_letters::<Event>());
        builder.build()
    }

    /// Each event takes a millisecond, so that watermarks come between them.
    pub fn simulator(seed: u64) -> Simulator {
        Simulator::new(seed).delay("minutes", 1.0, ms(1))
    }

    pub fn start(&self, spout: FileSpout<Event>, options: Options) -> Simulation {
        Self::simulator(0).start(Config::default(), self.topology(spout, options)).unwrap()
    }

    /// Once a run has ended.
    pub fn counts(&self) -> Vec<(i64, u64)> {
        sorted(self.counts.result.all())
    }

    pub fn assert_none_late(&self) {
        let late = self.seen.all().into_iter().find(|(time, watermark)| time <= watermark);
        assert_eq!(late, None);
    }
}

/// The spout's watermark, and the partition that holds it back.
pub fn standing(simulation: &Simulation) -> (Timestamp, String) {
    let metrics = simulation.metrics();
    let time = metrics.furthest_behind().unwrap().1.event_time.clone().unwrap();
    (time.watermark, time.partition.unwrap_or_default())
}
