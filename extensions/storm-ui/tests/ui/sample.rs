//! Samples of live tuples.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use storm_local::metrics::Status;
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology, tuple};
use test_support::poll_until;

use crate::support::http::Site;
use crate::support::topologies::{CARD, awkward, config, shop, start};
use crate::support::troubles::MOMENT;

/// Samples until there is a tuple to see, other than a dead letter.
pub fn sample(site: &Site, topology: &str, component: &str) -> Vec<Value> {
    let take = || {
        let reply = site.post(&format!("{topology}/component/{component}/sample"), "");
        assert!(!reply.text.contains(CARD), "{}", reply.text);
        let tuples = reply.ok()["tuples"].as_array().unwrap().clone();
        tuples.into_iter().filter(|tuple| tuple["stream"] != "dead_letters").collect::<Vec<_>>()
    };
    poll_until(take, |tuples| !tuples.is_empty())
}

#[test]
fn a_sample_is_of_new_tuples_and_has_no_redacted_value() {
    let site = Site::of(&start("shop", shop()));
    let numbers = |tuples: &[Value]| -> Vec<u64> {
        let texts = tuples.iter().map(|tuple| tuple["fields"][0]["value"].as_str().unwrap());
        texts.map(|text| text.parse().unwrap()).collect()
    };
    let (first, second) = (sample(&site, "shop", "orders"), sample(&site, "shop", "orders"));
    assert!(first.len() <= 10);
    assert_eq!(
        (&first[0]["task"], &first[0]["fields"][1]["name"]),
        (&json!(1), &json!("customer"))
    );
    assert_eq!(first[0]["fields"][2], json!({ "name": "card", "value": null }));
    assert!(numbers(&first).iter().max() < numbers(&second).iter().min());
}

#[test]
fn a_long_value_is_cut() {
    let site = Site::of(&start("awkward", awkward()));
    let tuples = sample(&site, "awkward", "orders");
    let customer = tuples[0]["fields"][1]["value"].as_str().unwrap();
    assert!((511..=512).contains(&customer.strip_suffix('…').unwrap().len()), "{customer}");
}

#[test]
fn an_enum_shows_its_variant_without_what_is_redacted() {
    #[tuple]
    enum Event {
        Paid {
            cents: u64,
            #[redact]
            card: String,
        },
    }

    let events = std::iter::repeat(Event::Paid { cents: 7, card: CARD.to_owned() });
    let site = Site::of(&start(
        "events",
        topology! {
            spout events = Reliable::iter(events.inspect(|_| std::thread::sleep(MOMENT)));
            events => _;
        },
    ));
    let value = sample(&site, "events", "events")[0]["fields"][0]["value"].take();
    assert_eq!(value, "Paid { cents: 7, card: <redacted> }");
}

#[test]
fn an_idle_component_gives_an_empty_sample() {
    let running = LocalCluster::new().submit_inactive("shop", config(), shop()).unwrap();
    let site = Site::of(&running);
    assert_eq!(site.post("shop/component/orders/sample", "").ok(), json!({ "tuples": [] }));
    site.post("shop/component/order/sample", "").assert_refused(404, &["`orders`"]);
}

#[test]
fn a_panic_in_debug_does_not_end_the_run() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Touchy;

    impl fmt::Debug for Touchy {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            panic!("{CARD}")
        }
    }

    #[tuple]
    struct Parcel {
        inside: Touchy,
    }

    #[derive(Clone)]
    struct Slow;

    #[bolt]
    impl Slow {
        fn execute(&mut self, _parcel: Parcel) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    let topology = topology! {
        spout parcels = Reliable::iter(std::iter::repeat(Parcel { inside: Touchy }));
        bolt slow = Slow;
        parcels => slow by shuffle;
    };
    let running = start("touchy", topology);
    assert_eq!(sample(&Site::of(&running), "touchy", "parcels")[0]["fields"][0]["name"], "(panic)");
    let acked = running.metrics()["parcels"].total.acked;
    let later = poll_until(|| running.metrics(), |now| now["parcels"].total.acked > acked + 20);
    assert_eq!((later.status, later["parcels"].total.failed), (Status::Active, 0));
}
