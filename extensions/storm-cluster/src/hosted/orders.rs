//! Keeps a hosted worker in step with Storm, and Storm's notes in step with the run.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use storm_core::End;
use storm_local::{Report, RunError, Running};

use super::channel::Channel;
use super::output::{ErrorRelay, exit};
use super::registry::{Entry, POLL, Registry};
use crate::link::Node;
use crate::nimbus::notes::{Parallelism, RunState};
use crate::{ClusterError, Outcome};

const TICK: Duration = Duration::from_millis(250);
/// Storm does not say how long a kill waits. It sends SIGTERM when the time is up.
const UNTIL_TERMINATED: Duration = Duration::from_secs(365 * 24 * 3_600);

pub enum Event {
    Active(bool),
    /// The supervisor is ending this process, or the JVM has gone.
    Stop,
}

pub struct Orders {
    registry: Registry,
    channel: &'static Channel,
    worker: usize,
    node: Arc<Node>,
    running: Running,
    /// As Storm has it. Only changes are passed on, so that the topology's own handles work too.
    is_active: bool,
    is_killed: bool,
    has_recorded_start: bool,
    /// The stamp of the note on parallelism, and that note.
    sizes: (Option<i64>, Parallelism),
}

impl Orders {
    pub fn new(
        registry: Registry,
        channel: &'static Channel,
        worker: usize,
        node: Arc<Node>,
        running: Running,
    ) -> Self {
        let (is_active, is_killed, has_recorded_start, sizes) =
            (true, false, false, Default::default());
        Self {
            registry,
            channel,
            worker,
            node,
            running,
            is_active,
            is_killed,
            has_recorded_start,
            sizes,
        }
    }

    /// Returns once the run has ended and that is on record, unless the process is to end first.
    pub fn follow(mut self, events: &mpsc::Receiver<Event>) {
        let (mut errors, mut next_poll) = (ErrorRelay::new(self.worker), Instant::now());
        while !self.node.worker.has_concluded() {
            match events.recv_timeout(TICK) {
                Ok(Event::Stop) => self.stop(),
                Ok(Event::Active(active)) => {
                    self.set_active(active);
                    next_poll = Instant::now();
                }
                Err(_) => {}
            }
            self.record_start();
            if Instant::now() >= next_poll {
                self.poll();
                errors.relay(&self.running, self.channel);
                next_poll = Instant::now() + POLL;
            }
        }
        let outcome = self.running.wait();
        self.report(&outcome);
        if self.node.has_left() {
            exit(1);
        }
        // The others give worker 0 time to write it, and stand in if it has not.
        let mut pause = POLL * self.worker as u32;
        loop {
            match events.recv_timeout(pause) {
                Ok(Event::Stop) => {
                    self.record_end(&outcome);
                    exit(0)
                }
                Ok(_) => pause = POLL,
                Err(_) => match self.record_end(&outcome) {
                    Some(true) => return,
                    // Storm restarts it if its place is still its own, and the run then resumes.
                    Some(false) => exit(1),
                    None => pause = POLL,
                },
            }
        }
    }

    fn poll(&mut self) {
        // Worker 0 tells the others what it learns. While inactive, it may be down for good.
        if self.is_killed || (self.worker != 0 && self.is_active) {
            return;
        }
        match self.registry.status().as_deref() {
            Some("KILLED") => self.kill(UNTIL_TERMINATED),
            Some(status) => self.set_active(status == "ACTIVE"),
            None => return,
        }
        if self.worker == 0 && !self.is_killed {
            self.follow_rebalances();
        }
    }

    fn set_active(&mut self, active: bool) {
        if std::mem::replace(&mut self.is_active, active) != active {
            // This fails only for a run that is ending.
            drop(self.node.worker.set_active(active));
        }
    }

    fn kill(&mut self, drain: Duration) {
        self.is_killed = true;
        self.running.begin_kill(drain);
    }

    fn follow_rebalances(&mut self) {
        let (stamp, known) = &mut self.sizes;
        let changed = self.registry.ask(|nimbus, Entry { notes, .. }| {
            let latest = Some(notes.stamp::<Parallelism>(nimbus)?);
            (latest != *stamp).then(|| Ok((latest, notes.read::<Parallelism>(nimbus)?))).transpose()
        });
        let Some((latest, sizes)) = changed.flatten() else { return };
        for (component, size) in
            sizes.iter().filter(|&(name, size)| size.edition > 0 && known.get(name) != Some(size))
        {
            match self.node.worker.rebalance(component, size.executors) {
                Ok(()) => tracing::info!(component, executors = size.executors, "rebalanced"),
                Err(error) => self.channel.error(&format!("could not rebalance: {error}")),
            }
        }
        self.sizes = (latest, sizes);
    }

    /// The same signal ends a topology and moves one worker. Only Nimbus knows which this is.
    fn stop(&mut self) -> ! {
        if self.is_killed || self.registry.status().as_deref() == Some("KILLED") {
            self.kill(Duration::ZERO);
        } else {
            self.node.leave("was stopped by Storm", "it is being moved or restarted");
        }
        let outcome = self.running.wait();
        self.report(&outcome);
        if !self.node.has_left() {
            self.record_end(&outcome);
        }
        exit(0)
    }

    fn record_start(&mut self) {
        if self.worker == 0 && !self.has_recorded_start && self.node.worker.has_begun() {
            self.has_recorded_start = self.registry.record_running();
        }
    }

    fn report(&self, outcome: &Result<Report, RunError>) {
        match outcome {
            Ok(Report { end, emitted, acked, failed, drained, .. }) => {
                tracing::info!(?end, emitted, acked, failed, drained, "the run has ended");
            }
            Err(error) => self.channel.error(&error.to_string()),
        }
    }

    /// Returns whether the run has ended for good, or `None` if Nimbus did not answer.
    fn record_end(&mut self, outcome: &Result<Report, RunError>) -> Option<bool> {
        let (has_begun, status) = (self.node.worker.has_begun(), self.registry.status()?);
        let was_killed_here =
            status != "KILLED" && outcome.as_ref().is_ok_and(|it| it.end == End::Killed);
        // A process that Storm has given up on fails when its successor takes over the checkpoints. So
        // only the latest process of worker 0 may end such a run with an error.
        let may_be_fenced =
            self.running.config().checkpoint_policy().is_some() && status != "KILLED";
        self.registry.ask(|nimbus, Entry { name, notes, own_stamp, .. }| {
            let state = match (notes.read::<RunState>(nimbus), outcome) {
                (Err(ClusterError::NotFound(_)), _) => return Ok(true),
                (Err(error), _) => return Err(error),
                (Ok(state), _) if state.has_ended() => return Ok(true),
                (Ok(RunState::Submitted), Err(error)) if !has_begun => {
                    RunState::DidNotStart(error.to_string())
                }
                (Ok(RunState::Running), Err(_))
                    if may_be_fenced && Some(notes.stamp::<RunState>(nimbus)?) != *own_stamp =>
                {
                    return Ok(false);
                }
                (_, Err(error)) => RunState::Failed(error.clone()),
                (_, Ok(report)) => RunState::Succeeded(Outcome::of(report)),
            };
            notes.write(nimbus, &state)?;
            match &*status {
                _ if was_killed_here => nimbus.kill(name, 2 * POLL)?,
                "ACTIVE" => nimbus.set_active(name, false)?,
                _ => {}
            }
            Ok(true)
        })
    }
}
