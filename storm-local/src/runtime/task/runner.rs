//! A task with all its state. Moving it to another executor is all that a rebalance does.

use std::any::Any;
use std::sync::Arc;
use std::task::Poll;

use storm_core::engine::{Claims, Nanos, Task, TaskFactory};
use storm_core::{Fault, TaskId, catch_panic};

use super::attempt::Attempt;
use super::bolt::BoltRunner;
use super::host::host_of;
use super::role::{NextTurn, Role, RunnerState};
use super::shared::{Milestone, TaskShared};
use super::spout::SpoutRunner;
use crate::runtime::events::Event;
use crate::runtime::phase::Phase;
use crate::runtime::runnable::CoreInfo;

pub struct Runner {
    state: Box<RunnerState>,
    role: Box<dyn Role>,
    /// `None` until `open` or `prepare` has returned, then whether it succeeded.
    is_started: Option<bool>,
}

pub fn make_task(attempt: &Arc<Attempt>, factory: &TaskFactory, id: TaskId) -> Task {
    let record = attempt.tasks.local(id).record.clone();
    factory.task(&attempt.layout, id, host_of(attempt, id), record, &attempt.channel_groups)
}

impl Runner {
    /// For a bolt, also returns its claims, which can outlive it on the user's threads.
    pub fn new(
        attempt: &Arc<Attempt>,
        factory: &TaskFactory,
        id: TaskId,
    ) -> (Self, Option<Arc<Claims>>) {
        let shared = attempt.tasks.local(id);
        let mut claims = None;
        let role: Box<dyn Role> = match make_task(attempt, factory, id) {
            Task::Spout(spout) => Box::new(SpoutRunner::new(spout, attempt, id)),
            Task::Bolt(bolt) => {
                shared.set_claims(claims.insert(bolt.claims().clone()));
                Box::new(BoltRunner::new(bolt, attempt, id))
            }
        };
        let state = Box::new(RunnerState::new(attempt.clone(), id));
        (Self { state, role, is_started: None }, claims)
    }

    pub fn id(&self) -> TaskId {
        self.state.id
    }

    pub fn shared(&self) -> &TaskShared {
        self.state.shared()
    }

    /// Has it share channels with the tasks of its component that join this group.
    pub fn join(&mut self, group: usize) {
        if !self.shared().has_reached(Milestone::Cut) {
            let joined = catch_panic(|| {
                self.role.sender().join(Some(group));
                Ok(())
            });
            joined.unwrap_or_else(|fault| self.abort(fault));
        }
    }

    pub fn parameter(&mut self, name: &str) -> Option<&mut dyn Any> {
        self.role.sender().parameter(name)
    }

    pub fn quick_calls(&self) -> Option<u64> {
        self.state.estimator.quick_calls()
    }

    pub fn turn(&mut self, now: &mut Nanos, core: Option<CoreInfo>, is_alone: bool) -> NextTurn {
        self.state.is_alone = is_alone;
        self.state.estimator.set_core(core);
        self.shared().affinity.set_current_core(core.map(|core| core.number));
        self.shared().signal.clear_interrupt();
        let phase = self.state.attempt.phase();
        // Each call of the user's is guarded. This catches the rest, such as a tuple's `Drop`.
        let next = catch_panic(|| Ok(self.act(phase, now))).unwrap_or_else(|fault| {
            self.abort(fault);
            if phase == Phase::Exiting { NextTurn::Never } else { NextTurn::At(Nanos::MAX) }
        });
        if let NextTurn::Never = next {
            self.shared().reach(Milestone::Ended);
            self.state.attempt.events.send(Event::Changed);
        }
        next
    }

    fn abort(&self, fault: Fault) {
        self.state.attempt.abort(self.id(), "the handling of its tuples", fault);
    }

    fn act(&mut self, phase: Phase, now: &mut Nanos) -> NextTurn {
        match (self.is_started, phase) {
            (None, Phase::Exiting) if self.shared().is_starting() => {
                self.role.end(&mut self.state, false);
                NextTurn::Never
            }
            (None, _) => {
                // Set first, so that a start which panics is not tried again.
                self.is_started = Some(false);
                let started = self.role.start(&mut self.state);
                self.shared().set_starting(started.is_pending());
                let Poll::Ready(is_started) = started else {
                    self.is_started = None;
                    return if phase == Phase::Exiting {
                        NextTurn::Now
                    } else {
                        NextTurn::At(Nanos::MAX)
                    };
                };
                self.is_started = Some(is_started);
                self.state.attempt.events.send(Event::Started);
                NextTurn::Now
            }
            (Some(was_started), Phase::Exiting) => {
                self.role.end(&mut self.state, was_started);
                NextTurn::Never
            }
            (Some(true), Phase::Running | Phase::Cut) => {
                self.role.turn(&mut self.state, phase, now)
            }
            (Some(_), _) => NextTurn::At(Nanos::MAX),
        }
    }
}
