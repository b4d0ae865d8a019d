//! Activation and rebalancing.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use storm_core::engine::Layout;

use super::executor::{Executor, Seat, is_inside_run};
use super::run::{Phase, Run};
use super::station::Station;
use crate::ControlError;

impl Run {
    pub fn set_active(&self, active: bool) -> Result<(), ControlError> {
        self.check_steerable()?;
        self.is_active.store(active, SeqCst);
        self.order_spouts();
        Ok(())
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
        self.seat_tasks(component, executors)?;
        Ok(component)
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
        let seats: Vec<_> =
            (0..executors).map(|number| Seat::new(number, has_own_thread)).collect();
        let launch = |seat: &Arc<Seat>| {
            self.platform.launch(Executor::new(self.clone(), component, seat.clone()), on_pool)
        };
        seats
            .iter()
            .try_for_each(launch)
            .inspect_err(|_| seats.iter().for_each(|seat| seat.retire()))?;

        let tasks = self.layout.tasks(component);
        let homes = Layout::split(tasks, executors)
            .zip(&seats)
            .flat_map(|(tasks, seat)| tasks.iter().map(move |&task| (task, seat)));
        let former: Vec<_> =
            homes.map(|(task, seat)| self.station(task).set_home(seat.clone())).collect();
        former.iter().for_each(|seat| seat.retire());
        tasks.iter().for_each(|&task| self.station(task).alert());
        Ok(())
    }

    fn check_steerable(&self) -> Result<(), ControlError> {
        if self.is_killed.load(SeqCst) || self.phase() == Phase::Exiting {
            return Err(ControlError::Ended(self.layout.name.clone()));
        }
        Ok(())
    }

    fn await_tasks(&self, is_done: impl Fn(&Station) -> bool) -> Result<(), ControlError> {
        // A task that steers its own topology would be waiting for itself.
        if is_inside_run() {
            return Ok(());
        }
        let late =
            || self.stations().find(|station| !is_done(station) && self.phase() < Phase::Exiting);
        self.block_until(self.layout.config.settings().message_timeout, || late().is_none());
        late().map_or(Ok(()), |station| Err(ControlError::Delayed(station.as_stuck(&self.layout))))
    }
}
