//! The real network, and the threads that serve it.

use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{io, thread};

use futures_util::future::BoxFuture;
use rustls::pki_types::ServerName;
use storm_local::Running;
use storm_local::worker::{Incarnation, Plan};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::hello::{Build, Identity};
use super::{Arrival, Broken, Network, Node, Stream, tls};
use crate::secret::random;
use crate::{ClusterError, Secret};

/// Encryption is the only real work here, and one thread does a gigabyte a second.
const CORES_PER_THREAD: usize = 4;

/// Gives a worker's `host:port`. It is asked before each attempt, and the host is resolved anew.
pub type Directory = Box<dyn Fn(usize) -> Option<String> + Send + Sync>;

/// How a worker reaches its peers.
pub struct Wiring {
    pub listener: std::net::TcpListener,
    pub directory: Directory,
    pub secret: Secret,
    pub join_timeout: Duration,
}

struct Tcp {
    listener: TcpListener,
    directory: Directory,
    connector: TlsConnector,
    acceptor: TlsAcceptor,
}

impl Wiring {
    /// Starts a worker and its links, which last as long as it does.
    pub fn start(self, plan: Plan<'_>) -> Result<(Arc<Node>, Running), ClusterError> {
        let Self { listener, directory, secret, join_timeout } = self;
        let (connector, acceptor) = tls::configure(&secret).expect("any seed makes a key");
        let build = Build::current()
            .map_err(ClusterError::io("read this program, to identify its build"))?;
        let born = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let identity =
            Identity::of(&plan, build, Incarnation { born, id: u64::from_le_bytes(random()) });
        let (worker, running) = plan.start()?;
        let node = Node::new(worker, identity, join_timeout);

        let serving = node.clone();
        // The runtime is built on its own thread, since one may not be dropped inside the caller's.
        let serve = move || -> io::Result<()> {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            builder.worker_threads(cores.div_ceil(CORES_PER_THREAD)).thread_name("storm-links");
            let runtime = builder.enable_all().build()?;
            listener.set_nonblocking(true)?;
            let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
            runtime.block_on(serving.serve(Arc::new(Tcp {
                listener,
                directory,
                connector,
                acceptor,
            })));
            runtime.shutdown_background();
            Ok(())
        };
        let leaver = node.clone();
        thread::Builder::new()
            .name("storm-links".into())
            .spawn(move || {
                serve().map_err(|error| leaver.leave("could not start its links", error))
            })
            .map_err(ClusterError::io("start the thread of the worker's links"))?;
        Ok((node, running))
    }
}

fn refuse_or_break(error: io::Error) -> Broken {
    if tls::is_about_credentials(&error) {
        Broken::Refused(super::hello::Refusal::Credentials)
    } else {
        error.into()
    }
}

impl Network for Tcp {
    fn dial(&self, worker: usize) -> BoxFuture<'_, Result<Stream, Broken>> {
        Box::pin(async move {
            let address = (self.directory)(worker).ok_or(Broken::NoAddress)?;
            let within =
                |error: io::Error| io::Error::new(error.kind(), format!("{address}: {error}"));
            let socket = TcpStream::connect(&address).await.map_err(within)?;
            socket.set_nodelay(true)?;
            let name = ServerName::from(socket.peer_addr()?.ip());
            let stream = self.connector.connect(name, socket).await.map_err(refuse_or_break)?;
            Ok(Box::new(stream) as Stream)
        })
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Arrival>> {
        Box::pin(async move {
            let ((socket, from), acceptor) = (self.listener.accept().await?, self.acceptor.clone());
            let stream = Box::pin(async move {
                socket.set_nodelay(true)?;
                Ok(Box::new(acceptor.accept(socket).await.map_err(refuse_or_break)?) as Stream)
            });
            Ok(Arrival { from: from.ip().to_string(), stream })
        })
    }
}
