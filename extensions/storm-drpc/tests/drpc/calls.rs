//! Calls in this process.

use std::thread;

use storm_cluster::{PeerList, Secret};
use storm_local::{Checkpoints, LocalCluster};
use storm_stream::{Flow, Window};
use test_support::{Counting, free_addresses};

use crate::support::*;

#[test]
fn every_reply_is_folded_with_trees_without_them_and_with_checkpoints() {
    let stateful = Config::default().checkpoints(Checkpoints::memory().every(ms(1)));
    for config in [Config::default(), Config::default().acking(false), stateful] {
        let function = sum("triangle");
        let running = submit(config.workers(2), triangles(&function));
        for end in [0, 1, 2, 12, 14, 100_000] {
            assert_eq!(function.call(end), Ok(end * (end + 1) / 2));
        }
        let error = function.call(13).unwrap_err();
        assert_mentions(error, &["`triangle`", "bolt `up_to`", "that is unlucky"]);
        let report = running.kill(FOREVER).unwrap();
        assert_eq!((report.acked, report.failed, report.errors), (6, 1, 1));
    }
}

#[test]
fn a_request_counts_as_in_flight_until_the_topology_is_done_with_it() {
    let (function, keep) = (sum("held").max_in_flight(2), Keep::new());
    let _running = kept(&function, &keep);
    let (hasty, timeout) =
        (function.clone().deadline(ms(20)), CallError::Timeout("held".into(), ms(20)));
    (0..2).for_each(|_| eventually(|| hasty.call(1) == Err(timeout.clone())));
    assert_eq!(function.call(1), Err(CallError::Busy("held".into(), 2)));

    keep.ack(2);
    thread::scope(|scope| {
        scope.spawn(|| keep.ack(1));
        eventually(|| function.call(1) == Ok(0));
    });
}

#[test]
fn a_request_that_no_spout_takes_is_withdrawn() {
    let function = sum("idle").max_in_flight(1);
    let cluster = LocalCluster::new();
    let running = cluster.submit_inactive("test", Config::default(), triangles(&function)).unwrap();
    for _ in 0..3 {
        let error = function.clone().deadline(ms(5)).call(1).unwrap_err();
        assert_eq!(error, CallError::NotTaken("idle".into(), ms(5)));
    }
    running.activate().unwrap();
    assert_eq!(function.call(3), Ok(6));
    assert_eq!(running.kill(FOREVER).unwrap().emitted, 1);
}

#[test]
fn a_function_is_unavailable_unless_a_topology_runs_it() {
    let (function, keep) = (sum("gone"), Keep::new());
    let unavailable = Err(CallError::Unavailable("gone".into()));
    assert_eq!(function.call(1), unavailable);
    let running = kept(&function, &keep);
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(function.call(1), unavailable));
        keep.0.wait_for(1);
        running.kill(Duration::ZERO).unwrap();
    });
    assert_eq!(function.call(1), unavailable);
    let _again = submit(Config::default(), triangles(&function));
    assert_eq!(function.call(3), Ok(6));
}

#[test]
fn a_panic_in_the_fold_or_a_reply_of_another_type_fails_only_its_request() {
    let add = |sum: &mut u64, reply: u64| *sum += 6 / (5 - reply);
    let function = Function::new("brittle", add, |sum| 60 / sum).deadline(FOREVER);
    let _running = submit(Config::default(), triangles(&function));
    assert_mentions(function.call(5).unwrap_err(), &["divide by zero"]);
    assert_mentions(function.call(0).unwrap_err(), &["divide by zero"]);
    assert_eq!(function.call(2), Ok(20));

    let texts = Function::<u64, String, ()>::new("texts", |(): &mut (), _| {}, |()| ());
    let crossed = topology! {
        spout requests = texts.requests();
        bolt replies = function.replies();
        requests => replies by shuffle;
    };
    let _crossed = submit(Config::default(), crossed);
    assert_mentions(
        texts.deadline(FOREVER).call(1).unwrap_err(),
        &["not a `alloc::string::String`"],
    );
}

