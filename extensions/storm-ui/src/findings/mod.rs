//! Says in words how a run stands, where it is slow or failing, and what to do about it. The page,
//! `stormctl` and Prometheus all get these. They are about the present, whatever window is shown.

mod failures;
mod load;
mod stalls;
mod standing;
mod text;

use std::cmp::Reverse;

use storm_api::{Finding, FindingKind, Severity};

use crate::snapshot::Snapshot;

pub fn of(now: &Snapshot) -> Vec<Finding> {
    let mut found = standing::workers(now);
    if now.is_live() {
        let stalls = stalls::all(now);
        // More executors are no remedy for a bolt that is stuck.
        let is_stuck = |bottleneck: &Finding| {
            let mut grave = stalls.iter().filter(|it| it.severity == Severity::Critical);
            grave.any(|it| {
                it.kind != FindingKind::StuckCheckpoint && it.component == bottleneck.component
            })
        };
        let bottleneck = load::bottleneck(now).filter(|it| !is_stuck(it));
        found.extend(stalls.into_iter().chain(bottleneck));
    }
    found.extend(failures::all(now));
    found.sort_by_key(|finding| Reverse(finding.severity));
    let first = standing::status(now).or_else(|| found.is_empty().then(|| standing::calm(now)));
    first.into_iter().chain(found).collect()
}
