//! What findings are made of.

use std::time::Duration;

use storm_api::{Finding, FindingKind, Severity};
use storm_local::metrics::ComponentMetrics;

use crate::snapshot::Snapshot;

pub fn finding(
    kind: FindingKind,
    severity: Severity,
    headline: impl ToString,
    detail: impl ToString,
) -> Finding {
    let (headline, detail) = (headline.to_string(), detail.to_string());
    Finding { kind, severity, component: None, headline, detail, error: None, executors: None }
}

/// Its headline is the component's name, and then `predicate`.
pub fn about(
    component: &ComponentMetrics,
    kind: FindingKind,
    severity: Severity,
    predicate: impl ToString,
    detail: impl ToString,
) -> Finding {
    let headline = format!("{} {}", component.name, predicate.to_string());
    Finding { component: Some(component.name.clone()), ..finding(kind, severity, headline, detail) }
}

/// The time that the recent figures cover.
pub fn lately(now: &Snapshot) -> String {
    match now.is_live() {
        true => format!("in the last {}", span(now.metrics.window)),
        false => "in the whole run".to_owned(),
    }
}

pub fn span(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.95 => format!("{seconds:.1} s"),
        seconds @ ..120.0 => format!("{seconds:.0} s"),
        seconds @ ..7_200.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.0} h", seconds / 3_600.0),
    }
}

/// It says none or all only if that is so.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if 0.0 < percent && percent < 1.0 => "under 1%".to_owned(),
        percent if 99.0 < percent && percent < 100.0 => "over 99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// With commas.
pub fn count(number: u64) -> String {
    match number / 1_000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", count(thousands), number % 1_000),
    }
}

pub fn several(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}
