use serde::{Deserialize, Serialize};
use storm_core::TaskId;
use storm_core::engine::{AckBatch, Nanos, Root, SampledTuple};

use super::mirror::TaskStats;
use super::status::WorkerStatus;
use crate::runtime::queue::inbox::Marker;

/// What workers tell each other. They are all one build, so this has no version.
#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The batch itself follows.
    Batch {
        to: TaskId,
        is_late: bool,
    },
    Marker {
        to: TaskId,
        marker: Marker,
    },
    AckBatch {
        ledger: usize,
        mail: AckBatch,
    },
    /// A tree that the receiver watches has failed.
    Died(Root),
    Credits(Vec<(TaskId, Credit)>),
    TaskStats(TaskId, Box<TaskStats>),
    WorkerStatus(Box<WorkerStatus>),
    /// Asks what the task has sampled, after having it start over for this many tuples.
    AskSample {
        task: TaskId,
        restart: Option<usize>,
    },
    Sample(TaskId, Vec<SampledTuple>),
}

/// A task has dealt with tuples from the receiver, which may send more.
#[derive(Default, Serialize, Deserialize)]
pub struct Credit {
    pub tuples: usize,
    /// How many the receiver may have on their way to the task, or in its queue.
    pub window: usize,
    pub cost: Nanos,
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("it holds nothing of the user's but text")
    }
}
