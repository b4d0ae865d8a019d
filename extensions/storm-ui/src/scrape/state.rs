//! The series of checkpoints, state and event time.

use std::time::Duration;

use storm_local::metrics::{ComponentMetrics, TaskMetrics};

use super::families::{Families, Labels, Name};
use crate::snapshot::Snapshot;
use crate::watermarks::hindmost;

const COMPLETED: Name = ("storm_checkpoints_total", "Checkpoints completed.");
const AGE: Name = ("storm_checkpoint_age_seconds", "Since the last checkpoint, or else the start.");
const DURATION: Name = ("storm_checkpoint_duration_seconds", "How long the last one took.");
const PENDING: Name = ("storm_checkpoint_pending_seconds", "The age of the one under way, or 0.");
const HOLDS_UP: Name = ("storm_checkpoint_holdup", "1 for the task that it waits for.");
const ROLLBACKS: Name = ("storm_rollbacks_total", "Returns to a checkpoint, since the start.");
const RESTORED: Name = ("storm_restore_time_seconds", "When a checkpoint was last read, and why.");
const STORED: Name = ("storm_state_bytes", "The size of the task's latest snapshot.");
const WRITTEN: Name = ("storm_checkpoint_written_bytes", "What that snapshot added to the store.");
const LAG: Name = ("storm_event_time_lag_seconds", "How far the watermark is behind the clock.");
const STANDSTILL: Name = ("storm_watermark_stalled_seconds", "How long it has not advanced.");
const HINDMOST: Name = ("storm_watermark_partition", "1 for the partition that holds it back.");

pub fn checkpoints(out: &mut Families, labels: &Labels, now: &Snapshot) {
    let metrics = &now.metrics;
    let Some(completed) = metrics.checkpoints else { return };
    out.counter(COMPLETED, labels, completed as f64);
    out.counter(ROLLBACKS, labels, metrics.rollbacks as f64);
    if let Some(last) = metrics.last_checkpoint {
        out.gauge(DURATION, labels, last.took.as_secs_f64());
    }
    if let Some(last) = metrics.restores.last() {
        out.gauge(RESTORED, &labels.and("cause", &last.cause), now.moment(last.at).as_secs_f64());
    }
    if now.is_live() {
        let at = metrics.last_checkpoint.map(|last| last.at).unwrap_or_default();
        out.gauge(AGE, labels, now.age(at).as_secs_f64());
        out.gauge(
            PENDING,
            labels,
            metrics.pending_checkpoint.map_or(0.0, |it| it.age.as_secs_f64()),
        );
    }
    if let Some((_, Some((component, task)))) = now.holdup() {
        out.gauge(HOLDS_UP, &labels.and("component", &component.name).and("task", task.id), 1.0);
    }
}

pub fn standstill(
    out: &mut Families,
    labels: &Labels,
    component: &ComponentMetrics,
    time: Duration,
) {
    let Some((_, hindmost)) = hindmost(component) else { return };
    out.gauge(STANDSTILL, labels, time.as_secs_f64());
    if let Some(partition) = &hindmost.partition {
        out.gauge(HINDMOST, &labels.and("partition", partition), 1.0);
    }
}

pub fn task(out: &mut Families, labels: &Labels, now: &Snapshot, task: &TaskMetrics) {
    if let Some(size) = task.state_size {
        out.gauge(STORED, labels, size.stored as f64);
        out.gauge(WRITTEN, labels, size.written as f64);
    }
    if let Some(lag) = task.event_time.as_ref().and_then(|time| now.lag(time)) {
        out.gauge(LAG, labels, lag);
    }
}
