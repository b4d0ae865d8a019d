//! The file that is a checkpoint.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use storm_core::Timestamp;
use storm_core::engine::StateSpec;

use super::envelope::{self, Flaw};
use super::log::Log;
use super::names::FileId;
use super::upload::{LogChange, StateChanges, Upload};

/// By the names of the component and the state. Each has at least one part.
pub type States = BTreeMap<(String, String), State>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// One more than that of the manifest it follows. The first is 1.
    pub number: u64,
    pub store_id: u64,
    pub generation: u64,
    /// Random, and the same in all that one process writes during one run.
    pub writer: [u8; 8],
    /// Random, so that no two attempts to write a manifest have the same bytes.
    pub nonce: [u8; 8],
    /// The barrier that was committed. A claim has none.
    pub barrier: Option<u64>,
    pub owner: Option<String>,
    pub is_finished: bool,
    pub states: States,
    /// When these states were committed. If that is known, it is the file's payload, in milliseconds.
    #[serde(skip)]
    pub written: Option<Timestamp>,
    /// Whether it was read from a savepoint's file.
    #[serde(skip)]
    pub is_savepoint: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub spec: StateSpec,
    /// By the index of the task that saved it.
    pub logs: Vec<Log>,
}

impl Manifest {
    pub fn encode(&self) -> Bytes {
        let written = self.written.map(|time| Bytes::copy_from_slice(&time.millis().to_le_bytes()));
        envelope::seal(self, Vec::from_iter(written)).concat().into()
    }

    pub fn decode_savepoint(file: &Bytes) -> Result<Self, Flaw> {
        let (manifest, payload) = envelope::open::<Self>(file)?;
        let written =
            payload.first_chunk().map(|&it| Timestamp::from_millis(i64::from_le_bytes(it)));
        Ok(Self { written, is_savepoint: true, ..manifest })
    }

    pub fn decode(number: u64, file: &Bytes) -> Result<Self, Flaw> {
        let manifest = Self { is_savepoint: false, ..Self::decode_savepoint(file)? };
        let is_named_right = manifest.number == number;
        is_named_right.then_some(manifest).ok_or(Flaw::Damaged("belongs to another checkpoint"))
    }

    pub fn files(&self) -> BTreeSet<FileId> {
        self.states.values().flat_map(|state| &state.logs).flat_map(Log::files).collect()
    }

    /// Whether a file that this manifest does not name may yet be named by a later one.
    pub fn precedes(&self, file: FileId) -> bool {
        (self.generation, self.barrier) < (file.generation, Some(file.barrier))
    }

    /// The states that these uploads make of its own. What they do not mention is dropped.
    pub fn states_after(&self, uploads: Vec<Upload>) -> States {
        let mut states = States::new();
        for changes in uploads.into_iter().flat_map(|upload| upload.states) {
            let StateChanges { component, spec, tasks, logs } = changes;
            let key = (component, spec.name.clone());
            let former = self.states.get(&key).filter(|former| former.logs.len() == tasks);
            let empty = || State { spec, logs: vec![Log::default(); tasks] };
            let state = states.entry(key).or_insert_with(empty);
            for LogChange { task, keeps, part } in logs {
                let mut log = former.map(|former| former.logs[task].clone()).unwrap_or_default();
                log.keep(keeps);
                part.into_iter().for_each(|part| log.push(part));
                state.logs[task] = log;
            }
        }
        states.retain(|_, state| !state.logs.iter().all(Log::is_empty));
        states
    }
}
