//! The run as a whole, and its workers.

use storm_api::Severity::{Critical, Good, Note, Warning};
use storm_api::{Ending, Finding, FindingKind, Status};
use storm_core::topology::ComponentKind;
use storm_local::metrics::{ComponentMetrics, Stats};

use super::text::{about, count, finding, lately, percent, span};
use crate::snapshot::{Outcome, Snapshot};
use crate::words::{HELD_UP, backpressure};

/// `None` for a run that is active.
pub fn status(now: &Snapshot) -> Option<Finding> {
    let (headline, detail) = match (&now.outcome, now.status()) {
        (Some(outcome), _) => return Some(ending(now, outcome)),
        (_, Status::Inactive) => {
            ("The topology is inactive.", "Its spouts are not asked for tuples.")
        }
        (_, Status::Killed) => {
            ("The topology is draining.", "It ends once its tuples are through.")
        }
        (_, Status::Ending) => {
            ("The topology is ending.", "It waits to hear how the other workers did.")
        }
        _ => return None,
    };
    Some(finding(FindingKind::Status, Note, headline, detail))
}

fn ending(now: &Snapshot, Outcome { ending, failure }: &Outcome) -> Finding {
    let (severity, headline, remark) = match ending {
        Ending::InputEnded => (Note, "The run has ended, at the end of its input.", ""),
        Ending::Drained => (Note, "The run has ended: it was stopped, and drained.", ""),
        Ending::Cut => (
            Warning,
            "The run has ended: it was stopped, and its drain was cut short.",
            " Tuples were still in flight at the deadline: allow a longer wait next time.",
        ),
        Ending::Failed => (Critical, "The run has failed.", ""),
    };
    let sum = |of: fn(&Stats) -> u64| count(spouts(now).map(|spout| of(&spout.total)).sum());
    let detail = format!(
        "Its spouts' totals are {} emitted, {} acked and {} failed.{remark}",
        sum(|stats| stats.emitted),
        sum(|stats| stats.acked),
        sum(|stats| stats.failed),
    );
    Finding { error: failure.clone(), ..finding(FindingKind::Status, severity, headline, detail) }
}

pub fn workers(now: &Snapshot) -> Vec<Finding> {
    let (away, restarted) = (&now.metrics.unreachable_workers, &now.metrics.restarted_workers);
    let lost = away.iter().filter(|_| now.outcome.is_none()).map(|worker| {
        let detail = "Its figures are stale. Check its process and the network.";
        let headline = format!("Worker {worker} is out of reach.");
        finding(FindingKind::WorkerUnreachable, Critical, headline, detail)
    });
    let (severity, cost) = match now.metrics.checkpoints {
        Some(_) => (Note, "The topology went back to its last checkpoint."),
        None => (Warning, "Its bolts lost what they kept in memory."),
    };
    let back = restarted.iter().filter(|worker| !away.contains(worker)).map(|worker| {
        let detail =
            format!("{cost} Its log has the cause, and its own page counts from its return.");
        let headline = format!("Worker {worker} was restarted.");
        finding(FindingKind::WorkerRestarted, severity, headline, detail)
    });
    lost.chain(back).collect()
}

/// What to say of an active run in which nothing has been found.
pub fn calm(now: &Snapshot) -> Finding {
    let (kind, metrics) = (FindingKind::Status, &now.metrics);
    let errors = metrics.components.iter().filter_map(|it| Some((it.errors.last()?.at, &it.name)));
    let earlier = errors.max().map_or(String::new(), |(at, name)| {
        format!(" The last error was {} ago, in `{name}`.", span(now.age(at)))
    });
    let waits = spouts(now).map(|spout| (spout, backpressure(spout, metrics.window)));
    if let Some((spout, share)) = waits.max_by(|a, b| a.1.total_cmp(&b.1))
        && share >= HELD_UP
    {
        let detail = format!(
            "It waited for room {} of the time, though no one bolt is busy enough to blame. Look \
             at the machine's cores, and the network.{earlier}",
            percent(share)
        );
        about(spout, kind, Note, "is held back.", detail)
    } else if spouts(now).all(|spout| spout.recent.emitted == 0) {
        let detail = format!("The spouts have emitted nothing {}.{earlier}", lately(now));
        finding(kind, Note, "No tuples are coming in.", detail)
    } else {
        finding(
            kind,
            Good,
            "The bolts are keeping up.",
            format!("Nothing has failed {}.{earlier}", lately(now)),
        )
    }
}

fn spouts(now: &Snapshot) -> impl Iterator<Item = &ComponentMetrics> {
    now.metrics.components.iter().filter(|it| it.kind == ComponentKind::Spout)
}
