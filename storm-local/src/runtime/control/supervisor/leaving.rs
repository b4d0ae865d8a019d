//! A worker that has been told to leave: whether it goes alone, and when.

use storm_core::engine::Nanos;

use crate::runtime::net::status::Progress;
use crate::runtime::orders::Leave;
use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::shared::SpoutStatus;

/// Signals that are sent to every worker come within this of each other.
const TOGETHER: Nanos = 2_000_000_000;
/// Nothing announces that a spout's last tree has settled, while its input goes on.
pub const POLL: Nanos = 20_000_000;

pub enum Verdict {
    Wait,
    /// Every worker is leaving, so there is no run to leave to.
    Kill,
    Go {
        is_drained: bool,
    },
}

pub fn judge(attempt: &Attempt, own: Progress, leave: Leave) -> Verdict {
    let (peers, now) = (attempt.statuses.peers(), attempt.now());
    let are_all_here = peers.iter().all(|&(worker, _)| attempt.network.link(worker).is_up());
    let all_peers = |holds: fn(Progress) -> bool| {
        are_all_here && peers.iter().all(|(_, told)| told.is_some_and(holds))
    };
    if all_peers(|peer| peer.is_leaving) {
        return Verdict::Kill;
    }
    let mut spouts = attempt.tasks.spouts().flat_map(|task| &task.spout);
    let is_drained = !own.has_started || spouts.all(SpoutStatus::is_drained);
    // A run that is about to end is better ended, and trees that need a missing peer will not settle.
    let is_run_ending = own.input_has_ended && all_peers(|peer| peer.input_has_ended);
    let is_ready = (is_drained || !are_all_here) && !is_run_ending;
    if now >= leave.deadline || (is_ready && now >= leave.given_at + TOGETHER) {
        Verdict::Go { is_drained }
    } else {
        Verdict::Wait
    }
}
