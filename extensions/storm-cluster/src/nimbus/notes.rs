//! What must outlive every worker, kept as two small JSON blobs in Nimbus's store.
//!
//! Storm's own rebalance restarts workers, and it has no notion of a run that ends.
//!
//! Storm deletes a topology's dependencies with it, but restarts its workers when one changes. So
//! only a third blob, the *anchor*, is a dependency, and a submit sweeps up notes that have none.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use storm_local::RunError;

use super::Nimbus;
use super::methods::{
    BeginBlobDownload, BeginCreateBlob, BeginUpdateBlob, DeleteBlob, DownloadBlobChunk,
    FinishBlobUpload, GetBlobMeta, ListBlobs, Method, UploadBlobChunk,
};
use super::types::{AccessControl, SettableBlobMeta};
use crate::secret::random_hex;
use crate::{ClusterError, Outcome};

/// The key in a topology's conf under which its notes are named.
pub const CONF_KEY: &str = "rust.notes";
/// From Storm 3.1, the key of a dependency must begin with `dep-`. All three have it, since a sweep by an
/// earlier release would delete notes whose anchor it did not find.
const PREFIX: &str = "dep-storm-rust-notes-";
/// A submitter of one release may steer a topology of another.
const VERSION: u32 = 1;

/// Names one topology's notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notes(String);

/// Written by the workers.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Submitted,
    Running,
    DidNotStart(String),
    Succeeded(Outcome),
    Failed(RunError),
}

/// Written by whoever rebalances. It has each component, by name.
pub type Parallelism = BTreeMap<String, Executors>;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Executors {
    pub tasks: usize,
    pub executors: usize,
    /// How often it has been rebalanced.
    pub edition: u64,
}

pub trait Note: Serialize + DeserializeOwned {
    const NAME: &str;
}

impl Note for RunState {
    const NAME: &str = "stage";
}

impl Note for Parallelism {
    const NAME: &str = "parallelism";
}

#[derive(Serialize, Deserialize)]
struct Anchor;

impl Note for Anchor {
    const NAME: &str = "anchor";
}

impl RunState {
    pub fn has_ended(&self) -> bool {
        !matches!(self, Self::Submitted | Self::Running)
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<N> {
    version: u32,
    note: N,
}

impl Notes {
    pub fn generate() -> Self {
        Self(format!("{PREFIX}{}", random_hex::<12>()))
    }

    pub fn anchor(&self) -> String {
        self.key::<Anchor>()
    }

    pub fn begin(
        &self,
        nimbus: &mut Nimbus,
        parallelism: &Parallelism,
    ) -> Result<(), ClusterError> {
        self.create(nimbus, &Anchor)?;
        self.create(nimbus, &RunState::Submitted)?;
        self.create(nimbus, parallelism)
    }

    /// Deletes the notes of topologies that Storm has cleaned up after.
    pub fn sweep(nimbus: &mut Nimbus) -> Result<(), ClusterError> {
        let (mut keys, mut session) = (BTreeSet::new(), String::new());
        loop {
            let page = nimbus.call(ListBlobs { session })?;
            if page.keys.is_empty() {
                break;
            }
            keys.extend(page.keys);
            session = page.session;
        }
        let stems = keys
            .iter()
            .filter(|key| {
                key.trim_start_matches("dep-").starts_with(PREFIX.trim_start_matches("dep-"))
            })
            .filter_map(|key| key.rsplit_once('-'));
        for notes in stems
            .map(|(stem, _)| stem)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|stem| Self(stem.into()))
        {
            // A listing may have missed the anchor of a submit that is under way.
            if !keys.contains(&notes.anchor())
                && matches!(notes.stamp::<Anchor>(nimbus), Err(ClusterError::NotFound(_)))
            {
                notes.discard(nimbus);
            }
        }
        Ok(())
    }

    fn key<N: Note>(&self) -> String {
        format!("{}-{}.json", self.0, N::NAME)
    }

    fn create<N: Note>(&self, nimbus: &mut Nimbus, note: &N) -> Result<(), ClusterError> {
        let meta = SettableBlobMeta { acl: vec![AccessControl::ANYONE] };
        let session = nimbus.call(BeginCreateBlob { key: self.key::<N>(), meta })?;
        upload(nimbus, session, note)
    }

    pub fn write<N: Note>(&self, nimbus: &mut Nimbus, note: &N) -> Result<(), ClusterError> {
        let session = nimbus.call(BeginUpdateBlob { key: self.key::<N>() })?;
        upload(nimbus, session, note)
    }

    /// Changes whenever the note does. Unlike a read, asking leaves no line in Nimbus's log.
    pub fn stamp<N: Note>(&self, nimbus: &mut Nimbus) -> Result<i64, ClusterError> {
        Ok(nimbus.call(GetBlobMeta { key: self.key::<N>() })?.version)
    }

    pub fn read<N: Note>(&self, nimbus: &mut Nimbus) -> Result<N, ClusterError> {
        let download = nimbus.call(BeginBlobDownload { key: self.key::<N>() })?;
        let mut json = Vec::new();
        while let chunk @ [_, ..] =
            &nimbus.call(DownloadBlobChunk { session: download.session.clone() })?[..]
        {
            json.extend_from_slice(chunk);
        }
        parse(&json).map_err(|why| {
            nimbus.failure(DownloadBlobChunk::NAME, format!("{} {why}", self.key::<N>()))
        })
    }

    pub fn discard(&self, nimbus: &mut Nimbus) {
        for key in [self.anchor(), self.key::<RunState>(), self.key::<Parallelism>()] {
            // Whatever is left, the next sweep finds.
            drop(nimbus.call(DeleteBlob { key }));
        }
    }
}

fn upload<N: Note>(nimbus: &mut Nimbus, session: String, note: &N) -> Result<(), ClusterError> {
    let chunk =
        serde_json::to_vec(&Versioned { version: VERSION, note }).expect("its keys are strings");
    nimbus.call(UploadBlobChunk { session: session.clone(), chunk })?;
    nimbus.call(FinishBlobUpload { session })
}

fn parse<N: Note>(json: &[u8]) -> Result<N, String> {
    let unreadable = |error| format!("cannot be read: {error}");
    let Versioned { version, note } = serde_json::from_slice(json).map_err(unreadable)?;
    if version > VERSION {
        return Err(format!("is of format {version}; use the release that submitted the topology"));
    }
    serde_json::from_value(note).map_err(unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_opens() {
        let sizes = br#"{"version":1,"note":{"count":{"tasks":4,"executors":2,"edition":1}}}"#;
        let count = parse::<Parallelism>(sizes).unwrap()["count"];
        assert!(count == Executors { tasks: 4, executors: 2, edition: 1 });
        let failed = br#"{"version":1,"note":{"failed":{"WorkerLost":{"workers":[1]}}}}"#;
        assert!(
            matches!(parse(failed), Ok(RunState::Failed(RunError::WorkerLost { workers })) if workers == [1])
        );
        let succeeded = br#"{"version":1,"note":{"succeeded":{"end":"InputEnded","drained":true,
            "elapsed":{"secs":2,"nanos":0},"emitted":5,"acked":4,"failed":1}}}"#;
        assert!(matches!(parse(succeeded), Ok(RunState::Succeeded(Outcome { acked: 4, .. }))));
    }

    #[test]
    fn a_later_format_is_named() {
        let error = parse::<RunState>(br#"{"version":2,"note":7}"#).err().unwrap();
        assert!(error.contains("format 2"), "{error}");
    }
}
