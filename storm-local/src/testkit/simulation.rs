use std::any::Any;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use futures_util::future::select;
use storm_core::topology::ComponentKind;
use storm_core::{Config, KeyHasher, Timestamp, Topology};
use tokio::runtime::{Builder, Runtime};

use super::platform::{FIRST_START, FaultRule, Harm, Virtual};
use super::trace::Tracer;
use crate::metrics::Metrics;
use crate::runtime::control::{savepoints, snapshot, steering};
use crate::runtime::phase::Phase;
use crate::runtime::{Job, Launch, Supervisor};
use crate::{ControlError, Report, RunError, SubmitError};

const LONGEST_START: Duration = Duration::from_secs(3_600);

/// Sets up a [`Simulation`]. One seed always gives one run.
///
/// That holds while components take the time from `Context::now` or tokio, take randomness from
/// `Context::seed`, start no threads, and do not depend on the order of a `HashMap`.
#[derive(Clone)]
#[must_use]
pub struct Simulator {
    pub(super) seed: u64,
    start: Timestamp,
    rules: Vec<FaultRule>,
    is_traced: bool,
    is_active: bool,
    pub(super) is_jittery: bool,
    pub(super) allowance: Option<Arc<AtomicUsize>>,
}

impl Simulator {
    /// The seed decides the order of turns, the sizes of batches and where faults strike.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            start: FIRST_START,
            rules: Vec::new(),
            is_traced: false,
            is_active: true,
            is_jittery: true,
            allowance: None,
        }
    }

    /// Fails each of the bolt's inputs with this chance, from 0 to 1, before it is executed.
    pub fn fail(self, bolt: &str, chance: f64) -> Self {
        self.inject(bolt, chance, Harm::Fail)
    }

    /// Loses each of the bolt's inputs with this chance, so that its tree times out.
    pub fn lose(self, bolt: &str, chance: f64) -> Self {
        self.inject(bolt, chance, Harm::Drop)
    }

    /// Makes each call of the bolt block its executor for `time`, with this chance.
    pub fn delay(self, bolt: &str, chance: f64, time: Duration) -> Self {
        self.inject(bolt, chance, Harm::Delay(time))
    }

    /// Records every emit, ack and fail for [`Simulation::trace`]. As with any hook, the run
    /// may differ from the untraced one.
    pub fn traced(self) -> Self {
        Self { is_traced: true, ..self }
    }

    /// Starts with the spouts deactivated.
    pub fn inactive(self) -> Self {
        Self { is_active: false, ..self }
    }

    /// Submits the topology. It runs only inside the simulation's methods.
    ///
    /// # Errors
    /// If the topology or the configuration is invalid.
    ///
    /// # Panics
    /// If a fault names something other than one of its bolts.
    pub fn start(self, mut config: Config, topology: Topology) -> Result<Simulation, SubmitError> {
        for FaultRule { bolt, .. } in &self.rules {
            let is_bolt = topology
                .graph()
                .component(bolt)
                .is_some_and(|spec| spec.kind == ComponentKind::Bolt);
            assert!(
                is_bolt,
                "a simulated fault names `{bolt}`, which is not a bolt of this topology"
            );
        }
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build()?;
        let entered = runtime.enter();
        let tracer = Tracer::new(tokio::time::Instant::now().into_std());
        if self.is_traced {
            config = config.task_hook(tracer.clone());
        }
        let Self { seed, start, rules, allowance, is_jittery, is_active: active, .. } =
            self.clone();
        let platform =
            Arc::new(Virtual { rules, allowance, is_jittery, start, ..Virtual::here(seed) });
        let launch = Launch {
            name: "simulation",
            config: platform.steps.count_calls(config),
            topology,
            platform: platform.clone(),
            seed,
            active,
            membership: None,
        };
        let supervisor = Supervisor::new(launch)?;
        let job = supervisor.job();
        runtime.spawn(supervisor.supervise(|| {}));
        drop(entered);
        Ok(Simulation { job, tracer, platform, simulator: self, has_crashed: false, runtime })
    }

    fn inject(mut self, bolt: &str, chance: f64, harm: Harm) -> Self {
        self.rules.push(FaultRule { bolt: bolt.to_owned(), chance, harm });
        self
    }
}

/// A topology on a virtual clock. Its methods match those of [`Running`](crate::Running).
///
/// Blocking calls take no virtual time, though a busy executor uses a millisecond now and then.
pub struct Simulation {
    pub(super) job: Arc<Job>,
    tracer: Tracer,
    platform: Arc<Virtual>,
    simulator: Simulator,
    has_crashed: bool,
    runtime: Runtime,
}

impl Simulation {
    /// Runs for this much virtual time.
    pub fn advance(&self, time: Duration) {
        self.runtime.block_on(async { tokio::time::sleep(time).await });
    }

