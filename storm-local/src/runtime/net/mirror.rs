//! The figures of a task in another worker.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use storm_core::engine::Nanos;

use crate::metrics::{RecentError, Totals};
use crate::runtime::task::shared::TaskShared;

/// All that metrics show of a task.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TaskStats {
    pub totals: Totals,
    pub queued: usize,
    pub pending: usize,
    pub errors: Vec<RecentError>,
    /// How long its current turn has lasted.
    pub busy_for: Nanos,
    /// When these were taken, by its worker's clock.
    at: Nanos,
}

#[derive(Default)]
pub struct Mirror {
    figures: TaskStats,
    /// What its earlier incarnations did, so that totals never fall.
    carried: Option<Totals>,
    /// One moment, by its worker's clock and by ours.
    clocks: Option<(Nanos, Nanos)>,
}

impl TaskStats {
    pub fn of(station: &TaskShared, at: Nanos) -> Self {
        if !station.is_local {
            return station.mirror.lock().figures.clone();
        }
        Self {
            totals: Totals::of(station, at),
            queued: station.inbox.queued(),
            pending: station.pending.load(std::sync::atomic::Ordering::Relaxed),
            errors: station.errors.lock().recent.iter().cloned().collect(),
            busy_for: station.busy_since().map_or(0, |began| at.saturating_sub(began)),
            at,
        }
    }
}

impl Mirror {
    pub fn new(totals: Totals) -> Self {
        Self { figures: TaskStats { totals, ..TaskStats::default() }, ..Self::default() }
    }

    pub fn figures(&self) -> &TaskStats {
        &self.figures
    }

    pub fn update(&mut self, mut figures: TaskStats, now: Nanos) {
        if let Some(carried) = &self.carried {
            figures.totals.add(carried);
        }
        let (theirs, ours) = *self.clocks.get_or_insert((figures.at, now));
        for RecentError { at, .. } in &mut figures.errors {
            *at = at
                .saturating_add(Duration::from_nanos(ours))
                .saturating_sub(Duration::from_nanos(theirs));
        }
        self.figures = figures;
    }

    pub fn carry_over(&mut self) {
        let TaskStats { totals, queued, pending, busy_for, .. } = &mut self.figures;
        (*queued, *pending, *busy_for) = (0, 0, 0);
        totals.gauges.clear();
        (self.carried, self.clocks) = (Some(totals.clone()), None);
    }
}
