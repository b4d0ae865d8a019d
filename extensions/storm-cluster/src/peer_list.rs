use std::net::TcpListener;
use std::time::Duration;
use std::{env, fs};

use storm_core::{Config, Topology};
use storm_local::Running;
use storm_local::worker::{Membership, Plan};

use crate::link::Wiring;
use crate::{ClusterError, Secret};

pub(crate) const JOIN_TIMEOUT: Duration = Duration::from_secs(300);

/// Makes this process one worker of a topology, whose others are at known addresses.
///
/// Something else starts the processes, and restarts one that dies. Each runs the same program with
/// the same topology, list and secret.
#[derive(Clone, Debug)]
#[must_use]
pub struct PeerList {
    addresses: Vec<String>,
    worker: usize,
    secret: Secret,
    listen: Option<String>,
    join_timeout: Duration,
}

impl PeerList {
    /// Takes every worker's `host:port`, and this one's position among them. A host's name is
    /// resolved each time that it is dialled.
    pub fn new(
        addresses: impl IntoIterator<Item: Into<String>>,
        worker: usize,
        secret: Secret,
    ) -> Self {
        let addresses = addresses.into_iter().map(Into::into).collect();
        Self { addresses, worker, secret, listen: None, join_timeout: JOIN_TIMEOUT }
    }

    /// Reads `STORM_PEERS` (addresses, separated by commas), `STORM_WORKER` (the position),
    /// `STORM_SECRET` or `STORM_SECRET_FILE`, and `STORM_LISTEN` if it is set.
    ///
    /// # Errors
    /// If one is missing or wrong.
    pub fn from_env() -> Result<Self, ClusterError> {
        let unset = |name, what| ClusterError::Setting(format!("set {name} to {what}"));
        let read = |name, what| env::var(name).map_err(|_| unset(name, what));
        let peers = read("STORM_PEERS", "every worker's host:port, separated by commas")?;
        let position = "this worker's position in STORM_PEERS, from 0";
        let worker = read("STORM_WORKER", position)?.trim().parse();
        let worker = worker.map_err(|_| unset("STORM_WORKER", position))?;
        let secret = match env::var("STORM_SECRET_FILE") {
            Ok(path) => fs::read_to_string(&path)
                .map_err(ClusterError::io(format!("read the secret in {path}")))?,
            Err(_) => read(
                "STORM_SECRET",
                "the workers' shared secret, or STORM_SECRET_FILE to a file with it",
            )?,
        };
        let addresses = peers.split(',').map(str::trim).filter(|address| !address.is_empty());
        let listen = env::var("STORM_LISTEN").ok();
        Ok(Self { listen, ..Self::new(addresses, worker, Secret::new(&secret)?) })
    }

    /// Listens here, rather than at this worker's address in the list.
    pub fn listen(self, address: impl Into<String>) -> Self {
        Self { listen: Some(address.into()), ..self }
    }

    /// How long a starting worker waits to hear from all the others (5 minutes).
    pub fn join_timeout(self, join_timeout: Duration) -> Self {
        Self { join_timeout, ..self }
    }

    /// Starts this worker's part of the topology. The handle steers and measures all of it, and
    /// every worker's `wait` tells how it ended. Dropping the handle takes only this worker out.
    ///
    /// # Errors
    /// If the list or the topology is invalid, or the address cannot be listened on. A failure to
    /// join the others comes from `wait`.
    pub fn submit(
        &self,
        name: &str,
        config: Config,
        topology: Topology,
    ) -> Result<Running, ClusterError> {
        self.check(&config)?;
        let (addresses, config) = (self.addresses.clone(), config.workers(self.addresses.len()));
        let address = self.listen.as_ref().unwrap_or(&addresses[self.worker]);
        let listener =
            TcpListener::bind(address).map_err(ClusterError::io(format!("listen on {address}")))?;
        let directory = Box::new(move |worker: usize| Some(addresses[worker].clone()));
        let wiring = Wiring {
            listener,
            directory,
            secret: self.secret.clone(),
            join_timeout: self.join_timeout,
        };
        let membership = Membership { worker: self.worker, is_restart: false };
        Ok(wiring.start(Plan { name, config, topology, membership })?.1)
    }

    fn check(&self, config: &Config) -> Result<(), ClusterError> {
        let (peers, workers) = (self.addresses.len(), config.settings().workers);
        let has_port = |address: &str| {
            address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok())
        };
        let mut addresses = self.addresses.iter().enumerate();
        let problem = if self.worker >= peers {
            format!(
                "there is no worker {} in a list of {peers} peers; workers count from 0",
                self.worker
            )
        } else if workers != 1 && workers != peers {
            format!(
                "the config asks for {workers} workers, and the list has {peers}; make them agree"
            )
        } else if let Some(address) = self.addresses.iter().find(|address| !has_port(address)) {
            format!("peer {address:?} has no port; write it as host:port")
        } else if let Some((_, address)) =
            addresses.find(|(at, it)| self.addresses[..*at].contains(it))
        {
            format!("peer {address:?} is listed twice; give each worker an address of its own")
        } else {
            return Ok(());
        };
        Err(ClusterError::Setting(problem))
    }
}
