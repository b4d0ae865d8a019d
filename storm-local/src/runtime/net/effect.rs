//! What a session asks of the rest of the worker.

use std::sync::Weak;

use storm_core::TaskId;
use storm_core::engine::{AckBatch, Batch, Found, Root, SampledTuple, Watcher};

use super::message::Credit;
use super::status::WorkerStatus;
use crate::runtime::marker::{Marker, MarkerSender};
use crate::runtime::queue::volume::Volume;
use crate::runtime::stats::TaskStats;

pub enum Effect {
    QueueBatch {
        to: TaskId,
        batch: Batch,
        is_late: bool,
    },
    QueueMarker {
        to: TaskId,
        marker: Marker,
        from: MarkerSender,
    },
    PostAcks {
        ledger: usize,
        acks: AckBatch,
    },
    /// The tree that these watch has failed.
    TellWatchers(Vec<Weak<dyn Watcher>>),
    GrantCredits(Vec<(TaskId, Credit)>),
    UpdateStats(TaskId, Box<TaskStats>),
    AdoptStatus(Box<WorkerStatus>),
    AnswerSample {
        task: TaskId,
        restart: Option<usize>,
    },
    StoreSample(TaskId, Vec<SampledTuple>),
    AnswerLookup {
        ticket: u64,
        task: TaskId,
        state: usize,
        key: Vec<u8>,
    },
    EndLookup(u64, Result<Found, String>),
    /// A new incarnation has taken the peer's place.
    WriteOff(Loss),
}

/// What went with a peer's former incarnation.
pub struct Loss {
    /// For each of its tasks, the tuples for which no credit will come.
    pub uncredited: Vec<(TaskId, Volume)>,
    /// The trees that are known to have lost a tuple.
    pub trees: Vec<Root>,
    /// Those that were watching its spouts' trees.
    pub watchers: Vec<Weak<dyn Watcher>>,
}
