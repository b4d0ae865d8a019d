//! The jobs. Each sends the sink parts of its keys' sums, so one answer checks them all.

use std::hash::Hash;
use std::marker::PhantomData;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use storm_bench_state::digest::Digest;
use storm_bench_state::events::{Event, EventKey, Events};
use storm_core::prelude::*;
use storm_core::topology::Options;
use storm_core::{StateKey, TopologyBuilder};
use storm_grouping::{Fields, Shuffle, field};
use storm_macros::topology;
use storm_stream::{Flow, Stream, Window, Windowed};

use crate::bolts::{
    ByEntry, Check, InHashMap, InState, Large, LargeFallible, LargeInHashMap, Part, Recent, Timers,
};

const SECOND: Duration = Duration::from_secs(1);
const LONG_WINDOW_SECONDS: u32 = 60;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Keyed {
    HashMap,
    State,
    ChainSum,
    Tumbling,
    Combined,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Form {
    Builder,
    ChainFold,
    ChainProcess,
    ChainAfterSteps,
    LargeInHashMap,
    Large,
    LargeFallible,
    List,
    Map,
    ManyTimers,
    MovedTimers,
    LongSliding,
    Disordered,
    Counted,
    Collected,
    CoGroup,
}

macro_rules! through {
    ($events:expr, $bolt:expr, $digest:expr) => {
        topology! {
            spout events(executors = 2, disorder = Duration::ZERO) = $events;
            bolt job(executors = 2) = $bolt;
            bolt check(executors = 2) = Check(0, $digest);
            events => job by fields(key);
            job => check by shuffle;
        }
    };
}

fn chain<K: EventKey>(
    events: Events<K>,
    digest: Digest,
    job: impl FnOnce(Stream<Event<K>>) -> Stream<Part>,
) -> Topology {
    let flow = Flow::new().executors(2).disorder(Duration::ZERO);
    job(flow.source("events", events).executors(2)).sink("check", Check(0, digest));
    flow.build()
}

fn part<K: EventKey>(sum: Windowed<K, u64>) -> Part {
    (sum.key.number(), sum.value)
}

fn total(events: &[Event<u64>]) -> u64 {
    events.iter().map(|event| event.value).sum()
}

impl Keyed {
    pub fn topology<K: EventKey + StateKey + Hash + Eq>(
        self,
        events: Events<K>,
        digest: Digest,
    ) -> Topology {
        let (value, window) = (|event: &Event<K>| event.value, Window::tumbling(10 * SECOND));
        match self {
            Self::HashMap => through!(events, InHashMap::<K>(Default::default()), digest),
            Self::State => through!(events, InState::<K>(PhantomData), digest),
            _ => chain(events, digest, |events| {
                let keyed = events.key_by_ref(|event| &event.key);
                match self {
                    Self::Tumbling => keyed.window(window).sum("job", value).map(part),
                    Self::Combined => keyed.window(window).combined().sum("job", value).map(part),
                    _ => keyed.at_end().sum("job", value).map(|(key, sum)| (key.number(), sum)),
                }
            }),
        }
    }
}

impl Form {
    /// How many results each event is in.
    pub fn copies(self) -> u64 {
        if matches!(self, Self::LongSliding) { LONG_WINDOW_SECONDS.into() } else { 1 }
    }

    pub fn topology(self, events: Events<u64>, digest: Digest) -> Topology {
        match self {
            Self::Builder => built(events, digest),
            Self::LargeInHashMap => through!(events, LargeInHashMap::default(), digest),
            Self::Large => through!(events, Large, digest),
            Self::LargeFallible => through!(events, LargeFallible, digest),
            Self::List => through!(events, Recent, digest),
            Self::Map => through!(events, ByEntry, digest),
            Self::ManyTimers => through!(events, Timers { cancels: false }, digest),
            Self::MovedTimers => through!(events, Timers { cancels: true }, digest),
            _ => chain(events, digest, |events| self.steps(events)),
        }
    }

    fn steps(self, mut events: Stream<Event<u64>>) -> Stream<Part> {
        let (key, value) = (|event: &Event<u64>| event.key, |event: &Event<u64>| event.value);
        match self {
            Self::Disordered => events = events.disorder(30 * SECOND),
            Self::ChainAfterSteps => {
                events = events
                    .filter(|event| event.value > 0)
                    .map(|event| Event { value: event.value - 1, ..event })
                    .map(|event| Event { value: event.value + 1, ..event });
            }
            Self::CoGroup => {
                let (even, odd) = events.split(|event| event.value.is_multiple_of(2));
                let both =
                    even.key_by(key).co_group("job", odd.key_by(key), Window::tumbling(SECOND));
                return both.map(|both| (both.key, total(&both.value.0) + total(&both.value.1)));
            }
            _ => {}
        }
        let keyed = events.key_by(key);
        match self {
            Self::ChainProcess => keyed.process("job", |event, last: &mut State<u64, u64>, out| {
                last.set(event.value);
                out.emit((event.key, event.value));
            }),
            Self::LongSliding => keyed
                .window(Window::sliding(LONG_WINDOW_SECONDS * SECOND, SECOND))
                .sum("job", value)
                .map(part),
            Self::Disordered => keyed.window(Window::tumbling(SECOND)).sum("job", value).map(part),
            Self::Counted => keyed.window(Window::count(10)).sum("job", value).map(part),
            Self::Collected => keyed
                .window(Window::tumbling(SECOND))
                .collect("job")
                .map(|all| (all.key, total(&all.value))),
            _ => keyed.at_end().fold("job", 0, |sum, event| *sum += event.value),
        }
    }
}

fn built(events: Events<u64>, digest: Digest) -> Topology {
    let (mut builder, two) = (TopologyBuilder::new(), Options::default().executors(2));
    let events = builder.spout("events", two.clone(), events);
    let job = builder.bolt("job", two.clone(), InState::<u64>(PhantomData));
    let check = builder.bolt("check", two, Check(0, digest));
    let key = field("key", |event: &Event<u64>| &event.key);
    builder.connect(events.output().to(&job), Fields::new(key));
    builder.connect(job.output().to(&check), Shuffle::default());
    builder.build()
}
