//! What tasks give to a checkpoint, and get back from one.
//!
//! Each task has a *log* for each of its states: a list of *parts*, which are replayed in order. A
//! checkpoint adds at most one part to a log, and may drop some from its front.

#![allow(missing_docs)]

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::codec::Schema;

/// The name of a [`Participant`](crate::engine::Participant)'s state. No parameter can have it.
pub(crate) const CONNECTOR: &str = "(connector)";
/// The name of a bolt's watermark, or of the greatest time that a spout has emitted.
pub(crate) const TIME: &str = "(time)";
/// The name of a bolt's [`state_settings`](crate::Bolt::state_settings).
pub(crate) const SETTINGS: &str = "(settings)";
/// The name of what a bolt's edges group by.
pub(crate) const GROUPING: &str = "(grouping)";

/// One state of one component. It is stored beside the logs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateSpec {
    pub name: String,
    pub kind: StateKind,
    /// Those of its key, its values and so on, as its kind has them.
    pub schemas: Vec<Schema>,
}

impl StateSpec {
    pub(crate) fn untyped(name: &str, kind: StateKind) -> Self {
        Self { name: name.to_owned(), kind, schemas: Vec::new() }
    }

    /// The parameter that it belongs to, as timers do too.
    pub fn parameter(&self) -> &str {
        self.name.split(' ').next().unwrap_or_default()
    }

    /// Whether it only says how the component's other states are to be understood.
    pub fn is_annotation(&self) -> bool {
        [TIME, SETTINGS, GROUPING].contains(&&*self.name)
    }

    /// Its kind and types. It is the same for two states whose bytes are read alike.
    pub fn outline(&self) -> String {
        let types: Vec<_> = self.schemas.iter().map(Schema::outline).collect();
        format!("{:?}<{}>", self.kind, types.join(", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StateKind {
    Value,
    List,
    Map,
    Table,
    Position,
    /// What a connector's loop saves.
    Connector,
}

impl StateKind {
    /// Whether each task has some of its keys.
    pub(crate) fn is_partitioned(self) -> bool {
        matches!(self, Self::Value | Self::List | Self::Map)
    }

    pub fn has_keys(self) -> bool {
        self.is_partitioned() || self == Self::Table
    }

    /// Whose logs the task at `index` of `count` needs, of the `former` tasks that saved them.
    pub fn inherited(self, index: usize, count: usize, former: usize) -> Range<usize> {
        match self {
            Self::Value | Self::List | Self::Map => {
                index * former / count..((index + 1) * former).div_ceil(count)
            }
            Self::Table => 0..1,
            Self::Position if count == former => index..index + 1,
            Self::Position | Self::Connector => 0..former,
        }
    }
}

/// What one checkpoint does to one log.
pub struct Snapshot {
    pub spec: Arc<StateSpec>,
    /// How many of the log's latest parts are still needed. It is zero in a task's first snapshot
    /// if the component's number of tasks has changed.
    pub keeps: usize,
    /// The part to add, in chunks, unless it is empty.
    pub part: Vec<Bytes>,
}

impl Snapshot {
    /// The bytes in its part.
    pub fn size(&self) -> usize {
        self.part.iter().map(Bytes::len).sum()
    }
}

/// One state of one component, as a checkpoint has it. At least one of its logs has a part.
#[derive(Clone)]
pub struct SavedState {
    pub spec: StateSpec,
    /// By the index of the task that saved it. One that no task of this process
    /// [inherits](StateKind::inherited) may be left empty.
    pub logs: Vec<Vec<Bytes>>,
}

/// What a task starts from.
#[derive(Clone, Default)]
pub struct Restore {
    /// Random, and the same for as long as the store keeps its checkpoints. With no store, each
    /// run has its own.
    pub store_id: u64,
    /// Greater at each start or rollback on that store.
    pub generation: u64,
    /// Every state that was saved under the name of the task's component.
    pub states: Arc<[SavedState]>,
}