    /// Runs for so many steps, and returns `false` if the topology has ended. A step is a round of
    /// one executor's tasks, or a call of the checkpoint store.
    pub fn step(&self, steps: u64) -> bool {
        let counter = &self.platform.steps;
        counter.allow(steps);
        self.runtime.block_on(async {
            select(pin!(counter.used_up()), pin!(self.job.ended())).await;
        });
        counter.allow(u64::MAX);
        self.job.outcome().is_none()
    }

    /// Stops it where it is, as `kill -9` would. No method of a component is called, and the store
    /// hears nothing more. Values are dropped, so that their files and locks are released.
    pub fn crash(mut self) {
        self.has_crashed = true;
    }

    /// A simulator for the run after this one. It has the same faults, another seed, and a wall clock
    /// that goes on from now.
    pub fn successor(&self) -> Simulator {
        let start = self.within(|| self.job.attempt().clock.timestamp());
        Simulator { seed: KeyHasher::hash(&self.simulator.seed), start, ..self.simulator.clone() }
    }

    /// Runs until the topology ends.
    ///
    /// # Errors
    /// As for [`Running::wait`](crate::Running::wait).
    pub fn wait(&self) -> Result<Report, RunError> {
        self.runtime.block_on(self.job.ended())
    }

    /// Kills the topology, and runs until it ends.
    ///
    /// # Errors
    /// As for [`Running::kill`](crate::Running::kill).
    pub fn kill(&self, drain_deadline: Duration) -> Result<Report, RunError> {
        self.within(|| steering::kill(&self.job, drain_deadline));
        self.wait()
    }

    /// Runs until a savepoint has been taken.
    ///
    /// # Errors
    /// As for [`Running::savepoint`](crate::Running::savepoint).
    pub fn savepoint(&self, name: &str) -> Result<(), ControlError> {
        self.runtime.block_on(savepoints::take(&self.job, name, None))
    }

    /// Kills the topology, and runs until its last checkpoint is a savepoint.
    ///
    /// # Errors
    /// As for [`Running::stop_at_savepoint`](crate::Running::stop_at_savepoint).
    pub fn stop_at_savepoint(
        &self,
        name: &str,
        drain_deadline: Duration,
    ) -> Result<(), ControlError> {
        self.runtime.block_on(savepoints::take(&self.job, name, Some(drain_deadline)))
    }

    /// Deactivates the spouts at their next turn.
    ///
    /// # Errors
    /// If the run is ending.
    pub fn deactivate(&self) -> Result<(), ControlError> {
        steering::set_active(&self.job, false)
    }

    /// Activates the spouts at their next turn.
    ///
    /// # Errors
    /// If the run is ending.
    pub fn activate(&self) -> Result<(), ControlError> {
        steering::set_active(&self.job, true)
    }

    /// Moves a component's tasks to a new number of executors, each at its next turn.
    ///
    /// # Errors
    /// As for [`Running::rebalance`](crate::Running::rebalance).
    pub fn rebalance(&self, component: &str, executors: usize) -> Result<(), ControlError> {
        self.within(|| steering::rebalance(&self.job, component, executors).map(drop))
    }

    /// The metrics at this moment. `uptime` is the virtual time.
    pub fn metrics(&self) -> Metrics {
        self.within(|| snapshot::metrics(&self.job))
    }

    /// One line per event so far, if the simulator was [`traced`](Simulator::traced).
    pub fn trace(&self) -> Vec<String> {
        self.tracer.lines.lock().clone()
    }

    /// Runs until every task is waiting, which takes a virtual millisecond. Panics if the run fails.
    #[track_caller]
    pub(super) fn settle(&self, time: Duration) {
        self.advance(time.max(Duration::from_millis(1)));
        if let Some(Err(error)) = self.job.outcome() {
            panic!("{error}");
        }
    }

    /// Runs until every `open` and `prepare` has returned. Panics if one fails, or never returns.
    #[track_caller]
    pub(super) fn await_start(&self) {
        self.settle(Duration::ZERO);
        let attempt = &self.job.attempt();
        while attempt.phase() == Phase::Starting {
            let waited = Duration::from_nanos(attempt.now());
            assert!(waited < LONGEST_START, "`open` or `prepare` has waited for a virtual hour");
            self.settle(waited / 100);
        }
    }

    /// Lends a state or the position of the first component, which is the one that a harness tests.
    pub(super) fn lend<P: Any, R>(&self, name: &str, call: impl FnOnce(&mut P) -> R) -> Option<R> {
        let result = self.within(|| self.platform.lend((0, name), call));
        // It may have been given a timer.
        self.job.attempt().tasks.local(self.job.layout.tasks(0)[0]).signal.notify();
        result
    }

    /// Calls something that reads the clock.
    pub(super) fn within<R>(&self, call: impl FnOnce() -> R) -> R {
        let _entered = self.runtime.enter();
        call()
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if self.job.outcome().is_none() && !self.has_crashed && !std::thread::panicking() {
            drop(self.kill(Duration::ZERO));
        }
    }
}
