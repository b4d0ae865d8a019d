//! What the harness and an engine's process say to each other, as lines of JSON. The Java has twins.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Sum,
    Tumbling,
    Sliding,
    /// The sliding window, which Flink computes in two steps.
    Panes,
    Sessions,
    /// Tumbling windows so short that a run closes hundreds.
    Brief,
    /// One of Nexmark's, such as `q5`.
    #[serde(untagged)]
    Query(String),
}

/// One run of one job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub job: Job,
    pub events: u64,
    pub keys: u64,
    pub parallelism: usize,
    /// Where checkpoints go.
    pub folder: PathBuf,
    /// A query's events.
    pub file: Option<PathBuf>,
    /// The queries with most rows check only the auctions whose ids are multiples of this.
    pub sample: u64,
    pub life: Life,
    /// Events a second, if not as many as the engine takes.
    pub pace: Option<u64>,
    /// Flink's, if not its default. A paced run that sets it also sends watermarks at once.
    pub buffer_timeout_ms: Option<u64>,
}

impl Plan {
    pub fn new(job: Job, keys: u64, events: u64) -> Self {
        Self {
            job,
            events,
            keys,
            parallelism: 2,
            folder: PathBuf::new(),
            file: None,
            sample: 17,
            life: Life::Whole,
            pace: None,
            buffer_timeout_ms: None,
        }
    }

    pub fn for_warm_up(&self) -> Self {
        Self { events: self.events.div_ceil(4), ..self.clone() }
    }

    pub fn for_checking_every_row(&self) -> Self {
        Self { sample: 1, ..self.for_warm_up() }
    }
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Life {
    Whole,
    /// The source stays open after its last event.
    UntilKilled,
    /// From the checkpoint in the folder. It is an error if there is none.
    Restarted,
}

#[derive(PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// A checkpoint covers every event of a run that waits to be killed.
    Saved,
    /// A task of a restarted run has added an event to its restored state.
    FirstResult,
    Done(Outcome),
}

impl Reply {
    pub fn send(&self) {
        println!("{}", serde_json::to_string(self).expect("a reply is plain data"));
    }
}

#[derive(Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub seconds: f64,
    /// Signed, as Java's numbers are.
    pub digest: i64,
    /// How many began within those seconds, and completed. Only Flink says.
    pub checkpoints: Option<u32>,
    pub latencies: Vec<Latency>,
}

impl Outcome {
    pub fn new(seconds: f64, digest: u64) -> Self {
        Self { seconds, digest: digest.cast_signed(), ..Self::default() }
    }
}

/// When a result was due, from the start of the schedule, and how much later it came, in nanoseconds.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Latency {
    pub due: u64,
    pub delay: u64,
}
