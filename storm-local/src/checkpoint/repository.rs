//! What the runtime asks of a store.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use storm_core::checkpoint::{Policy, Store};
use storm_core::topology::Graph;
use storm_core::{Fault, KeyHasher};

use super::chain::{self, Appender, Link};
use super::client::{CALLS_AT_ONCE, Client};
use super::load::{Loaded, Loader};
use super::manifest::{Manifest, State};
use super::names::{FileId, Name, SavepointName};
use super::origin::Heir;
use super::part_file::{self, NewParts};
use super::savepoint;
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
    graph: Graph,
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
            graph: graph.clone(),
            seed,
            writer_id: unique(),
            store_id: Mutex::new(0),
            writer: tokio::sync::Mutex::default(),
        }))
    }

    /// Begins a generation from the latest checkpoint, and fences all earlier writers. At the start of a
    /// run, as against a rollback or a worker's return, it is from the policy's savepoint if that names one.
    pub async fn claim(&self, is_start: bool) -> Result<Checkpoint, RunError> {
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
            let is_start = is_start && latest.is_none_or(|it| it.writer != self.0.writer_id);
            let next = match self.claim_on(latest, is_start).await {
                Err(RunError::Superseded { .. }) => continue,
                next => next?,
            };
            let abandoned = self.keep_if_abandoned(latest, &next).await?;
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
                Err(RunError::Fenced { .. }) => {
                    if let Some(name) = abandoned {
                        client.remove(Name::Savepoint(name)).await?;
                    }
                }
                appended => break appended?,
            }
        };
        let manifest = writer.head.insert(link).manifest.clone();
        chain::probe(client).await?;
        writer.is_in_doubt = false;
        Ok(self.start_from(manifest))
    }

    async fn claim_on(
        &self,
        latest: Option<&Manifest>,
        is_start: bool,
    ) -> Result<Manifest, RunError> {
        let Shared { client, policy, graph, .. } = &*self.0;
        let new = || Manifest { store_id: KeyHasher::hash(&self.0.seed), ..Manifest::default() };
        let (base, heir) = (latest.cloned().unwrap_or_else(new), Heir { client, policy, graph });
        let (number, generation) = (base.number + 1, base.generation + 1);
        let origin = match policy.savepoint.as_ref().filter(|_| is_start) {
            Some(name) => heir.go_back(name, &base).await?.0,
            None => base,
        };
        if is_start {
            heir.remarks(&origin).iter().for_each(|remark| tracing::warn!("{remark}"));
        }
        heir.check(&origin)?;
        let (writer, nonce, owner) = (self.0.writer_id, unique(), policy.owner.clone());
        Ok(Manifest {
            number,
            generation,
            writer,
            nonce,
            barrier: None,
            owner,
            is_savepoint: false,
            ..origin
        })
    }

    /// Going back may be a mistake, so what it leaves behind becomes a savepoint too.
    async fn keep_if_abandoned(
        &self,
        latest: Option<&Manifest>,
        next: &Manifest,
    ) -> Result<Option<SavepointName>, RunError> {
        let Some(latest) = latest.filter(|latest| latest.states != next.states) else {
            return Ok(None);
        };
        let name =
            SavepointName::new(&format!("abandoned-{}", latest.number)).expect("it is plain");
        let is_kept = savepoint::create(&self.0.client, name, latest).await?;
        tracing::warn!(
            "going back to a savepoint; the latest checkpoint is kept as `{}`",
            name.as_str()
        );
        Ok(is_kept.then_some(name))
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
    ) -> Result<Loaded, RunError> {
        let inherited = |component: &str, State { spec, logs }: &State| {
            let heirs = tasks.iter().filter(|(name, ..)| **name == *component);
            heirs
                .flat_map(|&(_, index, count)| spec.kind.inherited(index, count, logs.len()))
                .collect()
        };
        Loader::new(&self.0.client).load(&checkpoint.manifest, inherited).await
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

    async fn write_parts(&self, id: FileId, parts: NewParts) -> Result<(), RunError> {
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
        let next = Manifest {
            number,
            nonce,
            barrier,
            owner,
            is_finished,
            states,
            written: Some(SystemTime::now().into()),
            ..*base
        };
        *is_in_doubt = true;
        *head = appender.append(client, Some(head), next).await?;
        *is_in_doubt = false;
        Ok(())
    }

    /// Keeps the checkpoint that was last committed under a name. Returns whether the name was free.
    /// `request` tells a second try from another request.
    pub async fn keep(&self, name: SavepointName, request: u64) -> Result<bool, RunError> {
        let (client, mut writer) = (&self.0.client, self.0.writer.lock().await);
        let Writer { appender, head: Some(head), is_in_doubt: false } = &mut *writer else {
            return Err(client.superseded());
        };
        let (nonce, written) = (request.to_le_bytes(), Some(SystemTime::now().into()));
        let copy = Manifest { nonce, written, ..Manifest::clone(&head.manifest) };
        if !savepoint::create(client, name, &copy).await? {
            return Ok(false);
        } else if chain::is_replaced(client, copy.number).await? {
            client.remove(Name::Savepoint(name)).await?;
            return Err(client.fenced());
        }
        appender.pinned.extend(copy.files());
        Ok(true)
    }
}

/// Not from the seed, which two simulated processes may share. It is only ever compared.
fn unique() -> [u8; 8] {
    RandomState::new().hash_one(()).to_le_bytes()
}
