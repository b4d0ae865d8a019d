//! What is said of a run is true, and each remedy is one that would work.

use std::time::Duration;

use serde_json::Value;
use storm_api::FindingKind::{self, *};
use storm_api::{Finding, Severity};
use storm_core::prelude::*;
use storm_local::Reliable;
use storm_macros::{bolt, spout, topology};
use tempfile::TempDir;
use test_support::{FOREVER, eventually, poll_until};

use crate::support::http::Site;
use crate::support::troubles::{
    Ledger, MOMENT, Paced, Rejects, Slow, Switch, fan_out, slow, start,
};

fn page(site: &Site) -> storm_api::Topology {
    let name = site.get("summary").ok()["topologies"][0]["name"].take();
    serde_json::from_value(site.get(name.as_str().unwrap()).ok()).unwrap()
}

fn findings(site: &Site) -> Vec<Finding> {
    page(site).summary.findings
}

/// Waits for a finding of this kind that has all these words.
#[track_caller]
fn find(site: &Site, kind: FindingKind, words: &[&str]) -> Finding {
    let fits = |it: &Finding| {
        let text = format!("{} {} {}", it.headline, it.detail, it.error.as_deref().unwrap_or(""));
        it.kind == kind && words.iter().all(|word| text.contains(word))
    };
    let all = poll_until(|| findings(site), |all| all.iter().any(fits));
    assert!(kind == Status || all.iter().all(|it| it.severity > Severity::Good), "{all:?}");
    all.into_iter().find(fits).unwrap()
}

#[test]
fn errors_that_fail_no_tuple_are_found() {
    #[derive(Clone)]
    struct Unplugged;

    #[spout]
    impl Unplugged {
        fn next_tuple(&mut self, _out: &mut SpoutOut<u64>) -> Result<Next, Fault> {
            Err(Fault::new("the broker is away"))
        }
    }

    #[derive(Clone)]
    struct BadTick;

    #[bolt]
    impl BadTick {
        fn execute(&mut self, _number: u64) {}

        fn tick(&mut self) -> Result<(), Fault> {
            Err(Fault::new("the report cannot be sent"))
        }
    }

    let site = Site::of(&start(topology! {
        spout feed = Unplugged;
        bolt report(tick = MOMENT) = BadTick;
        feed => report by shuffle;
    }));
    assert_eq!(
        find(&site, Errors, &["feed had", "the broker is away"]).severity,
        Severity::Critical
    );
    find(&site, Errors, &["report had", "errors in the last", "the report cannot be sent"]);
}

#[test]
fn an_error_is_not_given_as_the_cause_of_failures_that_had_none() {
    let running = start(topology! {
        spout numbers = Paced(0);
        bolt check(tick = MOMENT) = Rejects(2, true);
        numbers => check by shuffle;
    });
    let site = Site::of(&running);
    eventually(|| running.metrics()["check"].errors.len() == 1);
    assert_eq!(find(&site, Failures, &["check failed", "(failed: "]).error, None);

    running.deactivate().unwrap();
    eventually(|| running.metrics()["check"].recent.failed == 0);
    let failed = running.metrics()["check"].total.failed;
    let row = site.get("trouble?window=recent").ok()["bolts"][0].take();
    assert_eq!((&row["failed"], &row["failuresSinceStart"]["failed"]), (&0.into(), &failed.into()));
}

#[test]
fn every_failing_bolt_is_found_and_the_worst_is_first() {
    let bolts = [("a", 5), ("b", 3), ("c", 2), ("d", 1)].map(|(name, every)| (name.into(), every));
    let site = Site::of(&start(fan_out(bolts)));
    let failing = || {
        let all = findings(&site).into_iter().filter(|it| it.kind == Failures);
        all.filter_map(|it| it.component).collect::<String>()
    };
    poll_until(failing, |names| names == "dcba");
}

#[test]
fn a_calm_run_still_tells_of_its_last_error() {
    let running = start(topology! {
        spout numbers = Paced(0);
        bolt check(tick = MOMENT) = Rejects(u64::MAX, true);
        numbers => check by shuffle;
    });
    let site = Site::of(&running);
    find(&site, Status, &["keeping up", "The last error was", "`check`"]);
    running.deactivate().unwrap();
    find(&site, Status, &["inactive"]);
}

