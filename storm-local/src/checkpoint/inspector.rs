//! Looks into a store without claiming it.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use storm_core::checkpoint::Policy;
use storm_core::engine::{SavedState, StateKind};
use storm_core::topology::Graph;
use storm_core::{Fault, Timestamp};

use super::client::Client;
use super::envelope::Flaw;
use super::load::{Loaded, Loader};
use super::manifest::{Manifest, State};
use super::names::Name;
use super::origin::Heir;
use super::{chain, savepoint};
use crate::connector::sink::Progress;
use crate::error::RunError;

/// Somebody is waiting for the answer, so an outage is not sat out for longer.
const PATIENCE: Duration = Duration::from_secs(20);
/// How often it starts again from the latest checkpoint, when a run has replaced the one that it was reading.
const MOST_TRIES: usize = 50;

/// Reads a store, with no need of the program that wrote it. A run that is using the store is not
/// disturbed. Its methods block, and also work inside a tokio runtime.
///
/// ```no_run
/// use storm_local::{Checkpoints, Inspector};
///
/// let inspector = Inspector::new(Checkpoints::folder("state"))?;
/// inspector.dump("totals.total", None, |row| println!("{row}"))?;
/// # Ok::<(), storm_local::RunError>(())
/// ```
pub struct Inspector {
    client: Client,
    policy: Policy,
}

/// The latest checkpoint of a store, or one of its savepoints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckpointSummary {
    /// Its name, unless it is the latest checkpoint.
    pub savepoint: Option<String>,
    /// A later one has a greater number.
    pub number: u64,
    /// When it was written. A run whose state does not change writes none.
    pub written: Option<Timestamp>,
    /// Those that hold anything.
    pub states: Vec<StateSummary>,
}

/// One state in a checkpoint.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StateSummary {
    /// Its component's name and its own, as in `totals.total`.
    pub name: String,
    /// Its kind, and the types of its keys and values.
    #[serde(rename = "type")]
    pub outline: String,
    /// How many tasks saved it.
    pub tasks: usize,
}

/// What a start would be given.
pub(crate) struct Preview {
    pub store_id: u64,
    pub generation: u64,
    pub states: Loaded,
    pub remarks: Vec<String>,
}

impl Inspector {
    /// It reads the checkpoint that a run would start from: the latest, or the savepoint that
    /// [`start_from`](crate::Checkpoints::start_from) names.
    ///
    /// # Errors
    /// If no store is named.
    pub fn new(checkpoints: impl Into<Policy>) -> Result<Self, RunError> {
        let policy = checkpoints.into();
        let store = policy.store.clone().ok_or_else(|| RunError::nothing_in("memory"))?;
        Ok(Self { client: Client::new(store, false).giving_up_after(PATIENCE), policy })
    }

    /// The latest checkpoint, and then the savepoints, newest first.
    ///
    /// # Errors
    /// If the store is empty, damaged or out of reach.
    pub fn list(&self) -> Result<Vec<CheckpointSummary>, RunError> {
        block_on(async || {
            let mut all = vec![summarize(None, &self.latest().await?)];
            for name in self.client.list().await?.iter().filter_map(Name::savepoint) {
                let manifest = savepoint::read(&self.client, name).await?;
                all.extend(manifest.map(|it| summarize(Some(name.as_str()), &it)));
            }
            all[1..].sort_by_key(|it| std::cmp::Reverse((it.number, it.written)));
            Ok(all)
        })
    }

    /// Visits `{"key": .., "value": ..}` for each key of a state, or for the one that is given. A state
    /// with no keys, such as a position, has `{"task": .., "value": ..}` for each task.
    ///
    /// The values are as [`Schema::to_json`](storm_core::codec::Schema::to_json) has them.
    ///
    /// # Errors
    /// If the checkpoint has no state of that [name](StateSummary::name), or cannot be read.
    pub fn dump(
        &self,
        name: &str,
        key: Option<&Value>,
        mut visit: impl FnMut(Value),
    ) -> Result<(), RunError> {
        let (state, states) = block_on(async || {
            self.catch_up(async |loader| {
                let manifest = match &self.policy.savepoint {
                    Some(name) => savepoint::named(&self.client, name).await?,
                    None => self.latest().await?,
                };
                let Some((component, state)) = manifest.states.keys().find(|it| join(it) == name)
                else {
                    let (wanted, known) =
                        (format!("state `{name}`"), manifest.states.keys().map(join));
                    return Err(RunError::NotInStore {
                        store: self.client.name(),
                        wanted,
                        known: known.collect(),
                    });
                };
                let is_wanted = |owner: &str, it: &State| {
                    owner == component && (it.spec.name == *state || it.spec.is_annotation())
                };
                let loaded = loader.load_whole(&manifest, is_wanted).await?;
                Ok((state.clone(), Vec::from_iter(loaded.into_values().flatten())))
            })
            .await
        })?;
        let state = states.iter().find(|it| it.spec.name == state).expect("it was loaded");
        if state.spec.kind == StateKind::Connector {
            show_connector(state).for_each(visit);
            return Ok(());
        }
        let unreadable = Flaw::Damaged("does not agree with its schema");
        state.dump(&states, key, &mut visit).map_err(|_| self.client.flawed(name, unreadable))
    }

