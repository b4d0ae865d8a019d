//! One worker of a topology that spans processes, for a crate that moves bytes between workers.
//! This is not a public interface.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use storm_core::{Config, Topology};

use crate::runtime::{Attempt, Launch, Platform, Supervisor, Threads, is_inside_run};
pub use crate::runtime::{Incarnation, LinkError, Membership, Origin};
use crate::{RunError, Running, SubmitError, cluster};

/// What a worker is made from. Every worker of a topology has the same, but for `membership`.
pub struct Plan<'a> {
    /// The topology's name.
    pub name: &'a str,
    /// Its `workers` says how many there are.
    pub config: Config,
    /// The whole of it.
    pub topology: Topology,
    /// Which of them this is.
    pub membership: Membership,
}

/// The transport's handle on a worker.
///
/// A connection carries messages one way. Both ends [`meet`](Self::meet) the other. The sender then
/// calls [`resume`](Self::resume) with the count that the receiver got from that.
#[derive(Clone)]
pub struct Worker(Arc<Attempt>);

/// Takes a worker out of its topology when the last handle to it goes.
struct Presence(Worker);

impl Plan<'_> {
    /// Makes the checks that starting it would.
    pub fn check(name: &str, config: &Config, topology: &Topology) -> Result<(), SubmitError> {
        cluster::check_name(name)?;
        Ok(topology.check_with(config)?)
    }

    /// Starts the worker. Its tasks start once it has heard from all its peers.
    pub fn start(self) -> Result<(Worker, Running), SubmitError> {
        let seed = RandomState::new().hash_one(self.name);
        let supervisor = self.prepare(Arc::new(Threads::default()), seed)?;
        let worker = Worker(supervisor.run());
        Threads::supervise(supervisor, || {})?;
        Ok((worker.clone(), Running::new(worker.0.clone(), Arc::new(Presence(worker)))))
    }

    /// Starts the worker on the current tokio runtime, which is paused.
    #[cfg(feature = "testkit")]
    pub fn simulate(self, seed: u64) -> Result<(Worker, Running), SubmitError> {
        let supervisor = self.prepare(Arc::new(crate::testkit::Virtual::here(seed)), seed)?;
        let run = supervisor.run();
        tokio::spawn(supervisor.supervise(|| {}));
        Ok((Worker(run.clone()), Running::new(run, Arc::new(()))))
    }

    fn prepare(self, platform: Arc<dyn Platform>, seed: u64) -> Result<Supervisor, SubmitError> {
        let Self { name, config, topology, membership } = self;
        cluster::check_name(name)?;
        let membership = Some(membership);
        Ok(Launch { name, config, topology, platform, seed, active: true, membership }.prepare()?)
    }
}

impl Worker {
    /// Recognises a peer, and returns how many of its messages have been applied.
    pub fn meet(&self, peer: Origin) -> Result<u64, LinkError> {
        self.0.meet(peer)
    }

    /// Applies the peer's message of this number, unless that has been done.
    pub fn receive(&self, from: Origin, number: u64, message: &[u8]) -> Result<(), LinkError> {
        self.0.receive(from, number, message)
    }

    /// A connection to the peer has been made, and it has `received` messages so far.
    pub fn resume(&self, to: Origin, received: u64) -> Result<(), LinkError> {
        self.0.resume(to, received)
    }

    /// Waits for messages to write to that connection.
    pub async fn next_messages(&self, to: Origin) -> Result<Vec<Arc<Vec<u8>>>, LinkError> {
        self.0.next_messages(to).await
    }

    /// The peer has this many messages.
    pub fn confirm(&self, to: Origin, received: u64) -> Result<(), LinkError> {
        self.0.confirm(to, received)
    }

    /// The connection to a peer has ended.
    pub fn suspend(&self, peer: usize) {
        self.0.set_up(peer, false);
    }

    /// The peers that it has never heard from.
    pub fn strangers(&self) -> Vec<usize> {
        let strangers = self.0.peer_progress().filter(|(.., told)| told.is_none());
        strangers.map(|(worker, ..)| worker).collect()
    }

    /// Whether every worker's tasks have started.
    pub fn has_begun(&self) -> bool {
        self.0.has_begun()
    }

    /// Whether its `wait` would return at once.
    pub fn has_concluded(&self) -> bool {
        self.0.outcome().is_some()
    }

    /// Whether the peer has said that it has ended.
    pub fn has_ended(&self, peer: usize) -> bool {
        let mut peers = self.0.peer_progress();
        peers.any(|(worker, _, told)| worker == peer && told.is_some_and(|it| it.has_ended))
    }

    /// Activates or deactivates the topology, without waiting for its spouts.
    pub fn set_active(&self, active: bool) -> Result<(), crate::ControlError> {
        self.0.set_active(active)
    }

    /// Begins a rebalance, without waiting for it.
    pub fn rebalance(&self, component: &str, executors: usize) -> Result<(), crate::ControlError> {
        self.0.rebalance(component, executors).map(drop)
    }

    /// Cleans up this worker's tasks, and ends it with `why`. To the others, it has died.
    pub fn leave(&self, why: RunError) {
        self.0.leave(why);
    }

    /// Waits until it has nothing more to send or hear.
    pub async fn ended(&self) {
        drop(self.0.ended().await);
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let cause =
            storm_core::Fault::new("its last handle was dropped; keep one, and `wait` on it");
        self.0.leave(RunError::Worker { what: "this worker left the topology".into(), cause });
        if !is_inside_run() {
            // The supervisor has logged the error, and nobody is left to take it.
            drop(self.0.0.wait());
        }
    }
}
