//! A submitted topology: all that its handles need, from the submit to the outcome.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use storm_core::engine::{Claims, Layout, Task, TaskFactory};
use storm_core::topology::InvalidTopology;
use storm_core::{Config, TaskId, Timestamp, Topology, catch_panic};
use tokio::sync::SetOnce;

use super::askers::Askers;
use super::executors::Executors;
use super::history::History;
use crate::runtime::events::{EventReceiver, Events};
use crate::runtime::orders::Orders;
use crate::runtime::panics::drop_catching;
use crate::runtime::peer::{Membership, Processes};
use crate::runtime::platform::Platform;
use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::runner::{Runner, make_task};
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
    pub started: Timestamp,
    pub askers: Askers,
    attempt: RwLock<Arc<Attempt>>,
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
        let (layout, factory) = topology.lay_out(name, config, clock.start(), seed)?;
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
            None,
        );
        let attempt = Arc::new(attempt);
        let job = Self {
            history: History::new(layout.config.settings().metrics_window),
            started: clock.timestamp(),
            askers: Askers::default(),
            executors: Mutex::new(Executors::new(attempt.clone())),
            factory: Mutex::new(Some(factory)),
            outcome: SetOnce::new(),
            layout,
            orders,
            events,
            attempt: RwLock::new(attempt),
        };
        Ok((job, receiver))
    }

    /// The latest.
    pub fn attempt(&self) -> Arc<Attempt> {
        self.attempt.read().clone()
    }

    /// Follows a rollback, once the tasks of the last attempt have ended. Returns the new one's number.
    pub fn begin_attempt(&self) -> u64 {
        let former = self.attempt();
        let number = former.board.begin_attempt();
        former.network.begin_attempt(number);
        let (attempt, mut executors) = (Arc::new(former.successor()), self.executors.lock());
        *executors = Executors::new(attempt.clone());
        *self.attempt.write() = attempt;
        number
    }

    /// Makes one of the attempt's tasks, which clones the user's component and groupings. For a bolt,
    /// it also returns the claims.
    pub fn make_runner(&self, task: TaskId) -> Result<(Runner, Option<Arc<Claims>>), RunError> {
        let factory = self.factory.lock();
        let factory = factory.as_ref().expect("kept until the last attempt has ended");
        catch_panic(|| Ok(Runner::new(&self.attempt(), factory, task)))
            .map_err(|cause| self.attempt().task_error(task, "clone", cause))
    }

    /// The same task, with nothing to run it.
    pub fn make_task(&self, task: TaskId) -> Task {
        let factory = self.factory.lock();
        make_task(&self.attempt(), factory.as_ref().expect("it has not ended"), task)
    }

    /// The factory holds the values that the user's components are cloned from. It must go before the
    /// outcome is known, since a program may wait on a channel whose `Sender` is among them.
    ///
    /// Returns the panics in their `Drop`s.
    pub fn drop_factory(&self) -> Vec<RunError> {
        let (factory, graph) = (self.factory.lock().take(), &self.layout.graph);
        let name = |component: usize| &graph.components[component].name;
        let components =
            graph.components.iter().map(|spec| format!("{} `{}`", spec.kind, spec.name));
        let edges = graph.edges.iter();
        let groupings = edges
            .map(|edge| format!("the grouping from `{}` to `{}`", name(edge.from), name(edge.to)));
        // One at a time, since a second panic while the first unwinds would abort the process.
        let parts = factory.into_iter().flat_map(TaskFactory::into_parts);
        let drop_part = |(part, name)| {
            let cause = drop_catching(part).err()?;
            Some(RunError::Worker { what: format!("{name} failed in drop"), cause })
        };
        parts.zip(components.chain(groupings)).filter_map(drop_part).collect()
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