    /// Removes a savepoint. The files that only it needed go at the next start, or within 32 checkpoints.
    ///
    /// # Errors
    /// If there is none of that name, or the store fails.
    pub fn remove_savepoint(&self, name: &str) -> Result<(), RunError> {
        let client = &self.client;
        block_on(async || {
            client.remove(Name::Savepoint(savepoint::find(client, name).await?)).await
        })
    }

    /// Makes the checks of a claim, and reads what the topology's tasks would start from.
    pub(crate) async fn preview(&self, graph: &Graph) -> Result<Preview, RunError> {
        let heir = Heir { client: &self.client, policy: &self.policy, graph };
        self.catch_up(async |loader| {
            let latest = self.latest().await?;
            let (origin, sinks) = match &self.policy.savepoint {
                Some(name) => heir.go_back(name, &latest).await?,
                None => (latest.clone(), Vec::new()),
            };
            heir.check(&origin)?;
            let repeats = sinks.iter().map(|sink| format!("`{sink}` will publish output again"));
            let remarks = heir.remarks(&origin).into_iter().chain(repeats).collect();
            let states = loader.load_whole(&origin, |it, _| graph.position(it).is_some()).await?;
            Ok(Preview {
                store_id: latest.store_id,
                generation: latest.generation + 1,
                states,
                remarks,
            })
        })
        .await
    }

    async fn latest(&self) -> Result<Manifest, RunError> {
        let link = chain::latest(&self.client).await?;
        link.map(|it| Manifest::clone(&it.manifest))
            .ok_or_else(|| RunError::nothing_in(self.client.name()))
    }

    async fn catch_up<T>(
        &self,
        read: impl AsyncFn(&mut Loader<'_>) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let mut loader = Loader::new(&self.client);
        for _ in 0..MOST_TRIES {
            match read(&mut loader).await {
                Err(RunError::Superseded { .. }) => {}
                outcome => return outcome,
            }
        }
        let what = "the latest checkpoint changes faster than it can be read".into();
        Err(RunError::Worker { what, cause: Fault::new("take a savepoint, and read that") })
    }
}

impl std::fmt::Debug for Inspector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Inspector").field(&self.client.name()).finish()
    }
}

/// On a thread of its own, since the caller's may be driving a runtime.
pub(crate) fn block_on<T: Send>(
    work: impl AsyncFnOnce() -> Result<T, RunError> + Send,
) -> Result<T, RunError> {
    let refused = |cause: std::io::Error| RunError::Worker {
        what: "could not start a thread to read the store".into(),
        cause: cause.into(),
    };
    std::thread::scope(|scope| {
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
            runtime.map_err(refused)?.block_on(work())
        };
        let thread = std::thread::Builder::new().spawn_scoped(scope, run).map_err(refused)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn join((component, state): &(String, String)) -> String {
    format!("{component}.{state}")
}

fn summarize(savepoint: Option<&str>, manifest: &Manifest) -> CheckpointSummary {
    let states = manifest.states.iter().map(|(name, State { spec, logs })| StateSummary {
        name: join(name),
        outline: spec.outline(),
        tasks: logs.len(),
    });
    let Manifest { number, written, .. } = *manifest;
    CheckpointSummary {
        savepoint: savepoint.map(Into::into),
        number,
        written,
        states: states.collect(),
    }
}

/// A reader's positions are JSON already. A sink's tuples are only counted.
fn show_connector(state: &SavedState) -> impl Iterator<Item = Value> {
    let parts = state.logs.iter().enumerate().filter_map(|(task, log)| Some((task, log.last()?)));
    parts.map(|(task, part)| {
        let counted = || json!({ "tuples": Progress::of([part]).tuples() });
        json!({ "task": task, "value": serde_json::from_slice(part).unwrap_or_else(|_| counted()) })
    })
}
