//! What the API says of a topology.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use storm_local::LocalCluster;
use test_support::{FOREVER, poll_until};

use crate::support::http::Site;
use crate::support::topologies::{AWKWARD, broken, config, cycles, hundred, shop, start};

#[track_caller]
fn assert_has(object: &Value, wanted: Value) {
    for (key, value) in wanted.as_object().unwrap() {
        assert_eq!(&object[key], value, "{key} of {object}");
    }
}

#[test]
fn an_ended_topology_keeps_its_figures_under_storms_names() {
    let running = start("hundred", hundred());
    let site = Site::of(&running);
    let report = running.wait().unwrap();

    let listed = &site.get("summary").ok()["topologies"][0];
    let sizes = json!({ "workersTotal": 1, "executorsTotal": 4, "tasksTotal": 4 });
    assert_has(listed, sizes);
    assert_has(listed, json!({ "name": "hundred", "status": "ENDED", "failure": null }));

    let page = site.get(listed["id"].as_str().unwrap()).ok();
    assert_eq!(page["id"], site.get("hundred").ok()["id"]);
    let spout = json!({ "emitted": 100, "transferred": 200, "acked": 99, "failed": 1 });
    assert_has(&page["spouts"][0], spout);
    let copied = report.metrics["copy"].total.executed;
    assert_has(&page["bolts"][0], json!({ "boltId": "copy", "executed": copied, "tasks": 2 }));
    assert!(page["bolts"][0]["executeLatency"].as_str().unwrap().parse::<f64>().unwrap() >= 1.0);
    assert!(page["bolts"][0]["latencyMs"]["execute"]["p99"].as_f64().unwrap() >= 0.99);
    assert!(page["bolts"][1]["lastError"].as_str().unwrap().contains(AWKWARD));
    let edge =
        json!({ "from": "copy", "to": "ship", "grouping": "fields", "fields": ["customer"] });
    assert_has(&page["edges"][1], edge);
    for (at, window) in ["600", "10800", "86400", ":all-time"].into_iter().enumerate() {
        let totals = json!({ "window": window, "emitted": 100 + copied, "acked": 99, "failed": 1 });
        assert_has(&page["topologyStats"][at], totals);
        assert_eq!(site.get(&format!("hundred?window={window}")).ok()["spouts"], page["spouts"]);
    }
}

#[test]
fn an_ended_run_is_shown_whole_and_as_past_however_late_it_is_served() {
    let config = config().metrics_window(Duration::from_millis(20));
    let running = LocalCluster::new().submit("hundred", config, hundred()).unwrap();
    let recent = running.wait().unwrap().metrics["orders"].recent.emitted;
    let site = Site::of(&running);
    let page = site.get("hundred?window=recent").ok();
    assert!(recent < 100 && page["spouts"][0]["emitted"] == 100, "{recent} of {page}");
    assert_has(&page, json!({ "ending": "inputEnded", "bottleneck": null }));
    assert!(page["findings"][0]["detail"].as_str().unwrap().contains("100 emitted, 99 acked"));
    assert_eq!(site.get("summary").ok()["topologies"][0]["recent"], json!(null));
    let age = || site.get("hundred").ok()["bolts"][1]["errorLapsedSecs"].as_u64();
    poll_until(age, |&seconds| seconds > Some(0));
    assert_eq!(Site::of(&running).get("hundred").ok()["endTime"], page["endTime"]);
}

#[test]
fn a_component_has_its_streams_tasks_errors_and_own_metrics() {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (began, running) = (now(), start("hundred", hundred()));
    let site = Site::of(&running);
    let total = running.wait().unwrap().metrics["ship"].total.clone();

    let ship = site.get("hundred/component/ship").ok();
    assert_has(&ship, json!({ "componentType": "bolt", "failures": { "error": total.failed } }));
    assert_has(&ship["inputStats"][0], json!({ "component": "copy", "acked": 198 }));
    assert_has(&ship["executorStats"][0], json!({ "id": "[4-4]", "executed": total.executed }));
    assert_eq!(ship["userMetrics"]["gauges"], json!({ "shelf": 1.5 }));
    let error = &ship["componentErrors"][0];
    assert!(error["error"].as_str().unwrap().contains("order 100"));
    assert!((began..=now()).contains(&error["errorTime"].as_u64().unwrap()));
}

