//! Finds the moment when nothing is left in flight.
//!
//! Once every spout's input has ended, `Flush` markers go through the graph, one round at a time,
//! whenever a task says that something has happened since the last. A round in which every task was
//! quiet proves that nothing is in flight, on feedback edges either.
//!
//! Any worker may begin a round, and the others join it. A round whose markers were lost with a
//! worker is given up for the next.

use storm_core::engine::Nanos;

use super::monitor::{Monitor, Stopped};
use crate::runtime::marker::Marker;
use crate::runtime::task::shared::TaskShared;

/// Keeps rounds from crowding out a cycle that is still at work.
const ROUND_PAUSE: Nanos = 1_000_000;

pub async fn settle(monitor: &mut Monitor) -> Result<(), Stopped> {
    let attempt = monitor.attempt.clone();
    // The last round that this worker passed with its ticks stopped and no feedback on a link.
    let mut calm_round = None;
    loop {
        let replacements = attempt.statuses.replacements();
        let (round, is_settled) = begin_round(monitor);
        let is_void = |it: &Monitor| {
            latest_round(it) > round || attempt.statuses.replacements() != replacements
        };
        monitor.until(|it| is_void(it) || it.is_round_passed()).await?;
        if is_void(monitor) {
            continue;
        }
        // Other workers' markers and feedback do not wait for this one to begin a round, so with
        // peers it takes a calm round before the last.
        let was_calm = !attempt.processes.has_peers() || calm_round == Some(round - 1);
        monitor.progress.is_clean = Some(is_settled && was_calm && !monitor.round.has_found_work);
        calm_round = (is_settled && !attempt.network.has_feedback_in_transit()).then_some(round);

        let is_over =
            |it: &Monitor| it.all(|worker| worker.round == round && worker.is_clean.is_some());
        monitor.until(|it| is_void(it) || is_over(it)).await?;
        if is_void(monitor) {
            continue;
        }
        if monitor.all(|worker| worker.round == round && worker.is_clean == Some(true)) {
            return Ok(());
        }
        let is_quiet = |it: &Monitor| it.all(|worker| worker.is_quiet);
        if !is_quiet(monitor) {
            monitor.until(|it| is_void(it) || it.any(|worker| worker.wants_flush)).await?;
            monitor.within(ROUND_PAUSE, |it| is_void(it) || is_quiet(it)).await;
        }
    }
}

fn latest_round(monitor: &Monitor) -> u64 {
    let peers = monitor.attempt.statuses.peers();
    peers.iter().filter_map(|&(_, told)| Some(told?.round)).fold(monitor.round.number, u64::max)
}

/// Returns its number, and whether it began after the ticks had stopped, as the last one must.
fn begin_round(monitor: &mut Monitor) -> (u64, bool) {
    let round = latest_round(monitor).max(monitor.progress.round + 1);
    monitor.round.advance_to(round);
    (monitor.progress.round, monitor.progress.is_clean) = (round, None);
    monitor.publish();
    let (attempt, is_settled) = (&monitor.attempt, monitor.all(|worker| worker.is_quiet));
    let was_settled = attempt.lifecycle.set_settled(is_settled);
    if was_settled && !is_settled {
        // A restarted worker's spouts have begun again, so ticks must too.
        attempt.tasks.all_local().for_each(TaskShared::alert);
    }
    attempt.markers.inject(Marker::Flush(round), &attempt.tasks);
    (round, is_settled)
}
