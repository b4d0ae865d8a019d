//! A cluster in one thread, on a virtual clock, whose links and workers can be made to fail.
//!
//! It runs the real workers and the real link protocol, less TLS. One seed always gives one run, on
//! the conditions that [`storm_local::testkit::Simulator`] states.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use storm_core::{Config, Topology};
use storm_local::metrics::Metrics;
use storm_local::worker::{Incarnation, Membership, PeerId, Plan};
use storm_local::{ControlError, Report, RunError, Running, SubmitError};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex, split};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::sleep;

use crate::link::{Arrival, Broken, Build, Identity, Network, Node, Stream};
use crate::peer_list::JOIN_TIMEOUT;

/// What a connection holds in each direction, as a socket's buffer does.
const BUFFER_BYTES: usize = 16 << 10;
const CUT_POLL: Duration = Duration::from_millis(100);

/// The workers of one topology. They run only inside [`advance`](Self::advance) and
/// [`wait`](Self::wait).
pub struct SimulatedCluster {
    config: Config,
    topology: Box<dyn Fn() -> Topology>,
    /// By worker: its latest process.
    processes: Vec<Process>,
    births: u64,
    wires: Arc<Mutex<Wires>>,
    runtime: Runtime,
}

struct Process {
    node: Arc<Node>,
    running: Running,
    links: AbortHandle,
}

/// The network.
struct Wires {
    dice: Rng,
    /// By worker: its latest process, and where that is called.
    listeners: BTreeMap<usize, (PeerId, mpsc::UnboundedSender<DuplexStream>)>,
    connections: JoinSet<()>,
    isolated: BTreeSet<usize>,
    stranded: BTreeSet<Incarnation>,
    longest_delay: Duration,
}

/// One process's place on the network.
struct Port {
    process: PeerId,
    wires: Arc<Mutex<Wires>>,
    arrivals: tokio::sync::Mutex<mpsc::UnboundedReceiver<DuplexStream>>,
}

impl SimulatedCluster {
    /// Starts as many workers as `config` says. Each calls `topology`, as it would run `main`.
    ///
    /// # Errors
    /// If the topology or the configuration is invalid.
    pub fn start(
        seed: u64,
        config: Config,
        topology: impl Fn() -> Topology + 'static,
    ) -> Result<Self, SubmitError> {
        Plan::check("simulation", &config, &topology())?;
        let wires = Wires {
            dice: Rng::with_seed(seed),
            listeners: BTreeMap::new(),
            connections: JoinSet::new(),
            isolated: BTreeSet::new(),
            stranded: BTreeSet::new(),
            longest_delay: Duration::from_millis(2),
        };
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build()?;
        let (topology, wires) = (Box::new(topology), Arc::new(Mutex::new(wires)));
        let mut cluster =
            Self { config, topology, processes: Vec::new(), births: 0, wires, runtime };
        for worker in 0..cluster.config.settings().workers {
            let process = cluster.spawn(worker);
            cluster.processes.push(process);
        }
        Ok(cluster)
    }

    /// Runs for this much virtual time.
    pub fn advance(&self, time: Duration) {
        self.runtime.block_on(async { sleep(time).await });
    }

    /// Runs until every worker has ended, and returns what each one's `wait` would.
    pub fn wait(&self) -> Vec<Result<Report, RunError>> {
        self.processes.iter().map(|it| self.runtime.block_on(it.running.wait_async())).collect()
    }

    /// The metrics of the whole topology, as one worker has them.
    pub fn metrics(&self, worker: usize) -> Metrics {
        let _clock = self.runtime.enter();
        self.processes[worker].running.metrics()
    }

    /// Begins a kill, at one worker.
    pub fn kill(&self, worker: usize, drain_deadline: Duration) {
        let _clock = self.runtime.enter();
        self.processes[worker].running.begin_kill(drain_deadline);
    }

    /// Has a worker begin to [leave](Running::begin_leave).
    pub fn leave(&self, worker: usize, drain_deadline: Duration) {
        let _clock = self.runtime.enter();
        self.processes[worker].running.begin_leave(drain_deadline);
    }

    /// Activates or deactivates the topology, at one worker.
    ///
    /// # Errors
    /// If the run is ending.
    pub fn set_active(&self, worker: usize, active: bool) -> Result<(), ControlError> {
        self.processes[worker].node.worker.set_active(active)
    }

    /// Begins a rebalance, at one worker.
    ///
    /// # Errors
    /// As for [`Running::rebalance`].
    pub fn rebalance(
        &self,
        worker: usize,
        component: &str,
        executors: usize,
    ) -> Result<(), ControlError> {
        let _clock = self.runtime.enter();
        self.processes[worker].node.worker.rebalance(component, executors)
    }

    /// Holds each packet for up to this long (2 ms). A packet has at most 16 KB.
    pub fn delay_packets(&self, longest: Duration) {
        self.wires.lock().longest_delay = longest;
    }

