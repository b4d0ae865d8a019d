//! What our engine must reach and what it aims for, as ratios to other cases of the same run.

use super::Results;
use crate::case::Engine::{Batches, Buffered, Loop, Ours, Storm, Timely};
use crate::case::Mode::{Acked, Chain, Pooled, Spinning, Unacked};
use crate::case::Workload::{
    Async, EightBolts, EightTasks, FanOut, Hooked, Latency10k, Latency100k, ManyExecutors,
    Pipeline, Plain, SpareTasks, Stateful, StatefulWorkers, TenfoldInput, Tracked, TwoStreams,
    TwoWorkers, WordCount,
};
use crate::case::{Case, Engine, Mode, Workload};
use crate::statistics::Metric::{self, Memory, P50, P99, Rate};

pub struct Target {
    pub label: &'static str,
    metric: Metric,
    ours: Case,
    other: Case,
    pub must: Option<f64>,
    pub aim: Option<f64>,
}

impl Target {
    /// Our median over the other's, if both ran.
    pub fn ratio(&self, results: &Results) -> Option<f64> {
        let median = |case| Some(results.summary(case, self.metric)?.median);
        Some(median(self.ours)? / median(self.other)?)
    }

    /// A goal is a floor for a rate, and a ceiling for latency and memory.
    pub fn is_met(&self, ratio: f64, goal: f64) -> bool {
        match self.metric {
            Rate => ratio >= goal,
            P50 | P99 | Memory | Metric::Distance => ratio <= goal,
        }
    }

    const fn must(self, goal: f64) -> Self {
        Self { must: Some(goal), ..self }
    }

    const fn aim(self, goal: f64) -> Self {
        Self { aim: Some(goal), ..self }
    }
}

/// Compares ours with a peer on one workload.
const fn peer(
    label: &'static str,
    metric: Metric,
    workload: Workload,
    mode: Mode,
    other: (Engine, Mode),
) -> Target {
    Target {
        label,
        metric,
        ours: Case::new(workload, Ours, mode),
        other: Case::new(workload, other.0, other.1),
        must: None,
        aim: None,
    }
}

/// Compares ours on a variant of word count with ours on the plain one.
const fn variant(label: &'static str, metric: Metric, workload: Workload, mode: Mode) -> Target {
    Target {
        other: Case::new(WordCount, Ours, mode),
        ..peer(label, metric, workload, mode, (Ours, mode))
    }
}

/// Compares one shape of the keyed job with the plain one.
const fn shape(label: &'static str, workload: Workload) -> Target {
    Target { other: Case::new(Plain, Ours, Acked), ..variant(label, Rate, workload, Acked) }
}

/// Runs on a shared two-core machine differ by this much for no reason.
const NOISE: f64 = 0.2;

