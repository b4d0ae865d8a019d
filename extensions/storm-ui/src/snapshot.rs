//! One run at one moment: all that an answer is made from.

use std::time::{Duration, SystemTime};

use storm_api::{Ending, Status};
use storm_core::{Settings, TaskId};
use storm_local::Running;
use storm_local::metrics::{self, ComponentMetrics, EventTime, Holdup, Metrics, TaskMetrics};

use crate::words::real_watermark;

pub struct Snapshot {
    pub running: Running,
    /// Once the run has ended, their `recent` figures are those of all of it.
    pub metrics: Metrics,
    pub outcome: Option<Outcome>,
    /// By component: how long its watermark has stood still.
    pub standstills: Vec<Duration>,
}

#[derive(Clone)]
pub struct Outcome {
    pub ending: Ending,
    pub failure: Option<String>,
}

impl Snapshot {
    pub fn status(&self) -> Status {
        match (&self.outcome, self.metrics.status) {
            (Some(Outcome { ending: Ending::Failed, .. }), _) => Status::Failed,
            (Some(_), _) => Status::Ended,
            (None, metrics::Status::Active) => Status::Active,
            (None, metrics::Status::Inactive) => Status::Inactive,
            (None, metrics::Status::Killed) => Status::Killed,
            // Its tasks have ended, and it may yet hear that another worker's have failed.
            (None, _) => Status::Ending,
        }
    }

    /// Whether its figures still change.
    pub fn is_live(&self) -> bool {
        self.metrics.status != metrics::Status::Ended
    }

    pub fn settings(&self) -> &Settings {
        self.running.config().settings()
    }

    /// The time since 1970 at which the run had this uptime.
    pub fn moment(&self, uptime: Duration) -> Duration {
        Duration::from_millis(self.metrics.started.millis().unsigned_abs()) + uptime
    }

    /// How long ago that was. The uptime stops when the run ends, and this does not.
    pub fn age(&self, uptime: Duration) -> Duration {
        match self.is_live() {
            true => self.metrics.uptime.saturating_sub(uptime),
            false => (SystemTime::UNIX_EPOCH + self.moment(uptime)).elapsed().unwrap_or_default(),
        }
    }

    /// How many seconds a watermark is behind the clock, while the run lasts.
    pub fn lag(&self, time: &EventTime) -> Option<f64> {
        let watermark = real_watermark(time).filter(|_| self.is_live())?;
        Some(self.moment(self.metrics.uptime).as_secs_f64() - watermark.millis() as f64 / 1e3)
    }

    pub fn tasks(&self) -> impl Iterator<Item = (&ComponentMetrics, &TaskMetrics)> {
        self.metrics.components.iter().flat_map(|it| it.tasks.iter().map(move |task| (it, task)))
    }

    pub fn task(&self, id: TaskId) -> Option<(&ComponentMetrics, &TaskMetrics)> {
        self.tasks().find(|(_, task)| task.id == id)
    }

    /// The figures of a task that is not are stale.
    pub fn is_in_reach(&self, task: &TaskMetrics) -> bool {
        !self.metrics.unreachable_workers.contains(&task.worker)
    }

    /// What the pending checkpoint waits for, in words, and the task if it is one.
    pub fn holdup(&self) -> Option<(String, Option<(&ComponentMetrics, &TaskMetrics)>)> {
        let waits_for = self.metrics.pending_checkpoint?.waits_for?;
        Some(match (self.metrics.unreachable_workers.first(), waits_for) {
            (Some(worker), _) => (format!("worker {worker}"), None),
            (None, Holdup::Store) => ("the store".to_owned(), None),
            (None, Holdup::Task(id)) => {
                let (component, task) = self.task(id)?;
                (format!("task {id} of `{}`", component.name), Some((component, task)))
            }
        })
    }
}
