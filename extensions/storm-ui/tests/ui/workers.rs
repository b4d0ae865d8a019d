//! One worker's UI shows and steers the others too.

use serde_json::json;
use storm_cluster::{PeerList, Secret};
use storm_local::metrics::Status;
use storm_local::{Checkpoints, Running};
use test_support::{Sums, free_addresses, ms, poll_until};

use crate::sample::sample;
use crate::support::http::Site;
use crate::support::topologies::{config, shop};

pub fn two_workers() -> [Running; 2] {
    let addresses = free_addresses::<2>();
    [0, 1].map(|worker| {
        let secret = Secret::new(&"s".repeat(64)).unwrap();
        PeerList::new(addresses.clone(), worker, secret).submit("shop", config(), shop()).unwrap()
    })
}

#[test]
fn a_remote_component_is_measured_sampled_and_steered() {
    let workers = two_workers();
    let home = workers[0].metrics()["price"].tasks[0].worker;
    let site = Site::of(&workers[1 - home]);

    let price = poll_until(
        || site.get("shop/component/price").ok(),
        |price| price["executed"].as_u64() > Some(0),
    );
    assert_eq!(price["executorStats"][0]["worker"], home);
    assert_eq!(site.get("shop").ok()["workers"][home]["componentNumTasks"]["price"], 4);
    assert_eq!(sample(&site, "shop", "price")[0]["fields"][2]["value"], json!(null));

    site.post("shop/rebalance/0", r#"{"rebalanceOptions":{"executors":{"price":2}}}"#).ok();
    site.post("shop/deactivate", "").ok();
    let there = workers[home].metrics();
    assert_eq!((there["price"].executors, there.status), (2, Status::Inactive));
}

#[test]
fn a_worker_that_is_out_of_reach_degrades_health() {
    let [stays, leaves] = two_workers();
    let site = Site::of(&stays);
    let health = || site.ask("GET", "/health", &[]).ok();
    poll_until(|| stays.metrics()["orders"].total.acked, |acked| *acked > 0);
    poll_until(health, |health| health["status"] == "ok");

    drop(leaves);
    let degraded = poll_until(health, |health| health["status"] == "degraded");
    assert_eq!(degraded["problems"], json!(["`shop` cannot reach worker 1"]));
    assert_eq!(site.get("shop").ok()["workers"][1]["reachable"], false);
    assert_eq!(site.get("shop").ok()["stateful"], false);
    let metrics = site.ask("GET", "/metrics", &[]).text;
    assert!(metrics.contains("storm_worker_up{topology=\"shop\",worker=\"1\"} 0\n"), "{metrics}");
}

#[test]
fn any_worker_looks_up_any_key() {
    let (folder, addresses) = (tempfile::tempdir().unwrap(), free_addresses::<2>());
    let workers = [0, 1].map(|worker| {
        let config = config().checkpoints(Checkpoints::folder(folder.path()).every(ms(50)));
        let peers = PeerList::new(addresses.clone(), worker, Secret::new(&"s".repeat(64)).unwrap());
        peers.submit("sums", config, Sums::below(u64::MAX).1).unwrap()
    });
    poll_until(|| workers[0].metrics()["add"].total.executed, |&executed| executed > 100);
    workers[0].deactivate().unwrap();
    let emitted = workers.each_ref().map(|it| it.metrics()["numbers"].total.emitted);
    let total =
        |key: u64| (key..emitted[0].max(emitted[1])).step_by(4_000).map(|it| it + 1).sum::<u64>();
    for site in workers.each_ref().map(Site::of) {
        for key in 0..20 {
            let ask = || site.get(&format!("sums/state/add/total?key={key}")).ok();
            let covered = json!({ "value": total(key), "found": true, "checkpointed": true });
            poll_until(ask, |answer| *answer == covered);
        }
        let absent = site.get("sums/state/add/total?key=4000").ok();
        assert_eq!(absent, json!({ "value": null, "found": false, "checkpointed": true }));
        site.get("sums/state/add/total").assert_refused(400, &["?key="]);
        site.get("sums/state/add/total?key=%22a%22").assert_refused(400, &["u64"]);
        site.get("sums/state/add/sum?key=1").assert_refused(404, &["`add.total`"]);
    }
}
