use std::thread::sleep;
use std::time::{Duration, Instant};

use super::seeds::Seeds;
use crate::hosted::{NOT_SUBMITTED, is_hosted};
use crate::nimbus::Nimbus;
use crate::nimbus::notes::{Notes, RunState};
use crate::{ClusterError, Outcome};

const POLL: Duration = Duration::from_millis(500);
/// Supervisors stop the workers of a removed topology within seconds, and those then report.
const LAST_WORDS: Duration = Duration::from_secs(20);

/// A topology on a Storm cluster. It keeps running when this is dropped, or the process ends.
#[derive(Clone, Debug)]
pub struct Submitted {
    seeds: Seeds,
    name: String,
    id: String,
    notes: Notes,
}

impl Submitted {
    pub(super) fn new(seeds: Seeds, name: &str, id: String, notes: Notes) -> Self {
        Self { seeds, name: name.to_owned(), id, notes }
    }

    /// The name that it was submitted under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Storm's id for it, under which its logs are kept.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Blocks until the run has ended. The topology then stays on the cluster, inactive, with its
    /// errors, until it is killed.
    ///
    /// # Errors
    /// If the run failed, Storm removed it before it had ended, or Nimbus cannot be reached.
    pub fn wait(&self) -> Result<Outcome, ClusterError> {
        if is_hosted() {
            return Err(ClusterError::Setting(format!(
                "this worker is not one of `{}`; submit every topology before waiting for any",
                self.name
            )));
        }
        let mut removed_at = None;
        self.watch(|nimbus, state| match state {
            RunState::Succeeded(outcome) => Ok(Some(outcome.clone())),
            RunState::Failed(cause) => {
                Err(ClusterError::Run { name: self.name.clone(), cause: cause.clone().into() })
            }
            _ if removed_at.is_some_and(|at: Instant| at.elapsed() > LAST_WORDS) => {
                Err(ClusterError::NotFound(self.name.clone()))
            }
            _ if removed_at.is_none() && nimbus.find(&self.name, &self.id)?.is_none() => {
                removed_at = Some(Instant::now());
                Ok(None)
            }
            _ => Ok(None),
        })
    }

    /// Has Storm remove the topology after `wait`, and blocks until it has drained.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait).
    pub fn kill(&self, wait: Duration) -> Result<Outcome, ClusterError> {
        self.seeds.kill(&self.name, wait)?;
        self.wait()
    }

    /// See [`StormSubmitter::activate`](crate::StormSubmitter::activate).
    ///
    /// # Errors
    /// As there.
    pub fn activate(&self) -> Result<(), ClusterError> {
        self.seeds.set_active(&self.name, true)
    }

    /// See [`StormSubmitter::deactivate`](crate::StormSubmitter::deactivate).
    ///
    /// # Errors
    /// As there.
    pub fn deactivate(&self) -> Result<(), ClusterError> {
        self.seeds.set_active(&self.name, false)
    }

    /// See [`StormSubmitter::rebalance`](crate::StormSubmitter::rebalance).
    ///
    /// # Errors
    /// As there.
    pub fn rebalance(&self, component: &str, executors: usize) -> Result<(), ClusterError> {
        self.seeds.rebalance(&self.name, component, executors)
    }

    /// A topology that cannot start is removed, since Storm would restart it for ever.
    pub(super) fn await_start(&self, timeout: Duration) -> Result<(), ClusterError> {
        let began = Instant::now();
        let cause = self.watch(|nimbus, state| {
            let errors = match state {
                RunState::Submitted => nimbus.errors(&self.name)?,
                RunState::DidNotStart(cause) => return Ok(Some(Some(cause.clone()))),
                _ => return Ok(Some(None)),
            };
            let mut messages = errors.iter().map(|error| error.message.trim());
            Ok(if let Some(message) = messages.clone().find(|it| it.starts_with(NOT_SUBMITTED)) {
                Some(Some(format!(
                    "{message}. A worker runs `main` again, so ship what that needs with `file` and \
                     `env`, and give `program` a build for the supervisors' platform"
                )))
            } else if began.elapsed() >= timeout {
                let hint = messages.next_back().unwrap_or("see the logs of the supervisors and workers");
                Some(Some(format!("its workers had not begun after {timeout:?}; {hint}")))
            } else {
                None
            })
        })?;
        let Some(cause) = cause else { return Ok(()) };
        self.seeds.kill(&self.name, Duration::ZERO)?;
        while self.seeds.leader()?.find(&self.name, &self.id)?.is_some() {
            sleep(POLL);
        }
        Err(ClusterError::DidNotStart { name: self.name.clone(), cause })
    }

    /// Polls until `judge` has an answer, following the leader if that changes.
    fn watch<T>(
        &self,
        mut judge: impl FnMut(&mut Nimbus, &RunState) -> Result<Option<T>, ClusterError>,
    ) -> Result<T, ClusterError> {
        let (mut nimbus, mut known, mut failures) =
            (self.seeds.leader()?, (None, RunState::Submitted), 0);
        loop {
            let mut look = || {
                let stamp = Some(self.notes.stamp::<RunState>(&mut nimbus)?);
                if stamp != known.0 {
                    known = (stamp, self.notes.read(&mut nimbus)?);
                }
                judge(&mut nimbus, &known.1)
            };
            match look() {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => failures = 0,
                Err(ClusterError::NotFound(_)) => {
                    return Err(ClusterError::NotFound(self.name.clone()));
                }
                Err(ClusterError::Io { .. } | ClusterError::Nimbus { .. }) if failures < 10 => {
                    (nimbus, failures) = (self.seeds.leader()?, failures + 1);
                }
                Err(error) => return Err(error),
            }
            sleep(POLL);
        }
    }
}
