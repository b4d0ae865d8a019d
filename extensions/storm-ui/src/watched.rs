//! One run of a topology, and what is remembered of its past.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use parking_lot::Mutex;
use storm_local::metrics::{Metrics, Status};
use storm_local::{RunError, Running};

use crate::history::{History, Point};
use crate::windows::{Baselines, Window};

pub struct Watched {
    /// In Storm's form: the name, the number, and the second at which it started.
    pub id: String,
    pub number: usize,
    pub running: Running,
    /// Since the Unix epoch.
    pub started: Duration,
    /// Held while tuples are sampled.
    pub sampling: Arc<tokio::sync::Mutex<()>>,
    past: Mutex<Past>,
}

#[derive(Default)]
struct Past {
    baselines: Baselines,
    history: History,
    is_complete: bool,
}

impl Watched {
    pub fn new(running: Running, number: usize) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let started = now.saturating_sub(running.metrics().uptime);
        let id = format!("{}-{number}-{}", running.name(), started.as_secs());
        Self { id, number, running, started, sampling: Arc::default(), past: Mutex::default() }
    }

    pub fn name(&self) -> &str {
        self.running.name()
    }

    pub fn has_ended(&self) -> bool {
        self.outcome().is_some()
    }

    /// Storm's word for it, and two more, since Storm forgets a topology that has ended.
    pub fn status(&self, metrics: &Metrics) -> &'static str {
        match metrics.status {
            Status::Active => "ACTIVE",
            Status::Inactive => "INACTIVE",
            Status::Killed => "KILLED",
            _ if self.failure().is_some() => "FAILED",
            _ => "ENDED",
        }
    }

    /// The error that it ended with.
    pub fn failure(&self) -> Option<RunError> {
        self.outcome()?.err()
    }

    fn outcome(&self) -> Option<Result<(), RunError>> {
        // Tokio would otherwise call a ready future pending, once the task has had its share.
        let ended = tokio::task::coop::unconstrained(self.running.wait_async());
        ended.now_or_never().map(|outcome| outcome.map(drop))
    }

    /// Adds the present to its past.
    pub fn record(&self) {
        let mut past = self.past.lock();
        if !past.is_complete {
            let metrics = self.running.metrics();
            past.is_complete = metrics.status == Status::Ended;
            past.baselines.record(&metrics);
            past.history.record(&metrics, self.started);
        }
    }

    /// The chart points later than `after`, of the component at this position or of the whole.
    pub fn points(&self, component: Option<usize>, after: u64) -> Vec<Point> {
        self.past.lock().history.points(component, after)
    }

    /// The same snapshot, with `recent` figures that cover `window`.
    pub fn over(&self, window: Window, metrics: &Metrics) -> Metrics {
        self.past.lock().baselines.widen(metrics, window)
    }
}
