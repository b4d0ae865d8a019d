//! What gets measured: a workload, on an engine, in one of its modes.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::corpus::WORDS_PER_LINE;

/// How long the spouts of a latency workload keep to their schedule.
const PACED_SECONDS: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
pub enum Workload {
    WordCount,
    Pipeline,
    FanOut,
    #[value(name = "latency-10k")]
    Latency10k,
    #[value(name = "latency-100k")]
    Latency100k,
    EightTasks,
    TenfoldInput,
    TwoWorkers,
    /// The keyed job that the next seven are measured against
    Plain,
    Hooked,
    TwoStreams,
    SpareTasks,
    ManyExecutors,
    Tracked,
    EightBolts,
    Async,
    /// The same events, summed in managed state with a checkpoint each second
    Stateful,
    StatefulWorkers,
}

/// The graph that a workload runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    WordCount,
    Pipeline,
    FanOut,
    Keyed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
pub enum Engine {
    Ours,
    Timely,
    /// Two threads that share nothing: the machine's limit
    Loop,
    /// The same threads, splitting a batch of words before they count it
    Batches,
    /// A stream's `buffered(100)` on one thread
    Buffered,
    Storm,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
pub enum Mode {
    Unacked,
    Acked,
    /// Acked, with our executors on the shared pool
    Pooled,
    /// Acked, with wait strategies that keep Storm from sleeping
    Spinning,
    /// On the fluent chain, which keeps its counts in managed state and tracks nothing
    Chain,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub workload: Workload,
    pub engine: Engine,
    pub mode: Mode,
}

impl Workload {
    pub fn shape(self) -> Shape {
        match self {
            Self::Pipeline => Shape::Pipeline,
            Self::FanOut => Shape::FanOut,
            Self::Plain
            | Self::Hooked
            | Self::TwoStreams
            | Self::SpareTasks
            | Self::ManyExecutors
            | Self::Tracked
            | Self::EightBolts
            | Self::Async
            | Self::Stateful
            | Self::StatefulWorkers => Shape::Keyed,
            _ => Shape::WordCount,
        }
    }

    pub fn tasks_per_stage(self) -> usize {
        if self == Self::SpareTasks { 128 } else { self.executors_per_stage() }
    }

    pub fn executors_per_stage(self) -> usize {
        match self {
            Self::EightTasks => 8,
            Self::ManyExecutors => 32,
            _ => 2,
        }
    }

    pub fn workers(self) -> usize {
        if matches!(self, Self::TwoWorkers | Self::StatefulWorkers) { 2 } else { 1 }
    }

    pub fn is_stateful(self) -> bool {
        matches!(self, Self::Stateful | Self::StatefulWorkers)
    }

    /// Lines per second, for the workloads that keep to a schedule.
    pub fn pace(self) -> Option<u64> {
        match self {
            Self::Latency10k => Some(10_000),
            Self::Latency100k => Some(100_000),
            _ => None,
        }
    }

    /// How many tuples reach the sinks when the spouts emit `input`. Rates count these.
    pub fn deliveries(self, input: u64) -> u64 {
        match self.shape() {
            Shape::WordCount => input * WORDS_PER_LINE as u64,
            Shape::Pipeline | Shape::Keyed => input,
            Shape::FanOut => input * self.tasks_per_stage() as u64,
        }
    }

    fn entrants(self) -> &'static [(Engine, Mode)] {
        use {Engine::*, Mode::*};
        match self {
            Self::WordCount => &[
                (Ours, Unacked),
                (Ours, Acked),
                (Ours, Chain),
                (Timely, Unacked),
                (Loop, Unacked),
                (Batches, Unacked),
                (Storm, Unacked),
                (Storm, Acked),
            ],
            Self::Pipeline | Self::FanOut => &[
                (Ours, Unacked),
                (Ours, Acked),
                (Timely, Unacked),
                (Storm, Unacked),
                (Storm, Acked),
            ],
            Self::Latency10k | Self::Latency100k => {
                &[(Ours, Acked), (Ours, Pooled), (Storm, Acked), (Storm, Spinning)]
            }
            Self::TwoWorkers => &[(Ours, Acked), (Storm, Acked)],
            Self::EightTasks | Self::TenfoldInput => &[(Ours, Unacked), (Ours, Acked)],
            Self::Async => &[(Ours, Acked), (Buffered, Unacked)],
            Self::Stateful | Self::StatefulWorkers => &[(Ours, Unacked)],
            _ => &[(Ours, Acked)],
        }
    }
}

impl Case {
    pub const fn new(workload: Workload, engine: Engine, mode: Mode) -> Self {
        Self { workload, engine, mode }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Workload::value_variants().iter().flat_map(|&workload| {
            let entrants = workload.entrants().iter();
            entrants.map(move |&(engine, mode)| Self::new(workload, engine, mode))
        })
    }

    pub fn is_acked(self) -> bool {
        !matches!(self.mode, Mode::Unacked | Mode::Chain)
    }

    /// How many tuples the spouts emit. Storm gets fewer, so that its turn takes about two seconds.
    pub fn input(self) -> u64 {
        if let Some(pace) = self.workload.pace() {
            return pace * PACED_SECONDS;
        }
        let (native, storm_unacked, storm_acked) = match self.workload.shape() {
            Shape::WordCount => (2_000_000, 500_000, 200_000),
            Shape::Pipeline => (50_000_000, 8_000_000, 1_500_000),
            Shape::Keyed if self.workload.is_stateful() => return 150_000_000,
            Shape::Keyed => return 30_000_000,
            Shape::FanOut => (4_000_000, 3_000_000, 1_200_000),
        };
        match self.engine {
            Engine::Storm if self.is_acked() => storm_acked / self.workload.workers() as u64,
            Engine::Storm => storm_unacked,
            _ if self.workload == Workload::TenfoldInput => 10 * native,
            _ => native,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { workload, engine, mode } = self;
        write!(f, "{}/{}/{}", name(workload), name(engine), name(mode))
    }
}

/// The name that selects `value` on the command line.
pub fn name(value: &impl ValueEnum) -> String {
    let possible = value.to_possible_value().expect("no variant is hidden");
    possible.get_name().to_owned()
}