#[test]
fn the_bottleneck_and_the_edge_into_it_are_marked() {
    let site = Site::of(&start("shop", shop()));
    let page =
        poll_until(|| site.get("shop").ok(), |page| page["edges"][0]["backpressured"] == true);
    assert_has(&page["edges"][0], json!({ "from": "orders", "to": "price" }));
    poll_until(|| site.get("shop").ok()["bottleneck"].take(), |bolt| bolt == "price");
    poll_until(|| site.get("shop").ok()["edges"][1].take(), |edge| edge["backpressured"] == false);
}

#[test]
fn history_is_kept_with_no_page_open_and_can_be_fetched_in_parts() {
    let site = Site::of(&start("shop", shop()));
    let points = |after: &Value| {
        let history = site.get(&format!("shop/component/price/history?after={after}")).ok();
        history["points"].as_array().unwrap().clone()
    };
    let has_work = |point: &Value| point["tuples"].as_f64() > Some(0.0);
    let all = poll_until(|| points(&json!(0)), |all| all.len() >= 2 && all.iter().any(has_work));
    assert_eq!(points(&all[0]["time"])[0], all[1]);
    assert_eq!(site.get("shop/history").ok()["points"][0]["time"], all[0]["time"]);
}

#[test]
fn a_name_means_its_latest_run_and_an_id_means_one_run() {
    let cluster = LocalCluster::new();
    let site = Site::of(&cluster);
    assert_eq!(site.get("summary").ok(), json!({ "topologies": [] }));
    let first = cluster.submit("shop", config(), shop()).unwrap();
    let id = site.get("shop").ok()["id"].as_str().unwrap().to_owned();
    first.kill(FOREVER).unwrap();
    cluster.submit("shop", config(), shop()).unwrap();

    assert_eq!(site.get(&id).ok()["status"], "ENDED");
    site.post(&format!("{id}/kill/0"), "").assert_refused(409, &["has ended"]);
    assert_eq!(site.get("shop").ok()["status"], "ACTIVE");
    assert_eq!(site.get("summary").ok()["topologies"].as_array().unwrap().len(), 1);
    assert_has(&site.ask("GET", "/api/v1/cluster/summary", &[]).ok(), json!({ "tasksTotal": 7 }));
}

#[test]
fn every_names_latest_run_is_kept_however_short_and_twenty_others() {
    let cluster = LocalCluster::new();
    let site = Site::of(&cluster);
    let run = |name: &str, topology| {
        drop(cluster.submit(name, config(), topology).unwrap().kill(FOREVER))
    };
    let health = || site.ask("GET", "/health", &[]).status;
    cluster.submit("broken", config(), broken()).unwrap().wait().unwrap_err();
    let ids = (0..22).map(|number| {
        run("again", cycles());
        run(&format!("once-{number}"), cycles());
        site.get("again").ok()["id"].as_str().unwrap().to_owned()
    });
    let kept: Vec<_> = Vec::from_iter(ids).iter().map(|id| site.get(id).status == 200).collect();
    assert_eq!(kept, [&[false][..], &[true; 21]].concat());
    assert_eq!(site.get("summary").ok()["topologies"].as_array().unwrap().len(), 24);
    assert_eq!((health(), &site.get("broken").ok()["status"]), (503, &json!("FAILED")));

    run("broken", cycles());
    assert_eq!((health(), &site.get("broken").ok()["status"]), (200, &json!("ENDED")));
}

#[test]
fn a_failed_topology_fails_the_health_check() {
    assert_eq!(Site::of(&start("shop", shop())).ask("GET", "/health", &[]).ok()["status"], "ok");

    let running = start("broken", broken());
    let (open, closed) = (Site::of(&running), Site::with_token(&running));
    running.wait().unwrap_err();
    let health = open.ask("GET", "/health", &[]);
    assert_eq!(health.status, 503);
    assert!(health.text.contains("the database is missing"), "{}", health.text);
    assert_eq!(open.get("broken").ok()["status"], "FAILED");
    let anonymous = closed.ask("GET", "/health", &[]);
    assert_eq!((anonymous.status, anonymous.json()), (503, json!({ "status": "failed" })));
}

#[test]
fn a_wrong_request_is_told_what_would_be_right() {
    let site = Site::of(&start("shop", shop()));
    site.get("shoe").assert_refused(404, &["`shoe`", "`shop`"]);
    site.get("shop/component/prize").assert_refused(404, &["`prize`", "`price`"]);
    site.get("shop?window=5").assert_refused(400, &["no window `5`", "`600`", "`recent`"]);
    site.get("shop/history?after=noon").assert_refused(400, &["after"]);
    site.get("shop/logconfig").assert_refused(404, &["/api/v1/topology/summary"]);
    site.get("shop/kill/0").assert_refused(405, &["POST"]);
}
