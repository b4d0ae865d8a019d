//! A worker's start: it hears from the others how far the run has come.

use super::monitor::Monitor;
use crate::RunError;

/// Waits to hear from every other worker, and returns whether there is a run to take part in.
pub async fn join_peers(monitor: &mut Monitor) -> bool {
    let attempt = monitor.attempt.clone();
    if !attempt.processes.has_peers() {
        return true;
    }
    let has_heard = |it: &Monitor| it.all(|_| true) || attempt.completion().is_some();
    let has_joined = monitor.until(has_heard).await.is_ok();
    // An earlier process in this one's place did its part, so this one only reports the end.
    if let Some(end) = attempt.completion() {
        monitor.progress.end = Some(end);
        return false;
    }
    // A stateful run is cut short only by an error or a kill, which this worker has now heard of too.
    let can_roll_back = attempt.is_stateful();
    let is_too_late = monitor.any(|it| it.has_ended || (it.end.is_some() && !can_roll_back));
    if has_joined && is_too_late && !can_roll_back {
        // Unless they have failed, the others ended with an earlier process in this one's place.
        let lost = RunError::WorkerLost { workers: vec![attempt.processes.own()] };
        monitor.fail(attempt.statuses.error().unwrap_or(lost));
    }
    monitor.progress.was_cut = !has_joined || is_too_late;
    has_joined && !is_too_late
}
