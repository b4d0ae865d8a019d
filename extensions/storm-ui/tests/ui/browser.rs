//! The page, in Chromium.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;
use storm_core::State;
use storm_local::metrics::Status;
use storm_local::{LocalCluster, Reliable};
use storm_macros::{bolt, topology};
use tempfile::TempDir;
use test_support::poll_until;

use crate::support::chromium::{Browser, ENTER, ESCAPE, TAB};
use crate::support::http::{Site, TOKEN};
use crate::support::proxy;
use crate::support::topologies::{
    AWKWARD, CARD, ONE_EXECUTOR, awkward, broken, config, cycles, markets, shop, start,
};
use crate::support::troubles::{self, Ledger, Switch, fan_out, slow};
use crate::workers::two_workers;

/// How many of the graph's boxes overlap another, and the least height of a name, in pixels.
const LEGIBILITY: &str = "(() => {
    const all = (selector) => [...document.querySelectorAll(selector)]
        .map((it) => it.getBoundingClientRect());
    const boxes = all('.node .box, .label rect');
    const meet = (a, b) => a !== b
        && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return {
        overlaps: boxes.filter((a) => boxes.some((b) => meet(a, b))).length,
        height: Math.min(...all('.node .name').map((it) => it.height)),
    };
})()";

#[track_caller]
fn assert_legible(browser: &Browser) {
    let found = browser.eval(LEGIBILITY);
    assert!(found["overlaps"] == 0 && found["height"].as_f64() >= Some(10.0), "{found}");
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn the_bottleneck_is_found_and_rebalanced_and_throughput_rises() {
    let running = start("shop", shop());
    let site = Site::of(&running);
    let browser = Browser::open(&site.0.url());
    let shown_rate = || {
        let text = browser.texts(".node:nth-of-type(2) text")[2].clone();
        text.strip_suffix("/s").unwrap().parse::<f64>().unwrap()
    };
    browser.see(".findings", "price is the bottleneck");
    browser.see(".findings", "the address is incomplete");
    browser.see(".node.bottleneck.hot", "price");
    browser.see(".label.held", "to price by shuffle, backpressured");
    browser.see(".label", "fields(customer)");
    poll_until(shown_rate, |rate| (1.0..=1.2 * ONE_EXECUTOR).contains(rate));
    assert_legible(&browser);
    browser.screenshot("topology");

    browser.click(".findings button", "Rebalance");
    browser.eval("document.querySelector('dialog input').select()");
    browser.press("4");
    browser.screenshot("rebalance");
    assert_eq!(running.metrics()["price"].executors, 1);
    browser.click("dialog button", "Rebalance");
    browser.see("#notice", "Rebalanced shop");
    assert_eq!(running.metrics()["price"].executors, 4);
    poll_until(shown_rate, |rate| *rate > 2.0 * ONE_EXECUTOR);

    browser.click(".node", "price");
    browser.click("button", "Sample tuples");
    browser.see("[aria-label='Sampled tuples']", "card redacted");
    assert!(!browser.texts("body")[0].contains(CARD));
    assert_eq!(browser.texts("table[aria-label=Tasks] tbody tr").len(), 4);
    browser.screenshot("component");
    browser.assert_console_is_clean();
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn the_keyboard_alone_gives_the_token_and_steers_and_each_action_asks_first() {
    let running = start("shop", shop());
    let site = Site::with_token(&running);
    let browser = Browser::open(&site.0.url());
    let tab_to = |text: &str| {
        let step = || {
            browser.press(TAB);
            browser.focused()
        };
        poll_until(step, |focused| focused == text);
    };
    let answer = |keys: &[&str]| {
        browser.press(&keys.concat());
        poll_until(|| browser.texts("dialog"), Vec::is_empty);
    };
    browser.see("h1", "needs its token");
    poll_until(|| browser.eval("document.activeElement.name"), |name| name == "token");
    browser.press(&format!("{}{ENTER}", &TOKEN[..5]));
    browser.see("[role=alert]", "wrong");
    browser.screenshot("token");
    browser.press(&format!("{}{ENTER}", &TOKEN[5..]));
    browser.see("h1", "shop");

    tab_to("Deactivate");
    answer(&[ENTER, ESCAPE]);
    // The focus has to outlast an update of the figures.
    let facts = browser.texts(".facts");
    poll_until(|| browser.texts(".facts"), |now| *now != facts);
    assert_eq!((&*browser.focused(), running.metrics().status), ("Deactivate", Status::Active));
    answer(&[ENTER, TAB, ENTER]);
    browser.see(".findings", "inactive");
    assert_eq!((&*browser.focused(), running.metrics().status), ("Activate", Status::Inactive));
    answer(&[ENTER, TAB, ENTER]);
    browser.see(".heading button", "Deactivate");

    tab_to("Kill");
    answer(&[ENTER, ENTER]);
    assert_eq!(running.metrics().status, Status::Active);
    answer(&[ENTER, TAB, ENTER]);
    browser.see(".findings", "has ended");
    assert!(running.wait().unwrap().drained);

    drop(site);
    browser.see("header [role=alert]", "these figures are final");
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn fifty_components_and_cycles_are_legible_in_both_themes() {
    let cluster = LocalCluster::new();
    cluster.submit("markets", config().workers(3), markets()).unwrap();
    let cycles = cluster.submit_inactive("cycles", config(), cycles()).unwrap();
    let site = Site::of(&cluster);
    cycles.activate().unwrap();
    let browser = Browser::open(&site.0.url());
    browser.see("table", "price-de");
    browser.screenshot("overview");

    browser.click("td a", "markets");
    browser.see(".findings", "price-de is the bottleneck");
    assert_eq!(browser.texts(".node").len(), 50);
    assert_legible(&browser);
    browser.click("[aria-label=Bolts] th button", "Capacity");
    browser.see("[aria-label=Bolts] tr:first-child td:first-child", "price-de");
    browser.click(".window a", "All time");
    browser.see(".window a[aria-current]", "All time");
    browser.screenshot("fifty");
    let backgrounds = ["dark", "light"].map(|scheme| {
        browser.prefer(scheme);
        browser.eval("getComputedStyle(document.body).backgroundColor")
    });
    assert_eq!(backgrounds, ["rgb(13, 16, 22)", "rgb(244, 245, 248)"]);

    browser.go(&format!("{}/#topology=cycles", site.0.url()));
    browser.see(".label", "↺ global");
    browser.see(".window", "the whole run");
    browser.see("[aria-label=Spouts] td:nth-child(3)", "100");
    assert_legible(&browser);
    browser.screenshot("cycles");
    browser.assert_console_is_clean();
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn names_errors_and_tuples_stay_text() {
    let site = Site::of(&start("<b>bold", awkward()));
    let browser = Browser::open(&site.0.url());
    let markup = || browser.texts("main img, h1 b");
    browser.see("h1", "<b>bold");
    browser.see("[aria-label='Last errors']", AWKWARD);
    assert!(markup().is_empty());

    browser.click("[aria-label=Bolts] a", AWKWARD);
    browser.see("h1", AWKWARD);
    browser.click("button", "Sample tuples");
    browser.see("[aria-label='Sampled tuples']", "<img src=x onerror=alert(1)>");
    assert!(markup().is_empty());
    browser.screenshot("awkward");
    browser.assert_console_is_clean();
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn a_lost_worker_and_a_failed_run_are_spelt_out() {
    let [stays, leaves] = two_workers();
    poll_until(|| stays.metrics()["ship"].total.failed, |failed| *failed > 0);
    let site = Site::of(&stays);
    let browser = Browser::open(&site.0.url());
    drop(leaves);
    browser.see(".findings", "Worker 1 is out of reach");
    browser.click(".node", "ship");
    browser.see("[aria-label='Own metrics']", "basket");
    browser.screenshot("outage");

    let site = Site::of(&start("broken", broken()));
    browser.go(&site.0.url());
    browser.see(".findings", "the database is missing");
    assert!(browser.texts(".heading button").is_empty());
    browser.screenshot("failed");
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn another_sites_page_can_neither_read_nor_act() {
    let running = start("shop", shop());
    let site = Site::of(&running);
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let other_url = format!("http://{}", other.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in other.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let page = "HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<h1>Elsewhere</h1>";
            drop(stream.write_all(page.as_bytes()));
        }
    });
    let browser = Browser::open(&other_url);
    browser.see("h1", "Elsewhere");

    let shop = format!("{}/api/v1/topology/shop", site.0.url());
    let read = browser.eval(&format!("fetch('{shop}').then((it) => it.text(), () => null)"));
    assert_eq!(read, json!(null));
    let form = format!("{{ method: 'post', action: '{shop}/kill/0' }}");
    browser.eval(&format!(
        "document.body.appendChild(Object.assign(document.createElement('form'), {form})).submit()"
    ));
    browser.see("body", "403 Forbidden");
    assert_eq!(running.metrics().status, Status::Active);
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn behind_a_proxys_prefix_it_shows_and_steers_and_undoes_nobody_elses_rebalance() {
    let running =
        LocalCluster::new().submit("summary", config(), slow(&Switch::default())).unwrap();
    let site = Site::with_token(&running);
    let url = proxy::serve("/tools/storm", site.0.address());
    let browser = Browser::open(&url);
    let give_token = || {
        browser.click("input", "");
        browser.press(&format!("{TOKEN}{ENTER}"));
    };
    give_token();
    browser.see("h1", "summary");
    browser.click(".node", "slow");
    browser
        .see("[aria-label='Own metrics']", "task 2: 0.9 · task 3: 0.9 · task 4: 0.9 · task 5: 0.9");
    browser.see("[aria-label='Own metrics']", "task 2: 0.0004");

    browser.click(".heading button", "Rebalance");
    running.rebalance("slow", 3).unwrap();
    browser.click("dialog button", "Rebalance");
    browser.see("dialog [role=alert]", "rebalanced from 1 to 3 meanwhile");
    assert_eq!(running.metrics()["slow"].executors, 3);
    browser.press(ESCAPE);
    browser.click("nav a", "summary");
    browser.click(".heading button", "Deactivate");
    browser.click("dialog button", "Deactivate");
    browser.see(".heading .badge", "inactive");

    browser.go(&format!("{url}#topology=summary&window=5"));
    browser.see("main [role=alert]", "There is no window 5; choose from");
    browser.eval("sessionStorage.clear()");
    browser.see("h1", "needs its token");
    drop(site);
    give_token();
    browser.see("header [role=alert]", "No answer");
    assert!(browser.texts("main [role=alert]").is_empty());
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn a_wide_graph_has_whole_names_with_labels_beside_them_and_fits_a_phone() {
    /// How far the label that is furthest from its bolt is, across the flow.
    const STRAY: &str =
        "Math.max(...[...document.querySelectorAll('.label rect')].map((label, at) => {
        const middle = (it) => it.getBoundingClientRect().y + it.getBoundingClientRect().height / 2;
        return Math.abs(middle(label) - middle(document.querySelectorAll('.node .box')[at + 1]));
    }))";
    const OVERFLOW: &str = "[...document.querySelectorAll('html, .graph')].map((it) => it.scrollWidth > it.clientWidth)";
    let names = (0..36).map(|number| format!("enrich_customer_profile_{number}"));
    let site = Site::of(&troubles::start(fan_out(names.clone().map(|name| (name, 3)))));
    let browser = Browser::open(&site.0.url());
    browser.see(".findings", "more findings");
    assert_eq!(browser.texts(".node .name")[1..], Vec::from_iter(names));
    assert!(browser.eval(STRAY).as_f64() < Some(2.0));
    assert_legible(&browser);
    browser.screenshot("fan-out");

    browser.set_width(390);
    poll_until(|| browser.eval(OVERFLOW), |overflows| *overflows == json!([false, false]));
    browser.screenshot("phone");
    browser.click(".zoom button", "+");
    assert_eq!(browser.eval(OVERFLOW), json!([false, true]));
    browser.click(".zoom button", "Fit");
    assert_eq!(browser.eval("document.querySelector('.graph').clientHeight < innerHeight"), true);
    browser.click(".findings button", "Show all");
    poll_until(|| browser.texts(".findings li").len(), |&shown| shown >= 36);
    browser.assert_console_is_clean();
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn checkpoints_state_and_event_time_are_shown() {
    let (folder, ledger) = (TempDir::new().unwrap(), Ledger::default());
    let site = Site::of(&ledger.restart(folder.path()));
    let browser = Browser::open(&site.0.url());
    browser.see("[aria-label=Checkpoints] dd", " ago");
    browser.see("[aria-label=Restores]", "it carried on from an earlier run");
    browser.see("table[aria-label='State and event time']", "StateWatermarkLagLateDead letters");
    browser.see(".findings", "late event");
    browser.screenshot("stateful");

    ledger.hangs.set(true);
    browser.see(".findings", "A checkpoint is stuck");
    browser.see("[aria-label=Checkpoints]", "waits for task 2 of totals");
    browser.screenshot("stuck");
    browser.click(".node", "totals");
    browser.see("table[aria-label='State and event time']", " UTC");
    browser.screenshot("stateful-component");
    ledger.hangs.set(false);
    browser.assert_console_is_clean();
}

#[test]
#[ignore = "needs Chromium: run .ci/ui"]
fn a_key_is_looked_up_and_its_value_stays_text_with_all_its_digits() {
    #[derive(Clone)]
    struct Keep;

    #[bolt]
    impl Keep {
        fn execute(&mut self, name: String, kept: &mut State<String, (String, u64)>) {
            kept.set((name, u64::MAX));
        }
    }

    let name = r#"<b>"a&b"</b>"#;
    let (sender, names) = std::sync::mpsc::channel();
    let topology = topology! {
        spout names = Reliable::iter(names);
        bolt keep = Keep;
        names => keep by fields(self);
    };
    let running = start("names", topology);
    sender.send(name.to_owned()).unwrap();
    poll_until(|| running.metrics()["keep"].total.executed, |&executed| executed == 1);
    let site = Site::of(&running);
    let browser = Browser::open(&site.0.url());
    browser.click(".node", "keep");
    browser.click(".lookup input", "");
    browser.press(&format!("{name}{ENTER}"));
    browser.see(".looked-up", r#""<b>\"a&b\"</b>""#);
    browser.see(".looked-up", "18446744073709551615");
    browser.see("[aria-label='Its value']", "No checkpoint was known to have the same");
    browser.screenshot("lookup");
    browser.press(&format!("s{ENTER}"));
    browser.see("[aria-label='Its value']", "kept had nothing for");
    browser.assert_console_is_clean();
}
