//! The connections between workers.
//!
//! Each worker dials every other, and sends its messages on that connection. What comes back is a
//! count of those that have arrived, so the next connection can carry on where this one broke off.

mod connection;
mod frame;
mod hello;
mod tcp;
#[cfg(test)]
mod tests;
mod tls;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use storm_core::Fault;
use storm_local::RunError;
use storm_local::worker::{LARGEST_MESSAGE, LinkError, Worker};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

#[cfg(not(feature = "testkit"))]
use hello::Identity;
use hello::Refusal;
pub use hello::running_program;
#[cfg(feature = "testkit")]
pub use hello::{Build, Identity};
pub use tcp::Wiring;

/// The pause before dialling again doubles between these.
const REDIAL: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(1));
/// Long enough for the other end to have dialled this one, and so to have learned the reason too.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(3);
const JOIN_POLL: Duration = Duration::from_millis(100);
/// Anyone can connect, so complaints about callers are limited to one in this long.
const COMPLAINT_PAUSE: Duration = Duration::from_secs(1);

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Duplex for S {}
pub type Stream = Box<dyn Duplex>;

/// Makes authenticated connections.
pub trait Network: Send + Sync {
    fn dial(&self, worker: usize) -> BoxFuture<'_, Result<Stream, Broken>>;
    fn accept(&self) -> BoxFuture<'_, io::Result<Arrival>>;
}

/// A caller, who has yet to be authenticated.
pub struct Arrival {
    pub from: String,
    pub stream: BoxFuture<'static, Result<Stream, Broken>>,
}

