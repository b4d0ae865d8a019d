//! Activation, rebalancing and killing. An order given to one worker reaches the others in its
//! bulletin.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use storm_core::TaskId;
use storm_core::engine::{Layout, nanos};

use super::attempt::{Attempt, Phase};
use super::supervisor::Event;
use crate::runtime::task::executor::{Executor, ExecutorHandle, is_inside_run};
use crate::runtime::task::shared::TaskShared;
use crate::{ControlError, RunError};

impl Attempt {
    pub fn set_active(&self, active: bool) -> Result<(), ControlError> {
        self.check_steerable()?;
        let version = self.peers.orders.lock().active.0 + 1;
        self.order_activation(|_| Some(version), active);
        Ok(())
    }

    pub fn adopt_activation(&self, order: (u64, bool)) {
        self.order_activation(|known| (order > known).then_some(order.0), order.1);
    }

    fn order_activation(&self, version: impl FnOnce((u64, bool)) -> Option<u64>, active: bool) {
        let mut orders = self.peers.orders.lock();
        let Some(version) = version(orders.active) else { return };
        orders.active = (version, active);
        self.is_active.store(active, SeqCst);
        self.order_spouts();
        drop(orders);
        self.pass_on_orders();
    }

    /// Blocks until every spout has been told of the last `set_active`.
    pub fn await_spouts(&self) -> Result<(), ControlError> {
        self.await_tasks(|station| self.has_obeyed(station))
    }

    /// Begins to move a component's tasks, and returns its position.
    pub fn rebalance(
        self: &Arc<Self>,
        name: &str,
        executors: usize,
    ) -> Result<usize, ControlError> {
        let graph = &self.layout.graph;
        let component = graph.position(name).ok_or_else(|| {
            let known = graph.components.iter().map(|spec| format!("`{}`", spec.name)).collect();
            ControlError::UnknownComponent { name: name.to_owned(), known }
        })?;
        let tasks = self.layout.tasks(component).len();
        if !(1..=tasks).contains(&executors) {
            return Err(ControlError::ExecutorCount {
                component: name.to_owned(),
                executors,
                tasks,
            });
        }
        let _alone = self.rebalancing.lock();
        self.check_steerable()?;
        let version = self.peers.orders.lock().executors[component].0 + 1;
        self.order_executors(component, (version, executors))?;
        Ok(component)
    }

    pub fn adopt_executors(
        self: &Arc<Self>,
        component: usize,
        order: (u64, usize),
    ) -> Result<(), ControlError> {
        let _alone = self.rebalancing.lock();
        let is_new = order > self.peers.orders.lock().executors[component];
        if is_new && self.phase() < Phase::Exiting {
            self.order_executors(component, order)?;
        }
        Ok(())
    }

    fn order_executors(self: &Arc<Self>, component: usize, order: (u64, usize)) -> io::Result<()> {
        self.seat_tasks(component, order.1)?;
        self.history.note_rebalance(self, component);
        self.peers.orders.lock().executors[component] = order;
        self.pass_on_orders();
        Ok(())
    }

    pub fn await_moves(&self, component: usize) -> Result<(), ControlError> {
        self.await_tasks(|station| {
            self.layout.placement(station.id).component != component || station.is_home()
        })
    }

    /// Starts new executors for a component, and retires the old, which pass their tasks on.
    pub fn seat_tasks(self: &Arc<Self>, component: usize, executors: usize) -> io::Result<()> {
        let spec = &self.layout.graph.components[component];
        let on_pool = spec.is_async
            || spec.options.shared_pool.unwrap_or(self.layout.config.settings().shared_pool);
        let has_own_thread = !on_pool && !self.clock.is_virtual();
        // A task stays in its process, with its state, so an executor cannot span two.
        let process = |task: &TaskId| self.peers.me.map(|_| self.layout.placement(*task).worker);
        let tasks = self.layout.tasks(component);
        let groups = Layout::split(tasks, executors)
            .flat_map(|tasks| tasks.chunk_by(|a, b| process(a) == process(b)));
        let seats: Vec<_> = groups
            .enumerate()
            .map(|(number, tasks)| (tasks, ExecutorHandle::new(number, has_own_thread)))
            .collect();
        let launch = |seat: &Arc<ExecutorHandle>| {
            let executor = Executor::new(self.clone(), component, seat.clone());
            self.platform.launch(Box::new(executor), on_pool)
        };
        (seats.iter().filter(|(tasks, _)| self.station(tasks[0]).is_local))
            .try_for_each(|(_, seat)| launch(seat))
            .inspect_err(|_| seats.iter().for_each(|(_, seat)| seat.retire()))?;

        let homes =
            seats.iter().flat_map(|(tasks, seat)| tasks.iter().map(move |&task| (task, seat)));
        let former: Vec<_> =
            homes.map(|(task, seat)| self.station(task).set_home(seat.clone())).collect();
        former.iter().for_each(|seat| seat.retire());
        tasks.iter().for_each(|&task| self.station(task).alert());
        Ok(())
    }

    pub fn kill(&self, drain: Duration) {
        self.adopt_kill(drain);
        self.share_bulletin();
    }

    pub fn adopt_kill(&self, drain: Duration) {
        let deadline = self.now().saturating_add(nanos(drain));
        let kill_at = &mut self.peers.orders.lock().kill_at;
        if kill_at.is_none_or(|known| deadline < known) {
            *kill_at = Some(deadline);
            self.is_killed.store(true, SeqCst);
            self.order_spouts();
            self.tell(Event::Kill { deadline });
        }
    }

    /// Ends this worker alone.
    pub fn leave(&self, why: RunError) {
        if !self.has_left.swap(true, SeqCst) {
            self.tell(Event::Abort(why));
        }
    }

    /// The edition of the orders, if this process's tasks have carried them all out.
    pub fn obeyed_edition(&self) -> Option<u64> {
        let edition = self.peers.orders.lock().edition();
        let mut stations = self.local_stations();
        stations.all(|station| self.has_obeyed(station) && station.is_home()).then_some(edition)
    }

    fn pass_on_orders(&self) {
        self.share_bulletin();
        self.announce();
    }

    fn check_steerable(&self) -> Result<(), ControlError> {
        if self.is_killed.load(SeqCst) || self.phase() == Phase::Exiting {
            return Err(ControlError::Ended(self.layout.name.clone()));
        }
        Ok(())
    }

    /// A worker that is out of reach is not waited for. It gets the orders when it returns.
    fn await_tasks(&self, is_done: impl Fn(&TaskShared) -> bool) -> Result<(), ControlError> {
        // A task that steers its own topology would be waiting for itself.
        if is_inside_run() {
            return Ok(());
        }
        let edition = self.peers.orders.lock().edition();
        let late = || {
            let task = self.local_stations().find(|station| !is_done(station));
            let mut peers = self.peer_progress();
            let peer =
                peers.find(|(_, is_up, told)| *is_up && told.is_some_and(|it| it.obeyed < edition));
            (task.map(|station| ControlError::Delayed(station.as_stuck(&self.layout))))
                .or(peer.map(|(worker, ..)| ControlError::WorkerDelayed(worker)))
                .filter(|_| self.phase() < Phase::Exiting)
        };
        self.block_until(self.layout.config.settings().message_timeout, || late().is_none());
        late().map_or(Ok(()), Err)
    }
}
