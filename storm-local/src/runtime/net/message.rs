//! What workers tell each other. They are all one build, so this has no version.

use serde::{Deserialize, Serialize};
use storm_core::TaskId;
use storm_core::engine::{AckBatch, Batch, Found, Layout, Nanos, Root, SampledTuple};
use storm_core::topology::ComponentKind;

use super::status::WorkerStatus;
use crate::runtime::marker::{Marker, MarkerSender};
use crate::runtime::queue::volume::Volume;
use crate::runtime::stats::TaskStats;

#[derive(Serialize, Deserialize)]
pub enum Message {
    Batch {
        to: TaskId,
        is_late: bool,
        /// It has an encoding of its own, which follows the rest.
        #[serde(skip)]
        batch: Option<Batch>,
    },
    Marker {
        to: TaskId,
        marker: Marker,
        from: MarkerSender,
    },
    Acks {
        ledger: usize,
        acks: AckBatch,
    },
    /// A tree that the receiver watches has failed.
    TreeFailed(Root),
    /// In the order of the tasks.
    Credits(Vec<(TaskId, Credit)>),
    Stats(TaskId, Box<TaskStats>),
    Status(Box<WorkerStatus>),
    /// Asks what the task has sampled, after having it start over for this many tuples.
    AskSample {
        task: TaskId,
        restart: Option<usize>,
    },
    Sample(TaskId, Vec<SampledTuple>),
    /// Asks what the task's state at this position has for a key.
    AskState {
        ticket: u64,
        task: TaskId,
        state: usize,
        key: Vec<u8>,
    },
    State(u64, Result<Found, String>),
    /// The batches, markers, acks and credits that follow belong to the attempt of this number.
    Attempt(u64),
    /// Only shows that the worker is running.
    Heartbeat,
}

/// A task has dealt with tuples from the receiver, which may send more.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Credit {
    pub volume: Volume,
    /// How many tuples the receiver may have on their way to the task, or in its queue.
    pub limit: usize,
    /// The task's time per tuple.
    pub cost: Nanos,
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        let bytes = postcard::to_stdvec(self).expect("it holds nothing of the user's but text");
        match self {
            Self::Batch { batch: Some(batch), .. } => batch.write(bytes),
            _ => bytes,
        }
    }

    /// Reads a message, unless the worker `from` could not have sent it to the worker `to`.
    pub fn decode(bytes: &[u8], layout: &Layout, from: usize, to: usize) -> Option<Self> {
        let (mut message, rest) = postcard::take_from_bytes::<Self>(bytes).ok()?;
        if let Self::Batch { to, batch, .. } = &mut message {
            *batch = Some(Batch::read(rest, layout, *to)?);
        } else if !rest.is_empty() {
            return None;
        }
        message.fits(layout, from, to).then_some(message)
    }

    fn fits(&self, layout: &Layout, sender: usize, receiver: usize) -> bool {
        let is_in = |worker: usize, task: TaskId| {
            let last = layout.tasks(layout.graph.components.len() - 1).last();
            task.number() > 0 && Some(&task) <= last && layout.placement(task).worker == worker
        };
        match self {
            Self::Batch { to, .. } | Self::AskSample { task: to, .. } => is_in(receiver, *to),
            Self::AskState { task, state, .. } => {
                is_in(receiver, *task)
                    && *state < layout.queryables(layout.placement(*task).component).len()
            }
            Self::Marker { to, from, .. } => {
                let is_input = |component| {
                    let mut inputs = layout.graph.inputs(component);
                    inputs.any(|edge| edge.from == from.component && !edge.feedback)
                };
                is_in(receiver, *to)
                    && layout.spec(*to).kind == ComponentKind::Bolt
                    && from.worker == sender
                    && is_input(layout.placement(*to).component)
            }
            Self::Acks { ledger, .. } => {
                layout.ledgers.get(*ledger).is_some_and(|&(task, _)| is_in(receiver, task))
            }
            Self::TreeFailed(_) | Self::State(..) | Self::Attempt(_) | Self::Heartbeat => true,
            Self::Credits(credits) => {
                credits.is_sorted_by(|a, b| a.0 < b.0)
                    && credits.iter().all(|(task, credit)| is_in(sender, *task) && credit.limit > 0)
            }
            Self::Stats(task, _) | Self::Sample(task, _) => is_in(sender, *task),
            Self::Status(status) => {
                let executors = &status.orders.executors;
                let is_possible = |component: usize| {
                    (1..=layout.tasks(component).len()).contains(&executors[component].value)
                };
                executors.len() == layout.graph.components.len()
                    && (0..executors.len()).all(is_possible)
                    && status.checkpoints.fits(layout)
                    && status.untracked_edges.iter().all(|&edge| edge < layout.graph.edges.len())
                    && status.lost.iter().all(|&worker| worker < layout.config.settings().workers)
            }
        }
    }
}
