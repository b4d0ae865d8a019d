//! What the runtime asks of a store.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use storm_core::checkpoint::{Policy, Store};
use storm_core::engine::SavedState;
use storm_core::topology::Graph;
use storm_core::{Fault, KeyHasher};

use super::chain::{self, Appender, Link};
use super::client::{CALLS_AT_ONCE, Client};
use super::envelope::Flaw;
use super::log::Log;
use super::manifest::Manifest;
use super::names::{FileId, Name};
use super::part_file::{self, Parts};
use super::upload::{TaskSnapshots, Upload};
use crate::error::RunError;

/// One process's access to a store, for one run.
///
/// Worker 0 calls [`claim`](Self::claim), and the others [`open`](Self::open). All then
/// [`load`](Self::load). At each barrier all [`upload`](Self::upload), and then worker 0 calls
/// [`commit`](Self::commit). Any call may be dropped. After a `commit` that was, or that failed, comes a `claim`.
#[derive(Clone)]
pub struct Repository(Arc<Shared>);

struct Shared {
    client: Arc<Client>,
    policy: Policy,
    components: Vec<Arc<str>>,
    seed: u64,
    writer_id: [u8; 8],
    /// That of the checkpoint that was last claimed or opened.
    store_id: Mutex<u64>,
    writer: tokio::sync::Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    appender: Appender,
    /// The last manifest that this process is sure to have written.
    head: Option<Link>,
    /// Whether a later one may have been written too.
    is_in_doubt: bool,
}

/// What a generation starts from.
#[derive(Clone)]
pub struct Checkpoint {
    pub store_id: u64,
    pub generation: u64,
    pub is_finished: bool,
    manifest: Arc<Manifest>,
}

impl Repository {
    pub fn new(
        store: Arc<dyn Store>,
        policy: &Policy,
        graph: &Graph,
        seed: u64,
        is_simulated: bool,
    ) -> Self {
        Self(Arc::new(Shared {
            client: Arc::new(Client::new(store, is_simulated)),
            policy: policy.clone(),
            components: graph.components.iter().map(|it| it.name.clone()).collect(),
            seed,
            writer_id: unique(),
            store_id: Mutex::new(0),
            writer: tokio::sync::Mutex::default(),
        }))
    }

    /// Begins a generation from the latest checkpoint, and fences all earlier writers.
    pub async fn claim(&self) -> Result<Checkpoint, RunError> {
        let (client, mut writer) = (&self.0.client, self.0.writer.lock().await);
        writer.is_in_doubt = true;
        // The number that was last tried, and how often it was found taken.
        let mut lost = (0, 0);
        let link = loop {
            let base = chain::latest(client).await?;
            let latest = base.as_ref().map(|base| &*base.manifest);
            if let Some(head) = &writer.head {
                match latest.filter(|latest| latest.number >= head.manifest.number) {
                    Some(latest) if latest.writer == self.0.writer_id => {}
                    Some(_) => return Err(client.fenced()),
                    None => return Err(client.missing(Name::Manifest(head.manifest.number))),
                }
            }
            let next = self.claim_on(latest)?;
            lost = (next.number, if next.number == lost.0 { lost.1 + 1 } else { 0 });
            if lost.1 == chain::LISTINGS_BEFORE_MISSING {
                return Err(RunError::Store {
                    store: client.name(),
                    action: format!("list {}", Name::Manifest(next.number)),
                    cause: Fault::new("it has that file, so its listings are out of date"),
                });
            }
            match writer.appender.append(client, base.as_ref(), next).await {
                // Another manifest came first. The next look says whose.
                Err(RunError::Fenced { .. }) => {}
                appended => break appended?,
            }
        };
        let manifest = writer.head.insert(link).manifest.clone();
        chain::probe(client).await?;
        writer.is_in_doubt = false;
        Ok(self.start_from(manifest))
    }

    fn claim_on(&self, latest: Option<&Manifest>) -> Result<Manifest, RunError> {
        let Shared { client, policy, components, .. } = &*self.0;
        let new = || Manifest { store_id: KeyHasher::hash(&self.0.seed), ..Manifest::default() };
        let base = latest.cloned().unwrap_or_else(new);
        if let Some(saved) = base.owner.filter(|saved| Some(saved) != policy.owner.as_ref()) {
            let given = policy.owner.clone();
            return Err(RunError::OtherOwner { store: client.name(), saved, given });
        }
        let is_claimed = |component: &str, state: &str| {
            components.iter().any(|known| **known == *component)
                || policy.discards(component, state)
        };
        let unclaimed =
            base.states.keys().filter(|(component, state)| !is_claimed(component, state));
        let unclaimed: BTreeSet<_> = unclaimed.map(|(component, _)| component.clone()).collect();
        if !unclaimed.is_empty() {
            let components = unclaimed.into_iter().collect();
            return Err(RunError::UnclaimedState { store: client.name(), components });
        }
        Ok(Manifest {
            number: base.number + 1,
            generation: base.generation + 1,
            writer: self.0.writer_id,
            nonce: unique(),
            barrier: None,
            owner: policy.owner.clone(),
            ..base
        })
    }

    /// What the claim of that generation started from, unless it has been superseded.
    pub async fn open(&self, store_id: u64, generation: u64) -> Result<Checkpoint, RunError> {
        let client = &self.0.client;
        let latest = chain::latest(client).await?.map(|link| link.manifest);
        match latest.filter(|it| it.store_id == store_id && it.generation >= generation) {
            Some(claim) if (claim.generation, claim.barrier) == (generation, None) => {
                Ok(self.start_from(claim))
            }
            Some(_) => Err(client.superseded()),
            None => Err(self.not_shared()),
        }
    }

