//! Failed tuples, errors, dead letters and late events.

use std::cmp::Reverse;

use storm_api::Severity::{Critical, Warning};
use storm_api::{Finding, FindingKind};
use storm_core::Reason;
use storm_core::topology::{ComponentKind, ComponentSpec};
use storm_local::metrics::{ComponentMetrics, RecentError};

use super::text::{about, count, lately, percent, several, span};
use crate::snapshot::Snapshot;
use crate::words::{dead_letters, late_events, reason_name};

/// A component that fails this share of its tuples is in trouble.
const MANY: f64 = 0.05;

/// The worst failures first.
pub fn all(now: &Snapshot) -> Vec<Finding> {
    let mut components: Vec<_> =
        now.metrics.components.iter().zip(&now.running.graph().components).collect();
    components.sort_by(|a, b| failed_share(b.0).total_cmp(&failed_share(a.0)));
    let is_bolt = |it: &ComponentMetrics| it.kind == ComponentKind::Bolt;
    let has_bolt_failed = components.iter().any(|(it, _)| is_bolt(it) && it.recent.failed > 0);
    let mut found = Vec::new();
    for (component, spec) in components {
        // A spout's failures are news only if no bolt's account for them.
        let is_news = is_bolt(component)
            || !has_bolt_failed
            || component.recent.failed_by(Reason::Timeout) > 0;
        let error = latest_error(now, component, spec);
        let failing =
            (is_news && component.recent.failed > 0).then(|| failing(now, component, error));
        let unquoted = error.filter(|_| failing.as_ref().is_none_or(|it| it.error.is_none()));
        found.extend(failing);
        found.extend(unquoted.map(|error| erring(now, component, error)));
        found.extend(set_aside(now, component));
    }
    found
}

fn failed_share(ComponentMetrics { recent, .. }: &ComponentMetrics) -> f64 {
    recent.failed as f64 / (recent.failed + recent.acked).max(1) as f64
}

/// Unless it is stale. One from a tick stands until the tick after the next.
fn latest_error<'a>(
    now: &Snapshot,
    component: &'a ComponentMetrics,
    spec: &ComponentSpec,
) -> Option<&'a RecentError> {
    let horizon = now.metrics.window.max(spec.options.tick.unwrap_or_default().saturating_mul(2));
    component.errors.last().filter(|error| now.metrics.uptime.saturating_sub(error.at) <= horizon)
}

fn failing(now: &Snapshot, component: &ComponentMetrics, error: Option<&RecentError>) -> Finding {
    let (share, mut reasons) =
        (failed_share(component), Vec::from_iter(&component.recent.failures));
    reasons.sort_by_key(|&(_, &times)| Reverse(times));
    // `fail()` and a kill leave no error, so any that it has is about something else.
    let error =
        error.filter(|_| !matches!(reasons[..], [(Reason::Failed | Reason::Killed, _), ..]));
    let reasons: Vec<_> = reasons
        .iter()
        .map(|&(&why, &times)| format!("{}: {}", reason_name(why), count(times)))
        .collect();
    let detail = format!(
        "{} {} ({}).{}",
        count(component.recent.failed),
        lately(now),
        reasons.join(", "),
        if error.is_some() { " Its latest error:" } else { "" },
    );
    let (severity, predicate) = (
        if share < MANY { Warning } else { Critical },
        format!("failed {} of its tuples.", percent(share)),
    );
    let error = error.map(|error| error.message.clone());
    Finding { error, ..about(component, FindingKind::Failures, severity, predicate, detail) }
}

fn erring(now: &Snapshot, component: &ComponentMetrics, error: &RecentError) -> Finding {
    let recent = &component.recent;
    let (predicate, detail) = match recent.errors + recent.panics {
        errors @ 2.. => {
            (format!("had {} {}.", several(errors, "error"), lately(now)), "The latest:")
        }
        _ if now.is_live() => (format!("had an error {} ago.", span(now.age(error.at))), ""),
        _ => ("had an error.".to_owned(), ""),
    };
    let severity = if recent.emitted + recent.acked == 0 { Critical } else { Warning };
    Finding {
        error: Some(error.message.clone()),
        ..about(component, FindingKind::Errors, severity, predicate, detail)
    }
}

fn set_aside(now: &Snapshot, component: &ComponentMetrics) -> impl Iterator<Item = Finding> {
    let kinds = [
        (
            FindingKind::DeadLetters,
            dead_letters(&component.recent),
            "dead letter",
            "Each names its cause.",
        ),
        (
            FindingKind::LateEvents,
            late_events(&component.recent).filter(|_| component.tasks[0].event_time.is_some()),
            "late event",
            "They came behind the watermark. To take them in, raise their spout's `disorder`.",
        ),
    ];
    kinds.into_iter().filter_map(move |(kind, tuples, noun, detail)| {
        let predicate =
            format!("had {} {}.", several(tuples.filter(|&it| it > 0)?, noun), lately(now));
        Some(about(component, kind, Warning, predicate, detail))
    })
}