    /// Closes every connection, losing what was on its way.
    pub fn reset_connections(&self) {
        self.wires.lock().connections.abort_all();
    }

    /// Lets no packet reach or leave the worker, until [`heal`](Self::heal).
    pub fn isolate(&self, worker: usize) {
        self.wires.lock().isolated.insert(worker);
    }

    /// Isolates only the worker's present process, so that a [`restart`](Self::restart) can take its
    /// place while it runs on.
    pub fn strand(&self, worker: usize) {
        let wires = &mut *self.wires.lock();
        wires.stranded.insert(wires.listeners[&worker].0.incarnation);
    }

    /// Ends every isolation.
    pub fn heal(&self) {
        let mut wires = self.wires.lock();
        wires.isolated.clear();
        wires.stranded.clear();
    }

    /// Ends the worker's process. Its tasks clean up, but no peer hears from it again.
    pub fn crash(&self, worker: usize) {
        self.processes[worker].links.abort();
        self.processes[worker].node.leave("crashed", "a simulated fault");
    }

    /// Starts a new process for the worker. If the last has not crashed, it lives on until it is
    /// fenced off. Returns a handle whose `wait` must not be called before that process has ended.
    pub fn restart(&mut self, worker: usize) -> Running {
        let process = self.spawn(worker);
        std::mem::replace(&mut self.processes[worker], process).running
    }

    fn spawn(&mut self, worker: usize) -> Process {
        let (_clock, mut wires) = (self.runtime.enter(), self.wires.lock());
        self.births += 1;
        let membership = Membership { worker, is_restart: false };
        let plan = Plan {
            name: "simulation",
            config: self.config.clone(),
            topology: (self.topology)(),
            membership,
        };
        let incarnation = Incarnation { born: self.births, id: self.births };
        let identity = Identity::of(&plan, Build::default(), incarnation);
        let (handle, running) = plan.simulate(wires.dice.u64(..)).expect("it was checked");
        let (listener, arrivals) = mpsc::unbounded_channel();
        let process = identity.origin;
        wires.listeners.insert(worker, (process, listener));
        let port = Port { process, wires: self.wires.clone(), arrivals: arrivals.into() };
        let node = Node::new(handle, identity, JOIN_TIMEOUT);
        let links = self.runtime.spawn(node.clone().serve(Arc::new(port))).abort_handle();
        Process { node, running, links }
    }
}

impl Drop for SimulatedCluster {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            (0..self.processes.len()).for_each(|worker| self.crash(worker));
            self.wait();
        }
    }
}

impl Wires {
    fn is_cut_off(&self, process: &PeerId) -> bool {
        self.isolated.contains(&process.worker) || self.stranded.contains(&process.incarnation)
    }
}

impl Network for Port {
    fn dial(&self, worker: usize) -> BoxFuture<'_, Result<Stream, Broken>> {
        let ((caller, near), (far, callee)) = (duplex(BUFFER_BYTES), duplex(BUFFER_BYTES));
        let ((near_in, near_out), (far_in, far_out)) = (split(near), split(far));
        let mut wires = self.wires.lock();
        let (process, listener) = wires.listeners[&worker].clone();
        let ends = [self.process, process];
        while wires.connections.try_join_next().is_some() {}
        wires.connections.spawn(carry(self.wires.clone(), ends, near_in, far_out));
        wires.connections.spawn(carry(self.wires.clone(), ends, far_in, near_out));
        let answered = listener.send(callee);
        let refused = |_| io::Error::from(io::ErrorKind::ConnectionRefused).into();
        Box::pin(std::future::ready(answered.map(|()| Box::new(caller) as Stream).map_err(refused)))
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Arrival>> {
        Box::pin(async {
            let Some(stream) = self.arrivals.lock().await.recv().await else {
                return std::future::pending().await;
            };
            let stream = Box::pin(std::future::ready(Ok(Box::new(stream) as Stream)));
            Ok(Arrival { from: "a simulated worker".into(), stream })
        })
    }
}

/// Moves bytes one way, in packets of random sizes and delays.
async fn carry(
    wires: Arc<Mutex<Wires>>,
    ends: [PeerId; 2],
    mut from: impl AsyncReadExt + Unpin,
    mut to: impl AsyncWriteExt + Unpin,
) {
    let mut packet = vec![0; BUFFER_BYTES];
    loop {
        let most = wires.lock().dice.u32(1..=BUFFER_BYTES as u32) as usize;
        let length = from.read(&mut packet[..most]).await.unwrap_or(0);
        let share = wires.lock().dice.f64();
        let delay = wires.lock().longest_delay.mul_f64(share);
        sleep(delay).await;
        while ends.iter().any(|end| wires.lock().is_cut_off(end)) {
            sleep(CUT_POLL).await;
        }
        if length == 0 || to.write_all(&packet[..length]).await.is_err() {
            return drop(to.shutdown().await);
        }
    }
}
