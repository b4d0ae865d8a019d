//! Reads the logs that a manifest names.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use storm_core::engine::SavedState;

use super::chain;
use super::client::{CALLS_AT_ONCE, Client};
use super::envelope::Flaw;
use super::manifest::{Manifest, State};
use super::names::{FileId, Name};
use super::part_file::{self, Parts};
use crate::error::RunError;

/// By component.
pub type Loaded = BTreeMap<String, Vec<SavedState>>;

/// It keeps the files that it has read, so it can catch up with a store that a run is writing to.
pub struct Loader<'a> {
    client: &'a Client,
    files: BTreeMap<FileId, Parts>,
}

impl<'a> Loader<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, files: BTreeMap::new() }
    }

    /// `wanted` says which tasks' logs to read, of each state of each component. It fails as
    /// superseded if a later checkpoint has done away with a file.
    pub async fn load(
        &mut self,
        manifest: &Manifest,
        wanted: impl Fn(&str, &State) -> BTreeSet<usize>,
    ) -> Result<Loaded, RunError> {
        let states = manifest.states.iter();
        let states =
            states.map(|((component, _), state)| (component, state, wanted(component, state)));
        let states: Vec<_> = states.filter(|(.., tasks)| !tasks.is_empty()).collect();
        let logs =
            states.iter().flat_map(|(_, state, tasks)| tasks.iter().map(|&it| &state.logs[it]));
        let ids: BTreeSet<_> = logs.flat_map(|log| log.files()).collect();
        let unread: Vec<_> = ids.into_iter().filter(|id| !self.files.contains_key(id)).collect();
        let client = self.client;
        let reads = stream::iter(unread).map(|id| read_parts(client, manifest, id));
        let mut reads = reads.buffer_unordered(CALLS_AT_ONCE);
        while let Some((id, parts)) = reads.next().await.transpose()? {
            self.files.insert(id, parts);
        }

        let mut loaded = Loaded::new();
        for (component, state, tasks) in states {
            let mut logs = vec![Vec::new(); state.logs.len()];
            for task in tasks {
                logs[task] = self.gather(state, task)?;
            }
            let saved = SavedState { spec: state.spec.clone(), logs };
            loaded.entry(component.clone()).or_default().push(saved);
        }
        Ok(loaded)
    }

    /// Every log of the states that are wanted.
    pub async fn load_whole(
        &mut self,
        manifest: &Manifest,
        is_wanted: impl Fn(&str, &State) -> bool,
    ) -> Result<Loaded, RunError> {
        let tasks = |component: &str, state: &State| {
            (0..state.logs.len()).filter(|_| is_wanted(component, state)).collect()
        };
        self.load(manifest, tasks).await
    }

    fn gather(&self, state: &State, task: usize) -> Result<Vec<Bytes>, RunError> {
        let log = &state.logs[task];
        let stored = log.files().map(|id| {
            let lacking = || self.client.flawed(Name::Parts(id), Flaw::Damaged("lacks a part"));
            self.files[&id].get(&task).cloned().ok_or_else(lacking)
        });
        log.inline().map(Bytes::copy_from_slice).map(Ok).into_iter().chain(stored).collect()
    }
}

async fn read_parts(
    client: &Client,
    of: &Manifest,
    id: FileId,
) -> Result<(FileId, Parts), RunError> {
    let (name, store_id) = (Name::Parts(id), of.store_id);
    let Some(file) = client.read(name).await? else {
        let is_replaced = !of.is_savepoint && chain::is_replaced(client, of.number).await?;
        return Err(if is_replaced { client.superseded() } else { client.missing(name) });
    };
    let parts = client.offload(move || part_file::decode(store_id, id, &file)).await;
    Ok((id, parts.map_err(|flaw| client.flawed(name, flaw))?))
}
