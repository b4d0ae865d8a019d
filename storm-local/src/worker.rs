//! One worker of a topology that spans processes, for a transport: a crate that moves bytes between
//! workers. `storm-cluster` is one, over TLS.
//!
//! Each process starts the same [`Plan`], with its own [`Membership`], and makes up an
//! [`Incarnation`]. The transport then keeps one connection open from every worker to every other.
//! Messages go one way on it, and counts of those that have arrived come back:
//!
//! | | The sender | The receiver |
//! |---|---|---|
//! | To begin | Sends its [`PeerId`] | Calls [`meet`](Worker::meet), and answers with its own id and the count |
//! | | Calls [`meet`](Worker::meet), then [`resume`](Worker::resume) with that count | |
//! | Over and over | Sends what [`next_messages`](Worker::next_messages) gives | Calls [`receive`](Worker::receive), numbering messages on from the count |
//! | Now and then | Calls [`confirm`](Worker::confirm) with each count | Sends how many it has received |
//! | When it breaks | Calls [`disconnect`](Worker::disconnect), and dials again | |
//!
//! The worker keeps each message until it is confirmed, so a broken connection loses and repeats
//! nothing. The transport must authenticate its peers, check that they run the same build and plan,
//! and end a connection that has gone silent.
//!
//! This is the whole of a connection between two workers that happen to be in one process:
//!
//! ```
//! use storm_local::worker::{LinkError, PeerId, Worker};
//!
//! async fn connect(from: (&Worker, PeerId), to: (&Worker, PeerId)) -> Result<(), LinkError> {
//!     let ((sender, sender_id), (receiver, receiver_id)) = (from, to);
//!     let mut received = receiver.meet(sender_id)?;
//!     sender.meet(receiver_id)?;
//!     sender.resume(receiver_id, received)?;
//!     loop {
//!         for message in sender.next_messages(receiver_id).await? {
//!             receiver.receive(sender_id, received, &message)?;
//!             received += 1;
//!         }
//!         sender.confirm(receiver_id, received)?;
//!     }
//! }
//! ```

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use storm_core::{Config, Fault, Topology};

use crate::runtime::control::{peers, steering};
pub use crate::runtime::{Incarnation, LinkError, Membership, PeerId};
use crate::runtime::{Job, Launch, Platform, Supervisor, Threads, is_inside_run};
use crate::{ControlError, RunError, Running, SubmitError, cluster};

/// No message between workers has more bytes than this, so a transport may refuse one that does. None
/// is empty, either.
pub const LARGEST_MESSAGE: usize = 64 << 20;
const _: () = assert!(LARGEST_MESSAGE > storm_core::engine::LARGEST_TUPLE);

/// What a worker is made from. Every worker of a topology has the same, but for `membership`.
pub struct Plan<'a> {
    /// The topology's name.
    pub name: &'a str,
    /// Its `workers` says how many there are.
    pub config: Config,
    /// The whole of it.
    pub topology: Topology,
    /// Which of the workers this is.
    pub membership: Membership,
}

/// The transport's handle on a worker. No method blocks for long, so async code may call any.
///
/// After a [`LinkError`], the transport should close that connection.
#[derive(Clone)]
pub struct Worker(Arc<Job>);

/// Takes a worker out of its topology when the last [`Running`] handle to it goes.
struct LeaveOnDrop(Worker);

impl Plan<'_> {
    /// Makes the checks that starting it would.
    ///
    /// # Errors
    /// If the topology, the configuration or the name is invalid.
    pub fn check(name: &str, config: &Config, topology: &Topology) -> Result<(), SubmitError> {
        cluster::check_name(name)?;
        Ok(topology.check_for_processes(config)?)
    }

    /// Starts the worker. Its tasks start once it has heard from all its peers. It leaves the
    /// topology if every clone of the [`Running`] is dropped.
    ///
    /// # Errors
    /// As for [`check`](Self::check), and if the topology has no such worker.
    pub fn start(self) -> Result<(Worker, Running), SubmitError> {
        let seed = RandomState::new().hash_one(self.name);
        let supervisor = self.prepare(Arc::new(Threads::default()), seed)?;
        let worker = Worker(supervisor.job());
        supervisor.spawn(|| {})?;
        Ok((worker.clone(), Running::new(worker.0.clone(), Arc::new(LeaveOnDrop(worker)))))
    }

    /// Starts the worker on the current tokio runtime, whose clock must be paused. The seed does what
    /// a [`Simulator`](crate::testkit::Simulator)'s does.
    ///
    /// # Errors
    /// As for [`start`](Self::start).
    #[cfg(feature = "testkit")]
    pub fn simulate(self, seed: u64) -> Result<(Worker, Running), SubmitError> {
        let supervisor = self.prepare(Arc::new(crate::testkit::Virtual::here(seed)), seed)?;
        let job = supervisor.job();
        tokio::spawn(supervisor.supervise(|| {}));
        Ok((Worker(job.clone()), Running::new(job, Arc::new(()))))
    }

    fn prepare(self, platform: Arc<dyn Platform>, seed: u64) -> Result<Supervisor, SubmitError> {
        let Self { name, config, topology, membership } = self;
        Self::check(name, &config, &topology)?;
        let (worker, workers) = (membership.worker, config.settings().workers);
        if worker >= workers {
            return Err(SubmitError::NoSuchWorker { worker, workers });
        }
        let (active, membership) = (true, Some(membership));
        Ok(Supervisor::new(Launch { name, config, topology, platform, seed, active, membership })?)
    }
}

