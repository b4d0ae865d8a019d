//! Finds the moment when nothing is left in flight.
//!
//! Once every spout's input has ended, `Flush` markers go through the graph, one round at a time,
//! whenever a task says that something has happened since the last. A round in which every task was
//! quiet proves that nothing is in flight, on feedback edges either.
//!
//! Any worker may begin a round, and the others join it. A round whose markers were lost with a
//! worker is given up for the next.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use storm_core::engine::Nanos;

use super::{Stopped, Supervisor};
use crate::runtime::queue::inbox::Marker;
use crate::runtime::task::shared::TaskShared;

/// Keeps rounds from crowding out a cycle that is still at work.
const ROUND_PAUSE: Nanos = 1_000_000;

impl Supervisor {
    pub(super) async fn settle(&mut self) -> Result<(), Stopped> {
        // The last round that this worker passed with its ticks stopped and no feedback on a link.
        let mut calm_round = None;
        loop {
            let replacements = self.run.peers.replacements.load(SeqCst);
            let (round, is_settled) = self.begin_round();
            let is_void = |it: &Self| {
                it.latest_round() > round || it.run.peers.replacements.load(SeqCst) != replacements
            };
            self.until(|it| is_void(it) || it.heard.round.flushed == it.tasks).await?;
            if is_void(self) {
                continue;
            }
            // Other workers' markers and feedback do not wait for this one to begin a round, so
            // with peers it takes a calm round before the last.
            let was_calm = self.run.peers.is_alone() || calm_round == Some(round - 1);
            self.progress.is_clean = Some(is_settled && was_calm && self.heard.round.restless == 0);
            calm_round = (is_settled && !self.run.has_feedback_in_transit()).then_some(round);

            let is_over =
                |it: &Self| it.all(|worker| worker.round == round && worker.is_clean.is_some());
            self.until(|it| is_void(it) || is_over(it)).await?;
            if is_void(self) {
                continue;
            } else if self.all(|worker| worker.round == round && worker.is_clean == Some(true)) {
                return Ok(());
            } else if !self.all(|worker| worker.is_quiet) {
                self.until(|it| is_void(it) || it.any(|worker| worker.wants_flush)).await?;
                self.within(ROUND_PAUSE, |it| is_void(it) || it.all(|worker| worker.is_quiet))
                    .await;
            }
        }
    }

    fn latest_round(&self) -> u64 {
        let rounds = self.run.peer_progress().filter_map(|(.., told)| Some(told?.round));
        rounds.fold(self.heard.round.number, u64::max)
    }

    /// Returns its number, and whether it began after the ticks had stopped, as the last one must.
    fn begin_round(&mut self) -> (u64, bool) {
        let round = self.latest_round().max(self.progress.round + 1);
        self.heard.round.reach(round);
        (self.progress.round, self.progress.is_clean) = (round, None);
        self.publish();
        let is_settled = self.all(|worker| worker.is_quiet);
        if self.run.is_settled.swap(is_settled, Relaxed) && !is_settled {
            // A restarted worker's spouts have begun again, so ticks must too.
            self.run.local_stations().for_each(TaskShared::alert);
        }
        self.run.spouts().for_each(|spout| spout.mark(Marker::Flush(round)));
        (round, is_settled)
    }
}