#[rustfmt::skip] // A row per target.
pub const TARGETS: &[Target] = &[
    peer("timely: word count, no acking", Rate, WordCount, Unacked, (Timely, Unacked)).must(1.2).aim(1.5),
    peer("two threads: word count, no acking", Rate, WordCount, Unacked, (Loop, Unacked)).aim(0.85),
    peer("two threads: word count, fluent chain", Rate, WordCount, Chain, (Loop, Unacked)).must(0.85).aim(0.95),
    peer("two threads in batches: word count, no acking", Rate, WordCount, Unacked, (Batches, Unacked)),
    peer("Storm: word count, no acking", Rate, WordCount, Unacked, (Storm, Unacked)),
    peer("timely: word count, acked", Rate, WordCount, Acked, (Timely, Unacked)).must(1.2).aim(1.5),
    peer("Storm: word count, acked", Rate, WordCount, Acked, (Storm, Acked)).must(22.0).aim(35.0),

    peer("timely: pipeline, no acking", Rate, Pipeline, Unacked, (Timely, Unacked)).must(1.5).aim(2.0),
    peer("Storm: pipeline, no acking", Rate, Pipeline, Unacked, (Storm, Unacked)),
    peer("timely: pipeline, acked", Rate, Pipeline, Acked, (Timely, Unacked)).must(0.3).aim(0.5),
    peer("Storm: pipeline, acked", Rate, Pipeline, Acked, (Storm, Acked)).must(50.0).aim(100.0),

    peer("timely: fan-out, no acking", Rate, FanOut, Unacked, (Timely, Unacked)),
    peer("Storm: fan-out, no acking", Rate, FanOut, Unacked, (Storm, Unacked)),
    peer("timely: fan-out, acked", Rate, FanOut, Acked, (Timely, Unacked)),
    peer("Storm: fan-out, acked", Rate, FanOut, Acked, (Storm, Acked)),

    peer("Storm: p50 at 10k lines/s", P50, Latency10k, Acked, (Storm, Acked)).must(0.1),
    peer("Storm: p99 at 10k lines/s", P99, Latency10k, Acked, (Storm, Acked)).must(0.25),
    peer("Storm: p50 at 10k lines/s, shared pool", P50, Latency10k, Pooled, (Storm, Acked)).aim(0.01),
    peer("spinning Storm: p50 at 10k lines/s", P50, Latency10k, Acked, (Storm, Spinning)),
    peer("Storm: p50 at 100k lines/s", P50, Latency100k, Acked, (Storm, Acked)).aim(0.1),
    peer("Storm: p99 at 100k lines/s", P99, Latency100k, Acked, (Storm, Acked)).aim(0.25),
    peer("Storm: p50 at 100k lines/s, shared pool", P50, Latency100k, Pooled, (Storm, Acked)).aim(0.01),
    peer("spinning Storm: p50 at 100k lines/s", P50, Latency100k, Acked, (Storm, Spinning)),

    peer("Storm: peak memory, acked word count", Memory, WordCount, Acked, (Storm, Acked)).must(0.1).aim(0.05),

    peer("Storm: acked word count on 2 workers", Rate, TwoWorkers, Acked, (Storm, Acked)).must(10.0),
    variant("itself: rate on 2 workers, acked", Rate, TwoWorkers, Acked).must(0.4),

    variant("itself: rate with 8 tasks, no acking", Rate, EightTasks, Unacked).must(0.75).aim(0.9),
    variant("itself: rate with 8 tasks, acked", Rate, EightTasks, Acked).must(0.75).aim(0.9),
    variant("itself: rate on 10x input, no acking", Rate, TenfoldInput, Unacked).must(1.0 - NOISE),
    variant("itself: rate on 10x input, acked", Rate, TenfoldInput, Acked).must(1.0 - NOISE),
    variant("itself: memory on 10x input, no acking", Memory, TenfoldInput, Unacked).must(1.0 + NOISE),
    variant("itself: memory on 10x input, acked", Memory, TenfoldInput, Acked).must(1.0 + NOISE),

    shape("plain: a hook that reads each call's latency", Hooked).must(0.15),
    shape("plain: two streams into one bolt", TwoStreams).must(0.7),
    shape("plain: 128 tasks on 2 executors", SpareTasks).must(0.5),
    shape("plain: 32 executors per stage", ManyExecutors).must(0.6),
    shape("plain: `Tracked`, acked in the same call", Tracked).must(0.5),
    shape("plain: eight bolts in a row", EightBolts).must(0.5).aim(0.8),
    peer("`buffered(100)`: an async bolt that is ready at once", Rate, Async, Acked, (Buffered, Unacked)).must(0.5).aim(1.0),
    Target { other: Case::new(Stateful, Ours, Unacked), ..variant("itself: a stateful job on 2 workers", Rate, StatefulWorkers, Unacked) }.must(0.5).aim(0.7),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::tables;
    use crate::sample::{Latency, Sample};

    /// Results in which ours is a thousand times better than every peer.
    fn landslide() -> Results {
        let sample = |case: Case| {
            let cost = if case.engine == Ours { 1 } else { 1000 };
            Sample {
                tuples_per_second: 1e9 / cost as f64,
                latency: Some(Latency { p50_nanos: cost, p99_nanos: cost }),
                peak_bytes: cost,
                distance_nanos: None,
            }
        };
        Case::all().map(|case| (case, vec![sample(case)])).collect()
    }

    #[test]
    fn every_target_compares_cases_that_run() {
        let results = landslide();
        for target in TARGETS {
            assert!(target.ratio(&results).is_some(), "{}", target.label);
        }
    }

    #[test]
    fn higher_rates_and_lower_costs_meet_the_goals() {
        let markdown = tables::render(&landslide());
        assert!(markdown.contains("met") && !markdown.contains("missed"), "{markdown}");
    }
}
