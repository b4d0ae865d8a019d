//! Windows, a join and deduplication over the same events, each with its answer from one loop.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use storm_core::prelude::*;
use storm_macros::{bolt, topology};
use storm_stream::{Dedup, Flow, Join, Joined, Offset, Window, Windowed};

use crate::digest::{Digest, weigh};
use crate::events::{Event, Events};

/// All in milliseconds. With 100,000 keys, a key has an event in each 100 on average.
const SHORT: i64 = 1_000;
const LONG: i64 = 10_000;
const SLIDE: i64 = 2_000;
const GAP: i64 = 300;
const REACH: i64 = 10;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Operator {
    Long,
    Short,
    Chained,
    Sliding,
    Session,
    Dedup,
    Join,
}

pub const ALL: [Operator; 7] = {
    use Operator::*;
    [Long, Short, Chained, Sliding, Session, Dedup, Join]
};

fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis as u64)
}

/// Tells the windows of one key apart.
pub fn place(key: u64, start: i64) -> u64 {
    key ^ (start as u64) << 24
}

impl Operator {
    pub fn name(self) -> &'static str {
        match self {
            Self::Long => "Tumbling, 10 s",
            Self::Short => "Tumbling, 1 s",
            Self::Chained => "Tumbling, 1 s, on the chain",
            Self::Sliding => "Sliding, 10 s by 2 s",
            Self::Session => "Sessions, with a gap of 300 ms",
            Self::Dedup => "Deduplication within 300 ms",
            Self::Join => "Interval join within 10 ms, by the events of one side",
        }
    }

    pub fn topology(self, events: Events<u64>, digest: Digest) -> Topology {
        let (check, value) = (Check(0, digest), |event: &Event<u64>| event.value);
        macro_rules! of {
            ($bolt:expr) => {
                topology! {
                    spout events(executors = 2, disorder = Duration::ZERO) = events;
                    bolt job(executors = 2) = $bolt;
                    bolt check(executors = 2) = check;
                    events => job by fields(key);
                    job => check by shuffle;
                    job.late => _;
                }
            };
        }
        match self {
            Self::Long => of!(Window::tumbling(ms(LONG)).sum(value)),
            Self::Short => of!(Window::tumbling(ms(SHORT)).sum(value)),
            Self::Sliding => of!(Window::sliding(ms(LONG), ms(SLIDE)).sum(value)),
            Self::Session => of!(Window::session(ms(GAP)).sum(value)),
            Self::Dedup => of!(Dedup::within(ms(GAP))),
            Self::Join => {
                let within = Offset::ZERO..=Offset::after(ms(REACH));
                topology! {
                    spout left(executors = 2, disorder = Duration::ZERO) = events.clone();
                    spout right(executors = 2, disorder = Duration::ZERO) = events;
                    bolt job(executors = 2) = Join::inner().interval(within);
                    bolt check(executors = 2) = check;
                    left => job.left by fields(key);
                    right => job.right by fields(key);
                    job => check by shuffle;
                    job.late => _;
                }
            }
            Self::Chained => {
                let flow = Flow::new().executors(2);
                let events = flow.source("events", events).executors(2).disorder(Duration::ZERO);
                let windows = events.key_by(|event| event.key).window(Window::tumbling(ms(SHORT)));
                windows.sum("job", value).sink("check", check).executors(2);
                flow.build()
            }
        }
    }

    /// The events are in order of time.
    pub fn compute(self, events: impl Iterator<Item = Event<u64>>, keys: u64, digest: &Digest) {
        let (mut marks, mut recent) =
            (vec![(0, i64::MIN); keys as usize], vec![VecDeque::new(); keys as usize]);
        let mut total = 0_u64;
        let mut add =
            |key, start, value| total = total.wrapping_add(weigh(place(key, start), value));
        for Event { key, value, at } in events {
            let (at, (start, last)) = (at.millis(), &mut marks[key as usize]);
            match self {
                Self::Long => add(key, at - at % LONG, value),
                Self::Short | Self::Chained => add(key, at - at % SHORT, value),
                Self::Sliding => {
                    (0..LONG / SLIDE).for_each(|n| add(key, at - at % SLIDE - n * SLIDE, value))
                }
                Self::Session => {
                    *start = if at > *last + GAP { at } else { *start };
                    *last = at;
                    add(key, *start, value);
                }
                Self::Dedup if at > *last + GAP => {
                    *last = at;
                    add(key, at, 1);
                }
                Self::Dedup => {}
                Self::Join => {
                    let recent = &mut recent[key as usize];
                    recent.retain(|&earlier| earlier + REACH >= at);
                    // Two events of one millisecond meet both ways round.
                    recent
                        .iter()
                        .for_each(|&earlier| add(key, earlier, 1 + u64::from(earlier == at)));
                    add(key, at, 1);
                    recent.push_back(at);
                }
            }
        }
        digest.add_weighed(total);
    }
}

#[derive(Clone)]
struct Check(u64, Digest);

#[bolt]
impl Check {
    #[input]
    fn window(&mut self, sum: Windowed<u64, u64>) {
        self.add(sum.key, sum.start, sum.value);
    }

    #[input]
    fn first(&mut self, event: Event<u64>) {
        self.add(event.key, event.at, 1);
    }

    #[input]
    fn pair(&mut self, pair: Joined<u64, Event<u64>, Event<u64>>) {
        self.add(pair.key, pair.left.at, 1);
    }

    fn add(&mut self, key: u64, start: Timestamp, value: u64) {
        self.0 = self.0.wrapping_add(weigh(place(key, start.millis()), value));
    }

    fn finish(&mut self) {
        self.1.add_weighed(self.0);
    }
}
