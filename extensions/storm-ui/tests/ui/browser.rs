//! The page, in Chromium.

use crate::support::chromium::Browser;
use crate::support::http::Site;
use crate::support::topologies::{CARD, ONE_EXECUTOR, shop, start};
use crate::support::until;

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
    until(shown_rate, |rate| (1.0..=1.2 * ONE_EXECUTOR).contains(rate));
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
    until(shown_rate, |rate| *rate > 2.0 * ONE_EXECUTOR);

    browser.click(".node", "price");
    browser.click("button", "Sample tuples");
    browser.see("[aria-label='Sampled tuples']", "card redacted");
    assert!(!browser.texts("body")[0].contains(CARD));
    assert_eq!(browser.texts("table[aria-label=Tasks] tbody tr").len(), 4);
    browser.screenshot("component");
    browser.assert_console_is_clean();
}
