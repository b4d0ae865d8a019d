//! A worker that has been told to leave: whether it goes alone, and when.
//!
//! It lets its own trees settle, and then has the others pause until theirs have. Any that were left in
//! its tasks would be replayed only at their timeout.

use storm_core::engine::Nanos;

use crate::runtime::net::status::Progress;
use crate::runtime::orders::Leave;
use crate::runtime::task::attempt::Attempt;
use crate::runtime::task::shared::{SpoutStatus, TaskShared};

/// Signals that are sent to every worker come within this of each other.
const TOGETHER: Nanos = 2_000_000_000;
/// The others' trees may be held for long on purpose, and their spouts must not wait for that.
const LONGEST_PAUSE: Nanos = 5_000_000_000;
/// Nothing announces that a spout's last tree has settled, while its input goes on.
pub const POLL: Nanos = 20_000_000;

pub enum Verdict {
    Wait,
    AskForWay,
    /// Every worker is leaving, so there is no run to leave to.
    Kill,
    Go {
        is_drained: bool,
    },
}

pub fn judge(attempt: &Attempt, own: Progress, leave: Leave, asked_at: Option<Nanos>) -> Verdict {
    let (peers, now) = (attempt.statuses.peers(), attempt.now());
    let are_all_here = peers.iter().all(|&(worker, _)| attempt.network.link(worker).is_up());
    let all_peers = |holds: fn(Progress) -> bool| {
        are_all_here && peers.iter().all(|(_, told)| told.is_some_and(holds))
    };
    if all_peers(|peer| peer.is_leaving) {
        return Verdict::Kill;
    }
    let is_drained = !own.has_started || are_spouts_drained(attempt);
    // A run that is about to end is better ended, and trees that need a missing peer will not settle.
    let is_run_ending = own.input_has_ended && all_peers(|peer| peer.input_has_ended);
    let is_ready =
        (is_drained || !are_all_here) && !is_run_ending && now >= leave.given_at + TOGETHER;
    // A stateful topology has no trees to settle, since it rolls back.
    let has_way = attempt.is_stateful()
        || !(are_all_here && own.has_started)
        || all_peers(|peer| peer.has_made_way)
        || asked_at.is_some_and(|at| now >= at + LONGEST_PAUSE);
    if now >= leave.deadline || (is_ready && has_way) {
        Verdict::Go { is_drained }
    } else if is_ready {
        Verdict::AskForWay
    } else {
        Verdict::Wait
    }
}

/// Pauses this worker's spouts for as long as a peer that is still here asks for that. Returns whether one does.
pub fn make_way(attempt: &Attempt) -> bool {
    let is_asked = attempt.statuses.peers().into_iter().any(|(worker, told)| {
        told.is_some_and(|it| it.asks_for_way) && attempt.network.link(worker).is_up()
    });
    if attempt.orders.set_making_way(is_asked) {
        attempt.tasks.spouts().for_each(TaskShared::alert);
    }
    is_asked
}

pub fn are_spouts_drained(attempt: &Attempt) -> bool {
    attempt.tasks.spouts().flat_map(|task| &task.spout).all(SpoutStatus::is_drained)
}
