//! One run of a topology, and what is remembered of its past.

use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use parking_lot::Mutex;
use storm_api::{Ending, Point, TimeWindow};
use storm_core::End;
use storm_local::metrics::Metrics;
use storm_local::{Report, RunError, Running};

use crate::history::History;
use crate::snapshot::{Outcome, Snapshot};
use crate::watermarks::Advances;
use crate::windows::{self, Baselines};

pub struct Watched {
    /// In Storm's form: the name, a number, and the second at which it started.
    pub id: String,
    pub running: Running,
    /// Held while tuples are sampled.
    pub sampling: Arc<tokio::sync::Mutex<()>>,
    /// Held from a rebalance's checks to its end.
    pub rebalancing: tokio::sync::Mutex<()>,
    outcome: OnceLock<Outcome>,
    past: Mutex<Past>,
}

#[derive(Default)]
struct Past {
    baselines: Baselines,
    history: History,
    advances: Advances,
    is_complete: bool,
}

impl Watched {
    pub fn new(running: Running, number: usize) -> Self {
        let second = running.metrics().started.millis() / 1_000;
        let id = format!("{}-{number}-{second}", running.name());
        let (sampling, rebalancing, outcome, past) = Default::default();
        Self { id, running, sampling, rebalancing, outcome, past }
    }

    pub fn name(&self) -> &str {
        self.running.name()
    }

    pub fn has_ended(&self) -> bool {
        self.outcome().is_some()
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get().or_else(|| {
            // Tokio would otherwise call a ready future pending, once the task has had its share.
            let ended = tokio::task::coop::unconstrained(self.running.wait_async());
            ended.now_or_never().map(|result| self.outcome.get_or_init(|| outcome_of(result)))
        })
    }

    pub fn snapshot(&self) -> Snapshot {
        // Read first, so that a run that has one has its final figures too.
        let outcome = self.outcome().cloned();
        let (running, metrics) = (self.running.clone(), self.running.metrics());
        let advances = &self.past.lock().advances;
        let positions = 0..metrics.components.len();
        let standstills = positions.map(|at| advances.standstill(&metrics, at)).collect();
        let mut snapshot = Snapshot { running, metrics, outcome, standstills };
        if !snapshot.is_live() {
            windows::cover_whole_run(&mut snapshot.metrics);
        }
        snapshot
    }

    /// Adds the present to its past.
    pub fn record(&self) {
        let mut past = self.past.lock();
        if past.is_complete {
            return;
        }
        past.is_complete = self.has_ended();
        let metrics = self.running.metrics();
        past.history.record(&metrics);
        past.advances.record(&metrics);
        match past.is_complete {
            true => past.baselines = Baselines::default(),
            false => past.baselines.record(&metrics),
        }
    }

    /// The chart points later than `after`, of the component at this position or of the whole.
    pub fn points(&self, component: Option<usize>, after: u64) -> Vec<Point> {
        self.past.lock().history.points(component, after)
    }

    /// The snapshot's metrics, with `recent` figures that cover `window`, or all of an ended run.
    pub fn over(&self, window: TimeWindow, now: &Snapshot) -> Metrics {
        let window = if now.is_live() { window } else { TimeWindow::Recent };
        self.past.lock().baselines.widen(&now.metrics, window)
    }
}

fn outcome_of(result: Result<Report, RunError>) -> Outcome {
    let ending = match &result {
        Err(_) => Ending::Failed,
        Ok(Report { drained: false, .. }) => Ending::Cut,
        Ok(Report { end: End::Killed, .. }) => Ending::Drained,
        Ok(Report { end: End::InputEnded, .. }) => Ending::InputEnded,
    };
    Outcome { ending, failure: result.err().map(|error| error.to_string()) }
}