#[test]
fn a_reply_that_no_request_led_to_is_an_error() {
    let topology = topology! {
        spout numbers = Counting::below(1);
        bolt replies = sum("any").replies();
        numbers => replies by shuffle;
    };
    let error = submit(Config::default().checkpoints(Checkpoints::memory()), topology).wait();
    assert_mentions(error.unwrap_err(), &["`replies`", "belongs to no request"]);
}

#[test]
fn a_transient_error_is_an_outage() {
    let (function, keep) = (sum("away"), Keep::new());
    let _running = kept(&function, &keep);
    thread::scope(|scope| {
        scope.spawn(|| keep.take(1).remove(0).fail_with(Fault::transient("the database is away")));
        assert!(
            matches!(function.call(1), Err(CallError::Outage(_, cause)) if cause.contains("is away"))
        );
    });
}

#[test]
fn a_chain_answers_from_its_state_and_refuses_to_count_or_window_a_request() {
    let [read, counted, windowed] = ["read", "counted", "windowed"].map(sum);
    let flow = Flow::new();
    let numbers = flow.source("numbers", Counting::below(100));
    let counts = numbers.key_by(|number| number % 10).count("counts");
    let found = flow.source("reads", read.requests()).key_by(|&digit| digit).query("query", counts);
    found.map(|(_, count)| count.unwrap_or(0)).sink("found", read.replies());
    let tally = flow.source("tallies", counted.requests()).key_by(|&it| it).count("tally");
    tally.map(|(_, count)| count).sink("tallied", counted.replies());
    let pairs =
        flow.source("halves", windowed.requests()).key_by(|&it| it).window(Window::count(2));
    pairs.count("pairs").map(|window| window.value).sink("paired", windowed.replies());
    let running = submit(Config::default(), flow.build());
    eventually(|| read.call(3) == Ok(10));
    for function in [counted, windowed] {
        assert_mentions(function.call(3).unwrap_err(), &["could be no request's replies"]);
    }
    running.kill(FOREVER).unwrap();
}

/// Counts the numbers by their last digit, and tells a request the count. It panics if asked for 10.
#[derive(Clone)]
struct Digits;

#[bolt]
impl Digits {
    #[input]
    fn note(&mut self, (_digit,): (u64,), count: &mut State<u64, u64>) {
        *count.or_default() += 1;
    }

    #[input]
    fn ask(&mut self, digit: u64, count: &State<u64, u64>, out: &mut Out<u64>) {
        assert!(digit < 10, "that is no digit");
        out.emit(count.get().copied().unwrap_or(0));
    }
}

#[derive(Clone)]
struct LastDigit;

#[bolt]
impl LastDigit {
    fn execute(&mut self, number: u64, out: &mut Out<(u64,)>) {
        out.emit((number % 10,));
    }
}

#[test]
fn any_worker_reads_state_in_all_and_a_bad_request_costs_the_state_nothing() {
    let (folder, addresses) = (tempfile::tempdir().unwrap(), free_addresses::<2>());
    let workers = [0, 1].map(|worker| {
        let function = sum("counts");
        let topology = topology! {
            spout numbers = Counting::below(1_000);
            spout requests(executors = 2) = function.requests();
            bolt last = LastDigit;
            bolt up_to(executors = 2) = UpTo;
            bolt digits(executors = 4) = Digits;
            bolt replies = function.replies();
            numbers => last by shuffle;
            last => digits by fields(0);
            requests => up_to by shuffle;
            up_to => digits by fields(self);
            digits => replies by shuffle;
        };
        let config =
            Config::default().checkpoints(Checkpoints::folder(folder.path()).every(ms(20)));
        let peers = PeerList::new(&addresses, worker, Secret::new(&"s".repeat(32)).unwrap());
        (function, peers.submit("test", config, topology).unwrap())
    });
    let are_right = || workers.iter().all(|(function, _)| function.call(9) == Ok(900));
    eventually(are_right);
    // The bolt kept no copies, so its first panic rolls back. That races with the news of the failure.
    let error = workers[0].0.call(10).unwrap_err();
    assert!(matches!(error, CallError::Unavailable(_) | CallError::Failed(..)), "{error}");
    eventually(are_right);
    assert_mentions(workers[1].0.call(10).unwrap_err(), &["`digits`", "that is no digit"]);
    assert!(are_right());
    assert_eq!(workers[0].1.kill(FOREVER).unwrap().metrics.rollbacks, 1);
}