/// The connections.
impl Worker {
    /// Recognises a peer, and returns how many of its messages have been received. A newer incarnation
    /// takes the place of the last, whose trees are replayed. A stateful topology rolls back instead.
    ///
    /// # Errors
    /// If it is no peer of this worker, or has been replaced.
    pub fn meet(&self, peer: PeerId) -> Result<u64, LinkError> {
        let link = self.0.attempt().network.checked_link(peer.worker)?.clone();
        link.meet(peer, |effect| peers::apply(&self.0, peer, effect))
    }

    /// Applies the peer's message of this number, unless an earlier connection has brought it. It
    /// never waits for a task, since the sender has seen to it that there is room.
    ///
    /// # Errors
    /// If the peer has been replaced, the message is malformed, or one before it was skipped.
    pub fn receive(&self, from: PeerId, number: u64, message: &[u8]) -> Result<(), LinkError> {
        let link = self.0.attempt().network.checked_link(from.worker)?.clone();
        link.receive(from, number, message, |effect| peers::apply(&self.0, from, effect))
    }

    /// A connection to the peer has been made, and the peer has `received` messages so far.
    ///
    /// # Errors
    /// As for [`confirm`](Self::confirm).
    pub fn resume(&self, to: PeerId, received: u64) -> Result<(), LinkError> {
        self.0.attempt().network.checked_link(to.worker)?.resume(to, received)?;
        self.0.events.announce_change();
        Ok(())
    }

    /// Waits for messages to write to that connection, in order. It is cancel-safe.
    ///
    /// # Errors
    /// If the peer has been replaced.
    pub async fn next_messages(&self, to: PeerId) -> Result<Vec<Arc<Vec<u8>>>, LinkError> {
        let link = self.0.attempt().network.checked_link(to.worker)?.clone();
        // What its tasks do on their way out is of no concern to a run that goes on without them.
        while !self.0.attempt().statuses.has_left() {
            let messages = link.poll_transmit(to, |due| peers::report(&self.0, due))?;
            if !messages.is_empty() {
                return Ok(messages);
            }
            link.changed().await;
        }
        std::future::pending().await
    }

    /// The peer has this many messages, so this worker can forget them.
    ///
    /// # Errors
    /// If the peer has been replaced, or cannot have that many.
    pub fn confirm(&self, to: PeerId, received: u64) -> Result<(), LinkError> {
        peers::confirm(&self.0, to, received)
    }

    /// The connection to this peer has ended. Trees that time out from now until it is back are taken
    /// for victims of an outage.
    pub fn disconnect(&self, peer: usize) {
        if let Ok(link) = self.0.attempt().network.checked_link(peer) {
            link.disconnect();
            self.0.events.announce_change();
        }
    }
}

/// The worker as a whole.
impl Worker {
    /// The peers whose present incarnation it has yet to hear from.
    pub fn unheard_peers(&self) -> Vec<usize> {
        let peers = self.0.attempt().statuses.peers().into_iter();
        peers.filter(|(_, told)| told.is_none()).map(|(worker, _)| worker).collect()
    }

    /// Whether the peer has said that it has ended, after which its connections may close.
    pub fn has_ended(&self, peer: usize) -> bool {
        let mut peers = self.0.attempt().statuses.peers().into_iter();
        peers.any(|(worker, told)| worker == peer && told.is_some_and(|it| it.has_ended))
    }

    /// Whether every worker's tasks have started.
    pub fn has_begun(&self) -> bool {
        self.0.attempt().lifecycle.has_begun()
    }

    /// Whether its [`Running::wait`] would return at once.
    pub fn has_concluded(&self) -> bool {
        self.0.outcome().is_some()
    }

    /// Waits until it has concluded, and so has nothing more to send or hear.
    pub async fn concluded(&self) {
        drop(self.0.ended().await);
    }

    /// Activates or deactivates the topology, without waiting for its spouts.
    ///
    /// # Errors
    /// If the run is ending.
    pub fn set_active(&self, active: bool) -> Result<(), ControlError> {
        steering::set_active(&self.0, active).map(drop)
    }

    /// Begins a rebalance, without waiting for it.
    ///
    /// # Errors
    /// As for [`Running::rebalance`].
    pub fn rebalance(&self, component: &str, executors: usize) -> Result<(), ControlError> {
        steering::rebalance(&self.0, component, executors).map(drop)
    }

    /// Cleans up this worker's tasks, and ends it with `why`. To the others, it has died.
    pub fn leave(&self, why: RunError) {
        steering::leave(&self.0, why);
    }
}

impl Drop for LeaveOnDrop {
    fn drop(&mut self) {
        let cause = Fault::new("its last handle was dropped; keep one, and `wait` on it");
        self.0.leave(RunError::Worker { what: "this worker left the topology".into(), cause });
        if !is_inside_run() {
            // The supervisor has logged the error, and nobody is left to take it.
            drop(self.0.0.wait());
        }
    }
}
