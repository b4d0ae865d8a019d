use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use dashmap::{DashMap, Entry};
use parking_lot::Mutex;
use storm_core::{Config, Topology};

use crate::runtime::control::{rehearsal, steering};
use crate::runtime::{Job, Launch, Supervisor, Threads, is_inside_run};
use crate::{Rehearsal, Report, RunError, Running, SubmitError};

/// How long topologies may drain when their cluster is dropped.
const DRAIN_ON_DROP: Duration = Duration::from_secs(1);

/// Runs any number of named topologies in this process.
///
/// When the last of a cluster's clones and [`Running`] handles is dropped, its topologies are
/// killed, with a second to drain.
#[derive(Clone, Default)]
pub struct LocalCluster(Arc<Cluster>);

#[derive(Default)]
struct Cluster {
    jobs: Arc<DashMap<String, Arc<Job>>>,
    threads: Arc<Threads>,
    /// Held while a topology is added, so that each hears of it once.
    listeners: Mutex<Vec<mpsc::Sender<Running>>>,
}

impl LocalCluster {
    /// An empty cluster. It starts no thread until a topology is submitted.
    pub fn new() -> Self {
        Self::default()
    }

    /// Checks a topology and starts it. Errors in `open` and `prepare` come from
    /// [`Running::wait`].
    ///
    /// # Errors
    /// If the topology, the configuration or the name is invalid, or the name is in use.
    pub fn submit(
        &self,
        name: &str,
        config: Config,
        topology: Topology,
    ) -> Result<Running, SubmitError> {
        self.start(name, config, topology, true)
    }

    /// Like [`submit`](Self::submit), but spouts are not asked for tuples until
    /// [`Running::activate`].
    ///
    /// # Errors
    /// As for `submit`.
    pub fn submit_inactive(
        &self,
        name: &str,
        config: Config,
        topology: Topology,
    ) -> Result<Running, SubmitError> {
        self.start(name, config, topology, false)
    }

    /// Finds out whether a topology could start from its store, and leaves the store as it is. A run
    /// that is using it is not disturbed.
    ///
    /// Each task is built, and restores all its state, but `open` and `prepare` are not called. A store
    /// with no checkpoint is a refusal here, since it is most likely the wrong one.
    ///
    /// # Errors
    /// If the topology, the configuration or the name is invalid.
    pub fn rehearse(
        &self,
        name: &str,
        config: Config,
        topology: Topology,
    ) -> Result<Rehearsal, SubmitError> {
        check_name(name)?;
        let platform = self.0.threads.clone();
        let launch =
            Launch { name, config, topology, platform, seed: 0, active: false, membership: None };
        Ok(rehearsal::rehearse(&Job::new(launch)?.0))
    }

    /// The topology called `name`, unless it has ended.
    pub fn topology(&self, name: &str) -> Option<Running> {
        let job = self.0.jobs.get(name)?.clone();
        Some(Running::new(job, self.0.clone()))
    }

    /// The names of the topologies that have not ended, in order.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.0.jobs.iter().map(|job| job.key().clone()).collect();
        names.sort();
        names
    }

    /// Each topology that is running now, and each that is submitted from now on, however soon it
    /// ends. One that waits in the channel counts as a handle.
    pub fn submissions(&self) -> mpsc::Receiver<Running> {
        let (mut listeners, (sender, receiver)) = (self.0.listeners.lock(), mpsc::channel());
        let present = self.names().into_iter().filter_map(|name| self.topology(&name));
        present.for_each(|running| drop(sender.send(running)));
        listeners.push(sender);
        receiver
    }

    /// Kills every topology at once, and returns how each ended.
    #[must_use = "a topology may have ended in an error"]
    pub fn shutdown(&self, drain_deadline: Duration) -> BTreeMap<String, Result<Report, RunError>> {
        let killed = self.0.kill_all(drain_deadline);
        killed.iter().map(|job| (job.layout.name.clone(), job.wait())).collect()
    }

    fn start(
        &self,
        name: &str,
        config: Config,
        topology: Topology,
        active: bool,
    ) -> Result<Running, SubmitError> {
        check_name(name)?;
        let (platform, seed) = (self.0.threads.clone(), RandomState::new().hash_one(name));
        let launch = Launch { name, config, topology, platform, seed, active, membership: None };
        let supervisor = Supervisor::new(launch)?;
        let (job, mut listeners) = (supervisor.job(), self.0.listeners.lock());
        match self.0.jobs.entry(name.to_owned()) {
            Entry::Occupied(_) => return Err(SubmitError::NameInUse(name.to_owned())),
            Entry::Vacant(vacant) => drop(vacant.insert(job.clone())),
        }
        let (jobs, key) = (self.0.jobs.clone(), name.to_owned());
        let free_name = move || drop(jobs.remove(&key));
        supervisor.spawn(free_name).inspect_err(|_| drop(self.0.jobs.remove(name)))?;
        let running = Running::new(job, self.0.clone());
        listeners.retain(|listener| listener.send(running.clone()).is_ok());
        Ok(running)
    }
}

pub(crate) fn check_name(name: &str) -> Result<(), SubmitError> {
    let is_bad = name.is_empty() || name.contains(['/', '.', ':', '\\']);
    if is_bad { Err(SubmitError::BadName(name.to_owned())) } else { Ok(()) }
}

impl Cluster {
    fn kill_all(&self, drain_deadline: Duration) -> Vec<Arc<Job>> {
        let jobs: Vec<_> = self.jobs.iter().map(|job| job.clone()).collect();
        jobs.iter().for_each(|job| steering::kill(job, drain_deadline));
        jobs
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let killed = self.kill_all(DRAIN_ON_DROP);
        // A task that held the last handle would be waiting for itself.
        if !is_inside_run() {
            // The supervisor has logged any error, and nobody is left to take it.
            killed.iter().for_each(|job| drop(job.wait()));
        }
    }
}

impl std::fmt::Debug for LocalCluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("LocalCluster").field(&self.names()).finish()
    }
}
