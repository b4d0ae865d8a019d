//! A worker in one of Apache Storm's slots.

mod channel;
mod orders;
mod output;
mod registry;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, io, process, thread};

use parking_lot::Mutex;
use signal_hook::consts::SIGTERM;
use signal_hook::iterator::Signals;
use storm_core::{Config, Topology};
use storm_local::Running;
use storm_local::worker::{Membership, Plan};

use crate::link::Wiring;
use crate::nimbus::host_and_port;
use crate::nimbus::notes::RunState;
use crate::peer_list::JOIN_TIMEOUT;
use crate::{ClusterError, Secret};
use channel::{Channel, Handshake, Input, Notice};
use orders::{Event, Orders};
use output::exit;
use registry::Registry;

/// The launcher sets this to a file with what the program has printed so far.
const OUTPUT_VARIABLE: &str = "STORM_HOSTED_OUTPUT";
/// How the launcher's report of a program that cannot start begins.
pub const NOT_SUBMITTED: &str = "the program ended before it reached submit";
pub const SECRET_FILE: &str = ".storm/secret";
/// Workers announce themselves every second.
const ADDRESS_LIFETIME: Duration = Duration::from_secs(5);
/// A supervisor allows three seconds. If the JVM has crashed, nothing else may end this process.
const LAST_MOMENTS: Duration = Duration::from_millis(2_800);

pub type OnStart = Arc<dyn Fn(usize, &Running) + Send + Sync>;

pub fn is_hosted() -> bool {
    env::var_os(OUTPUT_VARIABLE).is_some()
}

/// Whether this is a worker that is repeating what the submitter's `main` did before its submit.
pub fn is_retracing() -> bool {
    is_hosted() && HOSTED.lock().is_none_or(|hosted| hosted.events.lock().is_some())
}

static HOSTED: Mutex<Option<&'static Hosted>> = Mutex::new(None);

/// This process's place in Storm. There is one, however many topologies `main` submits.
pub struct Hosted {
    channel: &'static Channel,
    handshake: Handshake,
    addresses: Arc<Addresses>,
    events: Mutex<Option<mpsc::Receiver<Event>>>,
}

#[derive(Default)]
struct Addresses {
    own: OnceLock<Notice>,
    /// By worker: when its process began, when it was last heard, and where it listens.
    peers: Mutex<BTreeMap<usize, (u64, Instant, String)>>,
}

