//! Steering through the API, and the life of the server.

use std::net::TcpListener;

use serde_json::json;
use storm_core::End;
use storm_local::metrics::Status;
use storm_ui::{Ui, UiError};

use crate::support::http::Site;
use crate::support::topologies::{shop, start};

#[test]
fn a_topology_is_paused_resumed_rebalanced_and_killed() {
    let running = start("shop", shop());
    let site = Site::of(&running);
    let id = site.get("shop").ok()["id"].take();

    let done = json!({ "topologyOperation": "deactivate", "topologyId": id, "status": "success" });
    assert_eq!(site.post("shop/deactivate", "").ok(), done);
    assert_eq!(running.metrics().status, Status::Inactive);
    site.post("shop/activate", "").ok();
    assert_eq!(running.metrics().status, Status::Active);

    let body = r#"{"rebalanceOptions":{"numWorkers":1,"executors":{"price":4,"ship":1}}}"#;
    site.post("shop/rebalance/30", body).ok();
    let metrics = running.metrics();
    assert_eq!((metrics["price"].executors, metrics["ship"].executors), (4, 1));

    site.post("shop/kill/120", "").ok();
    site.post("shop/activate", "").assert_refused(409, &["`shop`", "killed"]);
    let report = running.wait().unwrap();
    assert_eq!((report.end, report.drained), (End::Killed, true));
    assert_eq!(site.get("shop").ok()["ending"], "drained");
}

#[test]
fn a_drain_that_was_cut_short_is_told_from_a_clean_one() {
    let running = start("shop", shop());
    let site = Site::of(&running);
    test_support::eventually(|| running.metrics()["price"].queued > 10);
    site.post("shop/kill/0", "").ok();
    assert!(!running.wait().unwrap().drained);
    let page = site.get("shop").ok();
    assert_eq!([&page["ending"], &page["findings"][0]["severity"]], ["cut", "warning"]);
}

#[test]
fn a_rebalance_with_one_mistake_changes_nothing() {
    let running = start("shop", shop());
    let site = Site::of(&running);
    let rebalance = |options| {
        site.post("shop/rebalance/0", &json!({ "rebalanceOptions": options }).to_string())
    };
    rebalance(json!({ "executors": { "price": 2, "ship": 3 } }))
        .assert_refused(400, &["`ship`", "1 to 2"]);
    rebalance(json!({ "executors": { "price": 2, "shop": 1 } })).assert_refused(404, &["`ship`"]);
    rebalance(json!({ "executors": { "price": 0 } })).assert_refused(400, &["1 to 4"]);
    rebalance(json!({ "executors": { "price": 2 }, "numWorkers": 2 }))
        .assert_refused(400, &["workers", "fixed"]);
    rebalance(json!({ "executor": { "price": 2 } })).assert_refused(400, &["`executor`"]);
    rebalance(json!({ "executors": { "price": 2 }, "ifExecutors": { "price": 3 } }))
        .assert_refused(409, &["`price`", "from 3 to 1"]);
    rebalance(json!({})).assert_refused(400, &["no component"]);
    site.post("shop/rebalance/0", "price=2").assert_refused(400, &["rebalanceOptions"]);
    site.post("shop/rebalance/0", &" ".repeat(65_537)).assert_refused(413, &["65536 bytes"]);
    site.post("shop/kill/-1", "").assert_refused(400, &["whole seconds"]);

    let metrics = running.metrics();
    assert_eq!((metrics["price"].executors, metrics.status), (1, Status::Active));
}

#[test]
fn a_server_holds_its_port_until_it_is_dropped_and_leaves_the_topology_running() {
    let running = start("shop", shop());
    let site = Site::of(&running);
    let address = site.0.address();
    let taken = Ui::new().address(address).serve(&running).unwrap_err();
    assert!(matches!(taken, UiError::Listen { .. }), "{taken}");

    drop(site);
    // A program that another test is starting holds a copy of the socket for a moment.
    test_support::poll_until(|| TcpListener::bind(address), Result::is_ok).unwrap();
    assert_eq!(running.metrics().status, Status::Active);
}

#[tokio::test]
async fn a_server_is_started_and_dropped_inside_a_runtime() {
    let site = Site::of(&start("shop", shop()));
    assert_eq!(site.get("shop").ok()["status"], "ACTIVE");
}
