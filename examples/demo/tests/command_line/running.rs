//! `run` and `worker`, and how they end.

use std::net::TcpListener;

use rustix::process::Signal;
use test_support::free_addresses;

use crate::support::{Process, http, run, subject};

const UI: &str = "The UI is at ";

fn flowing(arguments: &str) -> Process {
    let mut process = Process::start(&mut subject(arguments));
    process.line("flowing");
    process
}

#[test]
fn a_run_ends_with_its_input() {
    let ended = run(&mut subject("run --count 20"));
    assert_eq!(ended.expect(0, &["finished", "20 emitted, 20 acked"]).total("executed"), 20);
}

#[test]
fn a_failure_is_told_and_fails_the_process() {
    run(&mut subject("run --fail-to-prepare")).expect(1, &["error: bolt `sink`", "no database"]);
    run(&mut subject("run --require db.url")).expect(1, &["error: db.url is missing"]);
    run(&mut subject("run --name a/b")).expect(2, &["cannot name a topology"]);
}

#[test]
fn debug_logs_to_standard_error_unless_filtered_out() {
    let command = || subject("run --count 1 -c topology.debug=true");
    assert!(run(&mut command()).expect(0, &[]).stderr.contains("storm::debug"));
    run(command().env("RUST_LOG", "warn")).expect(0, &["1 acked"]).without("storm::debug");
}

#[test]
fn a_signal_drains_every_tuple() {
    for (signal, code) in [(Signal::TERM, 0), (Signal::INT, 130)] {
        let process = flowing("run --drain 100");
        process.signal(signal);
        let ended = process.end();
        let executed = ended.total("executed");
        ended.expect(code, &[&format!(" {executed} emitted, {executed} acked, 0 failed")]);
    }
}

#[test]
fn a_drain_that_is_cut_short_is_a_failure() {
    let process = flowing("run --hoard --drain 0");
    process.signal(Signal::TERM);
    process.end().expect(1, &["error: "]);

    let mut process = flowing("run --hoard --drain 9999 -c topology.message.timeout.secs=9999");
    process.signal(Signal::TERM);
    process.line("Draining for up to 9999s");
    process.signal(Signal::INT);
    process.end().expect(1, &["error: "]);
}

#[test]
fn the_ui_takes_its_token_from_the_environment_and_can_kill_the_run() {
    let token = "correct-horse-battery";
    let mut process = Process::start(subject("run --ui 127.0.0.1:0").env("STORM_UI_TOKEN", token));
    let url = process.line(UI) + "/api/v1/topology";
    assert_eq!(http(&format!("{url}/summary"), None, None).0, 401);
    assert_eq!(http(&format!("{url}/subject/kill/100"), Some(token), Some("")).0, 200);
    process.end().expect(0, &["was stopped"]).without(token);
}

#[test]
fn a_ui_that_cannot_be_served_stops_the_run_before_it_begins() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    run(subject("run --ui").arg(&address)).expect(1, &[&address]).without("flowing");
    run(&mut subject("run --ui 0.0.0.0:0")).expect(2, &["STORM_UI_TOKEN"]).without("flowing");
    run(&mut subject("run --ui input.txt")).expect(2, &["write it as HOST:PORT"]);
}

fn worker(peers: &str, number: &str) -> Process {
    let mut command = subject("worker --drain 100 --ui 127.0.0.1:0");
    command.envs([("STORM_PEERS", peers), ("STORM_WORKER", number)]);
    Process::start(command.env("STORM_SECRET", "s".repeat(32)))
}

#[test]
fn sigterm_to_every_worker_drains_them_all() {
    let peers = free_addresses::<2>().join(",");
    let [mut first, mut second] = ["0", "1"].map(|number| worker(&peers, number));
    first.line("flowing");
    second.line("flowing");
    let (_, summary) = http(&(second.line(UI) + "/api/v1/topology/summary"), None, None);
    assert_eq!(summary["topologies"][0]["workersTotal"], 2);

    second.signal(Signal::TERM);
    first.signal(Signal::TERM);
    let (first, second) = (first.end(), second.end());
    let executed = first.total("executed") + second.total("executed");
    let summary = format!(" {executed} emitted, {executed} acked, 0 failed");
    first.expect(0, &[&summary]);
    second.expect(0, &["was stopped"]);
}

#[test]
fn sigterm_to_one_worker_has_it_leave_and_ctrl_c_ends_them_all() {
    let peers = free_addresses::<2>().join(",");
    let [mut first, second] = ["0", "1"].map(|number| worker(&peers, number));
    first.line("flowing");
    first.signal(Signal::TERM);
    first.end().expect(0, &["has left `subject`. Any others wait"]).without("executed");

    let mut first = worker(&peers, "0");
    first.line("flowing");
    first.signal(Signal::INT);
    first.end().expect(130, &["was stopped"]);
    second.end().expect(0, &["was stopped"]);
}

#[test]
fn a_worker_says_which_variable_it_lacks() {
    run(&mut subject("worker")).expect(2, &["set STORM_PEERS"]);
}
