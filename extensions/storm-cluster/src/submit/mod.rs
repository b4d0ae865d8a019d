//! The submitter's side of an Apache Storm cluster.

mod package;
mod seeds;
mod submitted;

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use storm_core::{Config, Topology};
use storm_local::worker::Plan;
use storm_local::{Running, SubmitError};

use crate::hosted::{Hosted, OnStart, is_retracing};
use crate::nimbus::notes::{self, Executors, Notes, Parallelism};
use crate::{ClusterError, ComponentError, TopologySummary};
use package::Package;
use seeds::Seeds;
pub use submitted::Submitted;

/// Submits topologies to an Apache Storm cluster, and steers them. It needs no JVM.
#[derive(Clone)]
#[must_use]
pub struct StormSubmitter {
    seeds: Seeds,
    package: Package,
    conf: Map<String, Value>,
    ports: RangeInclusive<u16>,
    start_timeout: Duration,
    on_start: Option<OnStart>,
}

impl StormSubmitter {
    /// Takes the `host:port` of each Nimbus. The port may be left out if it is 6627.
    pub fn new(seeds: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            seeds: Seeds(seeds.into_iter().map(Into::into).collect()),
            package: Package::default(),
            conf: Map::new(),
            ports: 0..=0,
            start_timeout: Duration::from_secs(180),
            on_start: None,
        }
    }

    /// Ships a file, which workers find at the same relative path.
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        self.file_as(path.clone(), path)
    }

    /// Ships a file, which workers find at the relative path `name`.
    pub fn file_as(mut self, path: impl Into<PathBuf>, name: impl Into<PathBuf>) -> Self {
        self.package.files.push((path.into(), name.into()));
        self
    }

    /// Gives workers this environment variable, with the value that it has here. That travels in
    /// the package, so it is not in Storm's conf, UI or logs.
    pub fn env(mut self, name: impl Into<String>) -> Self {
        self.package.variables.push(name.into());
        self
    }

    /// Ships this build of the program, made for the supervisors' platform, in place of the running one.
    pub fn program(mut self, path: impl Into<PathBuf>) -> Self {
        self.package.program = Some(path.into());
        self
    }

    /// Sets a key in Storm's conf, such as one for its scheduler.
    pub fn storm_conf(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.conf.insert(key.into(), value.into());
        self
    }

    /// Has each worker listen on the first free one of these ports, rather than on any.
    pub fn ports(self, ports: RangeInclusive<u16>) -> Self {
        Self { ports, ..self }
    }

    /// How long `submit` waits for the workers to start (3 minutes).
    pub fn start_timeout(self, start_timeout: Duration) -> Self {
        Self { start_timeout, ..self }
    }

    /// Calls this in each worker, with its number and its handle on the topology. It must not block.
    pub fn on_start(self, call: impl Fn(usize, &Running) + Send + Sync + 'static) -> Self {
        Self { on_start: Some(Arc::new(call)), ..self }
    }

    /// Uploads the program, and returns once its workers have begun the run.
    ///
    /// Each worker runs `main` again, with this process's arguments. There this call becomes the
    /// worker, and never returns. If `main` submits several topologies, a worker passes over those
    /// that are not its own.
    ///
    /// # Errors
    /// If the topology is invalid, its name is in use, the cluster cannot be reached or has too few
    /// slots, or the workers do not start.
    pub fn submit(
        &self,
        name: &str,
        config: Config,
        topology: Topology,
    ) -> Result<Submitted, ClusterError> {
        Plan::check(name, &config, &topology)?;
        if let Some(hosted) = Hosted::detect()? {
            if hosted.name() != name {
                return Ok(Submitted::new(
                    self.seeds.clone(),
                    name,
                    String::new(),
                    Notes::generate(),
                ));
            }
            hosted.run(
                self.seeds.0.clone(),
                self.ports.clone(),
                self.on_start.clone(),
                config,
                topology,
            );
        }
        let (jar, mut nimbus) = (self.package.build()?, self.seeds.leader()?);
        if nimbus.list()?.iter().any(|running| running.name == name) {
            return Err(SubmitError::NameInUse(name.to_owned()).into());
        }
        let (wanted, (free, total)) = (config.settings().workers, nimbus.slots()?);
        if free < wanted {
            return Err(ClusterError::TooFewSlots { wanted, free, total });
        }
        let (jar, notes) = (nimbus.upload(jar)?, Notes::generate());
        Notes::sweep(&mut nimbus)?;
        let unconfirmed = |cause: ClusterError| ClusterError::Unconfirmed {
            name: name.to_owned(),
            cause: cause.into(),
        };
        notes
            .begin(&mut nimbus, &parallelism(&topology))
            .inspect_err(|_| notes.discard(&mut nimbus))?;
        // No Nimbus will lead while a live topology lacks its anchor, so only a refusal discards that.
        let verdict = nimbus.submit(name, &jar, &self.conf(&config, &notes), (wanted, &notes));
        verdict.map_err(unconfirmed)?.inspect_err(|_| notes.discard(&mut nimbus))?;
        let started = nimbus.summary(name).and_then(|TopologySummary { id, .. }| {
            let submitted = Submitted::new(self.seeds.clone(), name, id, notes);
            submitted.await_start(self.start_timeout).map(|()| submitted)
        });
        started.map_err(|cause| match cause {
            ClusterError::DidNotStart { .. } | ClusterError::NotFound(_) => cause,
            _ => unconfirmed(cause),
        })
    }

    /// Every topology on the cluster, Java's too. A worker sees none before its `submit`.
    ///
    /// # Errors
    /// If Nimbus cannot be reached.
    pub fn list(&self) -> Result<Vec<TopologySummary>, ClusterError> {
        if is_retracing() { Ok(Vec::new()) } else { self.seeds.leader()?.list() }
    }

    /// The latest errors of a topology, oldest first. Storm keeps ten.
    ///
    /// # Errors
    /// If Nimbus cannot be reached, or has no such topology.
    pub fn errors(&self, name: &str) -> Result<Vec<ComponentError>, ClusterError> {
        self.seeds.leader()?.errors(name)
    }

    /// Has the spouts asked for tuples again, within about a second.
    ///
    /// # Errors
    /// If Nimbus cannot be reached, or has no such topology.
    pub fn activate(&self, name: &str) -> Result<(), ClusterError> {
        self.seeds.set_active(name, true)
    }

    /// Stops the spouts, within about a second.
    ///
    /// # Errors
    /// If Nimbus cannot be reached, or has no such topology.
    pub fn deactivate(&self, name: &str) -> Result<(), ClusterError> {
        self.seeds.set_active(name, false)
    }

    /// Divides a component's tasks among a new number of executors, within a few seconds. No worker
    /// restarts, and tasks keep their state.
    ///
    /// # Errors
    /// If Nimbus cannot be reached, there is no such topology or component, or `executors` is zero
    /// or more than its tasks.
    pub fn rebalance(
        &self,
        name: &str,
        component: &str,
        executors: usize,
    ) -> Result<(), ClusterError> {
        self.seeds.rebalance(name, component, executors)
    }

    /// Stops the spouts, and has Storm remove the topology after `wait`. It drains meanwhile.
    ///
    /// # Errors
    /// If Nimbus cannot be reached, or has no such topology.
    pub fn kill(&self, name: &str, wait: Duration) -> Result<(), ClusterError> {
        self.seeds.kill(name, wait)
    }

    fn conf(&self, config: &Config, notes: &Notes) -> Value {
        let settings = config.settings();
        let mut conf = json!({
            // Storm takes this as the default wait of a kill.
            "topology.message.timeout.secs": settings.message_timeout.as_secs().clamp(1, i32::MAX as u64),
            // The JVM only hosts the worker.
            "topology.worker.childopts": "-Xmx96m -XX:+UseSerialGC -XX:TieredStopAtLevel=1",
            "topology.bolt.wait.progressive.level2.count": 1,
            "topology.bolt.wait.progressive.level3.sleep.millis": 20,
        });
        self.conf.iter().for_each(|(key, value)| conf[key] = value.clone());
        conf["topology.workers"] = settings.workers.into();
        conf["topology.acker.executors"] = 0.into();
        conf[notes::CONF_KEY] = json!(notes);
        conf
    }
}

fn parallelism(topology: &Topology) -> Parallelism {
    let sizes = topology.graph().components.iter().map(|spec| {
        let (tasks, executors) = (spec.options.task_count(), spec.options.executor_count());
        (spec.name.to_string(), Executors { tasks, executors, edition: 0 })
    });
    sizes.collect()
}

impl fmt::Debug for StormSubmitter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StormSubmitter").field("seeds", &self.seeds.0).finish_non_exhaustive()
    }
}