impl Hosted {
    pub fn detect() -> Result<Option<&'static Self>, ClusterError> {
        let (Some(early), mut hosted) = (env::var_os(OUTPUT_VARIABLE), HOSTED.lock()) else {
            return Ok(None);
        };
        if hosted.is_none() {
            let attached = Self::attach(Path::new(&early))
                .map_err(ClusterError::io("attach to Storm's worker"))?;
            *hosted = Some(Box::leak(Box::new(attached)));
        }
        Ok(*hosted)
    }

    fn attach(early: &Path) -> io::Result<Self> {
        let (channel, handshake) = Channel::open()?;
        let (channel, addresses) = (&*Box::leak(Box::new(channel)), Arc::<Addresses>::default());
        output::capture(channel, early)?;
        output::adopt_tracing(channel);
        let (sender, events) = mpsc::channel();
        let (mut signals, on_signal, heard) =
            (Signals::new([SIGTERM])?, sender.clone(), addresses.clone());
        thread::Builder::new().name("storm-signals".into()).spawn(move || {
            signals.forever().next();
            stop(&on_signal)
        })?;
        thread::Builder::new().name("storm-control".into()).spawn(move || {
            while let Some(input) = channel.next() {
                match input {
                    Input::Heartbeat => {
                        heard.own.get().into_iter().for_each(|own| channel.announce(own))
                    }
                    Input::Notice(Notice::Address { worker, address, born }) => {
                        heard.learn(worker, born, address)
                    }
                    Input::Notice(Notice::Activate) => drop(sender.send(Event::Active(true))),
                    Input::Notice(Notice::Deactivate) => drop(sender.send(Event::Active(false))),
                }
            }
            stop(&sender)
        })?;
        Ok(Self { channel, handshake, addresses, events: Mutex::new(Some(events)) })
    }

    pub fn name(&self) -> &str {
        &self.handshake.conf.name
    }

    /// Is the worker, until Storm ends the process.
    pub fn run(
        &self,
        seeds: Vec<String>,
        ports: RangeInclusive<u16>,
        on_start: Option<OnStart>,
        config: Config,
        topology: Topology,
    ) -> ! {
        let (conf, (worker, workers)) = (&self.handshake.conf, self.handshake.position());
        // The submitter's seeds may have ports that Storm's lack, and Storm's may be the only ones in reach.
        let known_here = conf.seeds.iter().map(|host| host_and_port(host, conf.nimbus_port));
        let mut registry = Registry::new(known_here.chain(seeds).collect(), conf);
        let events = self.events.lock().take().expect("a process is one worker");
        let state = registry.state_at_start();
        let failure = if state.as_ref().is_some_and(RunState::has_ended) {
            tracing::info!(topology = conf.name, "the run has ended, so this worker stays idle");
            None
        } else if let Err(error) = check_store(&config) {
            let refusal = RunState::DidNotStart(error.to_string());
            registry.ask(|nimbus, entry| entry.notes.write(nimbus, &refusal));
            Some(error)
        } else {
            let is_restart = matches!(state, Some(RunState::Running));
            if is_restart && worker == 0 && config.checkpoint_policy().is_some() {
                // Before it takes over the checkpoints, so that a former process can tell why it failed.
                registry.record_running();
            }
            let membership = Membership { worker, is_restart };
            let plan =
                Plan { name: &conf.name, config: config.workers(workers), topology, membership };
            match self.wire(worker, ports).and_then(|wiring| wiring.start(plan)) {
                Ok((node, running)) => {
                    on_start.inspect(|call| call(worker, &running));
                    Orders::new(registry, self.channel, worker, node, running).follow(&events);
                    None
                }
                Err(error) => Some(error),
            }
        };
        if let Some(error) = failure {
            self.channel.error(&format!("worker {worker} could not start: {error}"));
            exit(1);
        }
        // Storm would restart a process that ended sooner.
        events.iter().find(|event| matches!(event, Event::Stop));
        exit(0)
    }

    fn wire(&self, worker: usize, ports: RangeInclusive<u16>) -> Result<Wiring, ClusterError> {
        let secret = fs::read_to_string(SECRET_FILE).map_err(ClusterError::io(
            "read the workers' secret; `main` must not change directory before `submit`",
        ))?;
        let host = self.handshake.conf.host.clone();
        let host = host
            .unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned());
        // As Storm's own workers do, it listens on every interface.
        let any = [Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()];
        let candidates: Vec<_> = any
            .into_iter()
            .flat_map(|ip| ports.clone().map(move |port| SocketAddr::new(ip, port)))
            .collect();
        let bound =
            TcpListener::bind(&candidates[..]).and_then(|it| Ok((it.local_addr()?.port(), it)));
        let (port, listener) =
            bound.map_err(ClusterError::io(format!("listen on a port in {ports:?}")))?;
        let born = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let own = Notice::Address { worker, address: host_and_port(&host, port), born };
        self.channel.announce(self.addresses.own.get_or_init(|| own));
        let addresses = self.addresses.clone();
        let directory = Box::new(move |peer| Some(addresses.peers.lock().get(&peer)?.2.clone()));
        Ok(Wiring {
            listener,
            directory,
            secret: Secret::new(&secret)?,
            join_timeout: JOIN_TIMEOUT,
        })
    }
}

impl Addresses {
    /// While a worker that Storm has given up on still speaks, its successor is preferred.
    fn learn(&self, worker: usize, born: u64, address: String) {
        let mut peers = self.peers.lock();
        if peers
            .get(&worker)
            .is_none_or(|known| born >= known.0 || known.1.elapsed() > ADDRESS_LIFETIME)
        {
            peers.insert(worker, (born, Instant::now(), address));
        }
    }
}

/// A relative folder would be in the directory that Storm makes for the topology on each supervisor.
fn check_store(config: &Config) -> Result<(), ClusterError> {
    let store = config.checkpoint_policy().and_then(|policy| policy.store.as_ref());
    match (store.map(ToString::to_string), env::current_dir()) {
        (Some(store), Ok(own)) if Path::new(&store).starts_with(&own) => {
            Err(ClusterError::Setting(format!(
                "its checkpoints would be in {store}, which Storm removes with the worker; use a \
                 bucket, or the absolute path of a folder that all supervisors share"
            )))
        }
        _ => Ok(()),
    }
}

fn stop(events: &mpsc::Sender<Event>) -> ! {
    drop(events.send(Event::Stop));
    thread::sleep(LAST_MOMENTS);
    process::exit(1)
}
