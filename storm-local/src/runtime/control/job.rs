//! A submitted topology: all that its handles need, from the submit to the outcome.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use storm_core::engine::{Claims, Layout, TaskFactory};
use storm_core::topology::InvalidTopology;
use storm_core::{Config, Topology};
use tokio::sync::SetOnce;

use super::executors::Executors;
use super::history::History;
use crate::runtime::events::{EventReceiver, Events};
use crate::runtime::orders::Orders;
use crate::runtime::peer::{Membership, Processes};
use crate::runtime::platform::Platform;
use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::runner::Runner;
use crate::{Report, RunError};

/// What a job is made from.
pub struct Launch<'a> {
    pub name: &'a str,
    pub config: Config,
    pub topology: Topology,
    pub platform: Arc<dyn Platform>,
    pub seed: u64,
    pub active: bool,
    /// `None` puts every worker in this process.
    pub membership: Option<Membership>,
}

pub struct Job {
    pub layout: Arc<Layout>,
    pub orders: Arc<Orders>,
    pub events: Arc<Events>,
    pub history: History,
    pub attempt: Arc<Attempt>,
    /// The attempt's. The lock is held while they are replaced.
    pub executors: Mutex<Executors>,
    factory: Mutex<Option<TaskFactory>>,
    outcome: SetOnce<Result<Report, RunError>>,
}

impl Job {
    /// The events are for its supervisor.
    pub fn new(launch: Launch<'_>) -> Result<(Self, EventReceiver), InvalidTopology> {
        let Launch { name, config, topology, platform, seed, active, membership } = launch;
        let clock = platform.clock();
        let (layout, factory) = Layout::new(name, config, topology, clock.start(), seed)?;
        let processes = Arc::new(Processes::new(layout.clone(), membership));
        let (events, receiver) = Events::new(processes.has_peers());
        let (orders, events) = (Arc::new(Orders::new(&layout, active)), Arc::new(events));
        let attempt = Attempt::new(
            layout.clone(),
            processes,
            platform,
            clock,
            orders.clone(),
            events.clone(),
        );
        let attempt = Arc::new(attempt);
        let job = Self {
            history: History::new(layout.config.settings().metrics_window),
            executors: Mutex::new(Executors::new(attempt.clone())),
            factory: Mutex::new(Some(factory)),
            outcome: SetOnce::new(),
            layout,
            orders,
            events,
            attempt,
        };
        Ok((job, receiver))
    }

    /// Makes the attempt's tasks in this process, and returns the bolts' claims too.
    pub fn make_runners(&self) -> (Vec<Runner>, Vec<Arc<Claims>>) {
        let factory = self.factory.lock();
        let factory = factory.as_ref().expect("kept until the last attempt has ended");
        let tasks = self.attempt.tasks.all_local();
        let (runners, claims): (Vec<_>, Vec<_>) =
            tasks.map(|task| Runner::new(&self.attempt, factory, task.id)).unzip();
        (runners, claims.into_iter().flatten().collect())
    }

    /// The factory holds the values that the user's components are cloned from. It must go before the
    /// outcome is known, since a program may wait on a channel whose `Sender` is among them.
    pub fn drop_factory(&self) {
        let factory = self.factory.lock().take();
        drop(factory);
    }

    pub fn conclude(&self, outcome: Result<Report, RunError>) {
        self.outcome.set(outcome).expect("a job has one supervisor");
        self.events.announce_change();
    }

    pub fn outcome(&self) -> Option<&Result<Report, RunError>> {
        self.outcome.get()
    }

    pub async fn ended(&self) -> Result<Report, RunError> {
        self.outcome.wait().await.clone()
    }

    pub fn wait(&self) -> Result<Report, RunError> {
        self.events.block_until(Duration::MAX, || self.outcome().is_some());
        self.outcome().expect("waited for").clone()
    }
}