#[test]
fn an_async_bottleneck_is_told_to_raise_its_concurrency() {
    #[derive(Clone)]
    struct Fetch(Switch);

    #[bolt]
    impl Fetch {
        async fn execute(&self, _number: u64) {
            tokio::time::sleep(if self.0.is_on() { FOREVER } else { 4 * MOMENT }).await;
        }
    }

    let hangs = Switch::default();
    let site = Site::of(&start(topology! {
        spout numbers = Reliable::iter(0_u64..);
        bolt fetch(executors = 1, tasks = 2, concurrency = 3) = Fetch(hangs.clone());
        numbers => fetch by shuffle;
    }));
    assert_eq!(find(&site, Bottleneck, &["fetch is", "`concurrency` of 3"]).executors, None);
    hangs.set(true);
    find(&site, StuckBolt, &["fetch is stuck", "`timeout`"]);
}

#[test]
fn a_hot_key_is_named_also_on_two_tasks() {
    let site = Site::of(&start(topology! {
        spout numbers = Reliable::iter((0_u64..).map(|number| number * u64::from(number % 10 == 0)));
        bolt slow(executors = 1, tasks = 2) = Slow::default();
        numbers => slow by fields(self);
    }));
    assert_eq!(find(&site, Bottleneck, &["a hot key", "`partial_key`"]).executors, None);
}

#[test]
fn a_hung_call_is_no_bottleneck_and_a_rebalance_that_the_run_does_not_survive_is_no_success() {
    let hangs = Switch::default();
    let running = start(slow(&hangs));
    let site = Site::of(&running);
    assert_eq!(find(&site, Bottleneck, &["has tasks for 4"]).executors, Some(2));
    hangs.set(true);
    find(&site, StuckCall, &["slow is stuck", "in `execute` for"]);
    assert_eq!(page(&site).summary.bottleneck, None);

    let body = r#"{"rebalanceOptions":{"executors":{"slow":4}}}"#;
    std::thread::scope(|scope| {
        let answer = scope.spawn(|| site.post("trouble/rebalance/0", body));
        eventually(|| running.metrics()["slow"].executors == 4);
        running.kill(Duration::ZERO).unwrap_err();
        answer.join().unwrap().assert_refused(409, &["has ended"]);
    });
    hangs.set(false);
}

#[test]
fn checkpoints_state_and_event_time_are_measured_and_their_stalls_are_found() {
    let (folder, ledger) = (TempDir::new().unwrap(), Ledger::default());
    let site = Site::of(&ledger.restart(folder.path()));
    let scrape = |series: &str| {
        let text = site.ask("GET", "/metrics", &[]).text;
        let line = text.lines().find(|line| line.starts_with(series));
        line.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
    };
    find(&site, LateEvents, &["totals had", "late event", "`disorder`"]);
    find(&site, DeadLetters, &["totals had", "dead letter"]);
    let points = || site.get("ledger/history").ok()["points"].take();
    poll_until(points, |all| all.as_array().unwrap().iter().any(|it| it["failed"] != 0.0));
    let shown = poll_until(|| page(&site), |it| it.checkpoints.as_ref().unwrap().completed > 1);
    let (checkpoints, totals) = (shown.checkpoints.unwrap(), &shown.bolts[0]);
    assert_eq!(checkpoints.restores[0].cause, "it carried on from an earlier run");
    assert!(checkpoints.last.unwrap().duration_ms > 0.0);
    assert!(totals.state_bytes > Some(0) && totals.state_bytes < checkpoints.stored_bytes);
    let lag = totals.event_time.as_ref().unwrap().lag_seconds.unwrap();
    assert!((90.0..3_600.0).contains(&lag), "{lag}");
    for series in ["late_tuples_total", "dead_letters_total", "state_bytes", "checkpoints_total"] {
        assert!(scrape(&format!("storm_{series}")) > Some(0.0), "{series}");
    }
    assert!(scrape("storm_event_time_lag_seconds") >= Some(90.0));

    ledger.is_quiet.set(true);
    find(&site, StalledWatermark, &["payments has a stalled watermark", "`idle_after`"]);
    assert!(scrape("storm_watermark_stalled_seconds") >= Some(1.0));
    assert!(
        findings(&site)
            .iter()
            .all(|it| it.kind != StalledWatermark || it.component.as_deref() == Some("payments"))
    );

    ledger.hangs.set(true);
    ledger.is_quiet.set(false);
    find(&site, StuckCheckpoint, &["task 2 of `totals`", "`execute`"]);
    find(&site, StalledWatermark, &["payments", "held back"]);
    let stuck = r#"storm_findings{topology="ledger",finding="stuckCheckpoint",component="totals"}"#;
    assert_eq!(scrape(stuck), Some(1.0));
    assert_eq!(
        scrape(r#"storm_checkpoint_holdup{topology="ledger",component="totals""#),
        Some(1.0)
    );
    ledger.hangs.set(false);
    poll_until(|| site.get("ledger").ok()["checkpoints"]["pending"].take(), Value::is_null);
}
