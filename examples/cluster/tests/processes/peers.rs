use std::fs;
use std::process::Command;

use test_support::free_addresses;

use crate::support::*;

fn as_worker<'a>(command: &'a mut Command, peers: &str, worker: usize) -> &'a mut Command {
    command
        .env("STORM_PEERS", peers)
        .env("STORM_WORKER", worker.to_string())
        .env("STORM_SECRET", "s".repeat(32))
}

fn start(mut command: Command, evidence: &Evidence, peers: &str, worker: usize) -> Process {
    Process::start(as_worker(command.arg(evidence.path("")).args(["digits", "2"]), peers, worker))
}

fn loopback_peers() -> String {
    free_addresses::<2>().map(|address| address.replace("127.0.0.1", "localhost")).join(", ")
}

#[test]
fn the_example_counts_words_on_two_processes() {
    let (evidence, peers) = (Evidence::new(), loopback_peers());
    fs::write(evidence.path("text"), "\u{feff}the rain\r\n\r\nthe storm and the rain").unwrap();
    let mut workers = [0, 1].map(|worker| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cluster-word-count"));
        Process::start(as_worker(command.arg(evidence.path("text")), &peers, worker))
    });
    let output = workers.each_mut().map(Process::output).concat();
    let mut counts: Vec<_> = output.lines().collect();
    counts.sort();
    assert_eq!(counts, ["and : 1", "rain : 2", "storm : 1", "the : 3"]);
}

#[test]
fn a_killed_worker_is_replaced_and_every_number_arrives() {
    let (evidence, peers) = (Evidence::new(), loopback_peers());
    let [mut first, second] =
        [0, 1].map(|worker| start(Command::new(SUBJECT), &evidence, &peers, worker));
    evidence.await_flow();
    drop(second);
    let mut second = start(Command::new(SUBJECT), &evidence, &peers, 1);
    evidence.await_flow();
    evidence.stop();
    for line in [first.last_line(), second.last_line()] {
        assert!(line.starts_with("error: worker 1 died during the run"), "{line}");
    }
    evidence.assert_every_number_was_stored();
    assert!(evidence.lines("counts").is_empty());
}

#[test]
fn a_rolling_restart_loses_nothing() {
    let (evidence, peers) = (Evidence::new(), loopback_peers());
    let start = |worker| start(Command::new(SUBJECT), &evidence, &peers, worker);
    let mut workers = [0, 1].map(start);
    evidence.await_flow();
    for (number, worker) in workers.iter_mut().enumerate() {
        worker.signal("TERM");
        assert_eq!(worker.last_line(), "left, drained: true");
        *worker = start(number);
        // Its spout is the third, or the fourth, to start.
        wait_until("it is back", || {
            evidence.lines("activations").iter().filter(|it| *it == "on").count() == number + 3
        });
        (0..2).for_each(|_| evidence.await_flow());
    }
    workers[0].signal("INT");
    for line in workers.each_mut().map(Process::last_line) {
        assert!(line.starts_with("Killed with"), "{line}");
    }
    evidence.assert_every_number_was_stored();
}

#[test]
fn another_build_is_refused() {
    let (evidence, peers) = (Evidence::new(), loopback_peers());
    let other = evidence.path("other-build");
    // Another process writes it, or one that this one forks meanwhile could keep it busy.
    let mut copy = Command::new("sh");
    assert!(
        copy.args(["-c", r#"cp "$0" "$1" && echo >> "$1""#, SUBJECT])
            .arg(&other)
            .status()
            .unwrap()
            .success()
    );
    let mut workers = [(0, SUBJECT.into()), (1, other)]
        .map(|(at, it)| start(Command::new(it), &evidence, &peers, at));
    for line in workers.each_mut().map(Process::last_line) {
        assert!(line.contains("different builds"), "{line}");
    }
}

/// Two network namespaces, joined by one cable.
struct Hosts(&'static str);

impl Hosts {
    fn start(name: &'static str, evidence: &Evidence) -> (Self, [Process; 2]) {
        shell(&format!(
            "set -e; ip netns add {name}0; ip netns add {name}1
            ip link add cable netns {name}0 type veth peer name cable netns {name}1
            for host in 0 1; do
              ip -n {name}$host address add 10.0.0.1$host/24 dev cable
              ip -n {name}$host link set cable up
            done"
        ));
        let workers = [0, 1].map(|worker| {
            let mut command = Command::new("ip");
            command.args(["netns", "exec", &format!("{name}{worker}"), SUBJECT]);
            start(command, evidence, "10.0.0.10:7000,10.0.0.11:7000", worker)
        });
        (Self(name), workers)
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        shell(&format!("ip netns delete {0}0; ip netns delete {0}1", self.0));
    }
}

#[test]
#[ignore = "needs root, for network namespaces: run .ci/cluster"]
fn a_partition_heals() {
    let evidence = Evidence::new();
    let (_hosts, mut workers) = Hosts::start("storm-partition", &evidence);
    evidence.await_flow();
    shell("ip -n storm-partition1 link set cable down");
    // That comes only after the connections have been given up.
    wait_until("trees time out", || evidence.path("failures").exists());
    shell("ip -n storm-partition1 link set cable up");
    evidence.await_flow();
    evidence.stop();
    for line in workers.each_mut().map(Process::last_line) {
        assert!(line.starts_with("InputEnded") && !line.contains(" 0 failed"), "{line}");
    }
    evidence.assert_every_number_was_stored();
}

#[test]
#[ignore = "needs root, for network namespaces: run .ci/cluster"]
fn a_slow_link_slows_the_spouts_and_replays_nothing() {
    let evidence = Evidence::new();
    let (_hosts, mut workers) = Hosts::start("storm-slow", &evidence);
    shell(
        "for host in 0 1; do tc -n storm-slow$host qdisc add dev cable root tbf rate 256kbit burst 2k latency 400ms; done",
    );
    // More than a timeout passes at this rate.
    (0..3).for_each(|_| evidence.await_flow());
    evidence.stop();
    assert_eq!(workers.each_mut().map(Process::last_line), ["InputEnded with 0 failed"; 2]);
    evidence.assert_exact_counts();
    let sent = shell("tc -s -n storm-slow0 qdisc show dev cable");
    assert!(!sent.contains("overlimits 0 "), "the link was never the limit: {sent}");
}