/// Why a connection ended, or never began.
#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("refused, because {0}")]
    Refused(#[from] Refusal),
    #[error("it has not announced its address")]
    NoAddress,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the connection was closed")]
    Closed,
    #[error("it was silent for {:?}", frame::SILENCE)]
    Silent(#[from] tokio::time::error::Elapsed),
    #[error("a frame was over the limit of {} MiB", LARGEST_MESSAGE >> 20)]
    TooLarge,
    #[error("its greeting was not understood, so it is probably another build: {0}")]
    Greeting(#[from] serde_json::Error),
    #[error(transparent)]
    Link(#[from] LinkError),
}

/// A worker, as its links see it.
pub struct Node {
    pub worker: Worker,
    identity: Identity,
    join_timeout: Duration,
    /// Why each link is down.
    troubles: Mutex<BTreeMap<usize, Trouble>>,
    last_complaint: Mutex<Option<Instant>>,
    has_left: AtomicBool,
}

struct Trouble {
    why: Broken,
    refused_since: Option<Instant>,
}

impl Node {
    pub fn new(worker: Worker, identity: Identity, join_timeout: Duration) -> Arc<Self> {
        let (troubles, last_complaint, has_left) = Default::default();
        Arc::new(Self { worker, identity, join_timeout, troubles, last_complaint, has_left })
    }

    /// Ends this worker, and not the topology.
    pub fn leave(&self, what: &str, cause: impl Display) {
        self.has_left.store(true, SeqCst);
        let what = format!("worker {} {what}", self.identity.origin.worker);
        self.worker.leave(RunError::Worker { what, cause: Fault::new(cause) });
    }

    pub fn has_left(&self) -> bool {
        self.has_left.load(SeqCst)
    }

    /// Keeps the links up until the worker has ended.
    pub async fn serve(self: Arc<Self>, network: Arc<dyn Network>) {
        let mut tasks = JoinSet::new();
        for peer in (0..self.identity.workers).filter(|&peer| peer != self.identity.origin.worker) {
            tasks.spawn(self.clone().keep_dialling(network.clone(), peer));
        }
        tasks.spawn(self.clone().keep_accepting(network));
        tasks.spawn(self.clone().watch_joining());
        self.worker.concluded().await;
    }

    async fn keep_dialling(self: Arc<Self>, network: Arc<dyn Network>, peer: usize) {
        let mut pause = REDIAL.0;
        loop {
            let began = Instant::now();
            let Err(why) = self.send_to(&*network, peer).await;
            self.worker.disconnect(peer);
            if let Broken::Refused(Refusal::Replaced) = why {
                let cause = format!(
                    "worker {peer} knows a newer process in its place; run one per worker, and if \
                     this is the newer, correct its machine's clock"
                );
                return self.leave("has been fenced off", cause);
            }
            self.note_trouble(peer, why);
            pause = if began.elapsed() > REDIAL.1 { REDIAL.0 } else { (pause * 2).min(REDIAL.1) };
            sleep(pause).await;
        }
    }

    fn note_trouble(&self, peer: usize, why: Broken) {
        let (mut troubles, is_refusal) = (self.troubles.lock(), matches!(why, Broken::Refused(_)));
        let last = troubles.remove(&peer);
        let is_news = last.as_ref().is_none_or(|last| last.why.to_string() != why.to_string());
        let is_expected = self.worker.has_ended(peer)
            || (!is_refusal && self.worker.unheard_peers().contains(&peer));
        if is_news && !is_expected {
            tracing::warn!(topology = self.identity.topology(), "no link to worker {peer}: {why}");
        }
        // A refusal stands even if the other end has since given up, and gone.
        let trouble = match last.filter(|last| last.refused_since.is_some()) {
            Some(refusal) if !is_refusal => refusal,
            Some(Trouble { refused_since, .. }) => Trouble { why, refused_since },
            None => Trouble { why, refused_since: is_refusal.then(Instant::now) },
        };
        troubles.insert(peer, trouble);
    }

    async fn keep_accepting(self: Arc<Self>, network: Arc<dyn Network>) {
        let mut connections = JoinSet::new();
        loop {
            while connections.try_join_next().is_some() {}
            match network.accept().await {
                Ok(arrival) => drop(connections.spawn(self.clone().attend(arrival))),
                Err(error) => {
                    self.complain("a caller", &error);
                    sleep(REDIAL.1).await;
                }
            }
        }
    }

    async fn attend(self: Arc<Self>, Arrival { from, stream }: Arrival) {
        match self.receive_from(stream).await {
            // The link in the other direction reports these.
            Err(Broken::Io(_) | Broken::Closed | Broken::Silent(_)) => {}
            Err(why) => self.complain(&from, &why),
        }
    }

    fn complain(&self, caller: &str, why: &dyn Display) {
        let mut last = self.last_complaint.lock();
        if last.is_none_or(|at| at.elapsed() >= COMPLAINT_PAUSE) {
            *last = Some(Instant::now());
            tracing::warn!(
                topology = self.identity.topology(),
                "dropped the connection from {caller}: {why}"
            );
        }
    }

    /// A worker that cannot join gives up. One that has joined waits for its peers for ever.
    async fn watch_joining(self: Arc<Self>) {
        let began = Instant::now();
        while let unheard @ [_, ..] = &self.worker.unheard_peers()[..] {
            for peer in unheard {
                let troubles = self.troubles.lock();
                let trouble = troubles.get(peer);
                let refused_since = trouble.and_then(|trouble| trouble.refused_since);
                if refused_since.is_some_and(|since| since.elapsed() >= REFUSAL_PATIENCE) {
                    let why = &trouble.expect("has a refusal").why;
                    return self.leave(&format!("could not join worker {peer}"), why);
                } else if began.elapsed() >= self.join_timeout {
                    let why =
                        trouble.map_or("it cannot reach this one".into(), |it| it.why.to_string());
                    let cause = format!("{why}; check that it runs, and the addresses of both");
                    let what =
                        format!("did not hear from worker {peer} in {:?}", self.join_timeout);
                    return self.leave(&what, cause);
                }
            }
            sleep(JOIN_POLL).await;
        }
    }
}
