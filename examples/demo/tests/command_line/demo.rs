//! The demo does what its documentation says.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::{Process, demo, http, run};

#[test]
fn every_good_click_is_counted_once_though_lookups_fail() {
    let ended = run(&mut demo("run --clicks 2000 --lookup-ms 0"));
    let ended = ended.expect(0, &["2000 acked", "the location service timed out"]);
    // One line in fifty is garbled, and the others count for a page and for a country.
    assert_eq!((ended.total("/"), ended.total("")), (1_960, 2 * 1_960));
}

#[test]
fn the_ui_names_the_bottleneck_which_has_room_to_grow() {
    let mut process = Process::start(&mut demo("run --ui 127.0.0.1:0 --drain 100"));
    let url = process.line("The UI is at ") + "/api/v1/topology/demo";
    let is_found = (0..1_200).any(|_| {
        sleep(Duration::from_millis(100));
        http(&url, None, None).1["bottleneck"] == "locate"
    });
    assert!(is_found);

    let body = r#"{"rebalanceOptions":{"executors":{"locate":8}}}"#;
    assert_eq!(http(&format!("{url}/rebalance/0"), None, Some(body)).0, 200);
    process.signal(Signal::TERM);
    process.end().expect(0, &["was stopped"]);
}

#[test]
fn its_graph_shows_streams_and_keys() {
    let edges = [r#"n1 -->|"rejected<br>shuffle"| n6"#, r#"n2 -->|"fields(page)"| n3"#];
    run(&mut demo("graph")).expect(0, &edges);
}