    pub fn not_shared(&self) -> RunError {
        RunError::StoreNotShared { store: self.0.client.name() }
    }

    fn start_from(&self, manifest: Arc<Manifest>) -> Checkpoint {
        let Manifest { store_id, generation, is_finished, .. } = *manifest;
        *self.0.store_id.lock() = store_id;
        Checkpoint { store_id, generation, is_finished, manifest }
    }

    /// The states of these tasks' components, with the logs that the tasks inherit. A task is its
    /// component, its index and their count.
    pub async fn load(
        &self,
        checkpoint: &Checkpoint,
        tasks: &[(Arc<str>, usize, usize)],
    ) -> Result<BTreeMap<String, Vec<SavedState>>, RunError> {
        let manifest = &*checkpoint.manifest;
        let mut wanted = Vec::new();
        for ((component, _), state) in &manifest.states {
            let heirs = tasks.iter().filter(|(name, ..)| **name == **component);
            let inherited: BTreeSet<_> = heirs
                .flat_map(|&(_, index, count)| {
                    state.spec.kind.inherited(index, count, state.logs.len())
                })
                .collect();
            if !inherited.is_empty() {
                wanted.push((component, state, inherited));
            }
        }
        let ids: BTreeSet<_> = wanted
            .iter()
            .flat_map(|(_, state, inherited)| {
                inherited.iter().flat_map(|&it| state.logs[it].files())
            })
            .collect();
        let reads = stream::iter(ids).map(|id| self.read_parts(manifest, id));
        let files: BTreeMap<_, _> = reads.buffer_unordered(CALLS_AT_ONCE).try_collect().await?;

        let mut loaded = BTreeMap::<_, Vec<_>>::new();
        for (component, state, inherited) in wanted {
            let mut logs = vec![Vec::new(); state.logs.len()];
            for task in inherited {
                logs[task] = self.gather(&state.logs[task], task, &files)?;
            }
            let saved = SavedState { spec: state.spec.clone(), logs };
            loaded.entry(component.clone()).or_default().push(saved);
        }
        Ok(loaded)
    }

    async fn read_parts(&self, of: &Manifest, id: FileId) -> Result<(FileId, Parts), RunError> {
        let (client, name, store_id) = (&self.0.client, Name::Parts(id), of.store_id);
        let Some(file) = client.read(name).await? else {
            let is_replaced = chain::is_replaced(client, of.number).await?;
            return Err(if is_replaced { client.superseded() } else { client.missing(name) });
        };
        let parts = client.offload(move || part_file::decode(store_id, id, &file)).await;
        Ok((id, parts.map_err(|flaw| client.flawed(name, flaw))?))
    }

    fn gather(
        &self,
        log: &Log,
        task: usize,
        files: &BTreeMap<FileId, Parts>,
    ) -> Result<Vec<Bytes>, RunError> {
        let stored = log.files().map(|id| {
            let lacking = || self.0.client.flawed(Name::Parts(id), Flaw::Damaged("lacks a part"));
            files[&id].get(&task).cloned().ok_or_else(lacking)
        });
        log.inline().map(Bytes::copy_from_slice).map(Ok).into_iter().chain(stored).collect()
    }

    /// Stores this worker's parts. Barriers must grow within a generation.
    pub async fn upload(
        &self,
        generation: u64,
        barrier: u64,
        worker: usize,
        tasks: Vec<TaskSnapshots>,
    ) -> Result<Upload, RunError> {
        let (upload, files) = Upload::plan(generation, barrier, worker, tasks);
        let writes = stream::iter(files).map(|(id, parts)| self.write_parts(id, parts));
        writes.buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().await?;
        Ok(upload)
    }

    async fn write_parts(&self, id: FileId, parts: Parts) -> Result<(), RunError> {
        let (client, store_id) = (&self.0.client, *self.0.store_id.lock());
        let chunks = client.offload(move || part_file::encode(store_id, id, parts)).await;
        let is_stored = client.create_or_find(Name::Parts(id), chunks.into()).await?;
        is_stored.then_some(()).ok_or_else(|| client.superseded())
    }

    /// Makes a checkpoint of every worker's upload for one barrier.
    pub async fn commit(&self, uploads: Vec<Upload>, is_finished: bool) -> Result<(), RunError> {
        let (client, mut writer) = (&self.0.client, self.0.writer.lock().await);
        let Writer { appender, head: Some(head), is_in_doubt: is_in_doubt @ false } = &mut *writer
        else {
            return Err(client.superseded());
        };
        let base = &*head.manifest;
        if uploads.iter().any(|upload| upload.generation != base.generation) {
            return Err(client.superseded());
        }
        let barrier = uploads.first().map(|upload| upload.barrier);
        let states = base.states_after(uploads);
        if states == base.states && is_finished == base.is_finished {
            // An idle process must still learn that it has been fenced.
            return chain::confirm(client, head).await;
        }
        let (number, nonce, owner) = (base.number + 1, unique(), base.owner.clone());
        let next = Manifest { number, nonce, barrier, owner, is_finished, states, ..*base };
        *is_in_doubt = true;
        *head = appender.append(client, Some(head), next).await?;
        *is_in_doubt = false;
        Ok(())
    }
}

/// Not from the seed, which two simulated processes may share. It is only ever compared.
fn unique() -> [u8; 8] {
    RandomState::new().hash_one(()).to_le_bytes()
}
