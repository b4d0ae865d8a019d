//! `--state`, savepoints and `check`.

use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::support::{Process, http, run, subject};

fn stateful(owner: &str, arguments: &str) -> Command {
    let mut command = subject(arguments);
    command.env("SUBJECT_OWNER", owner);
    command
}

#[test]
fn a_run_resumes_from_the_folder_with_the_programs_period_and_owner() {
    let directory = TempDir::new().unwrap();
    let run = |owner, arguments| run(stateful(owner, arguments).current_dir(&directory));
    run("a", "run --state kept --count 100").expect(0, &["every 20ms", "counted 100"]);
    run("a", "run --state kept --count 130 -c topology.state.checkpoint.interval.ms=7")
        .expect(0, &["every 7ms", "counted 130", " 30 emitted"]);
    run("b", "run --state kept --count 130").expect(1, &["belongs to \"a\""]);
}

#[test]
fn check_says_whether_a_build_can_start_and_the_running_one_carries_on() {
    let directory = TempDir::new().unwrap();
    let start = |arguments: &str| Process::start(stateful("a", arguments).current_dir(&directory));
    start("check --state kept --count 1").end().expect(1, &["has no checkpoint", "cannot start"]);
    assert!(!directory.path().join("kept").exists());
    start("run --state kept --count 100").end().expect(0, &[]);
    let mut running = start("run --state kept --count 130 --linger");
    running.line("at the end");

    start("check --state kept --count 1")
        .end()
        .expect(0, &["can start from"])
        .without("at the end");
    let refused = start("check --state kept --count 1 --as-text").end();
    refused.expect(1, &["`count`", "u64", "String", "discard(\"count.count\")", "cannot start"]);
    start("check --count 1").end().expect(2, &["`--state DIR_OR_URL`"]);
    running.signal(Signal::TERM);
    running.end().expect(0, &["counted 130", "was stopped"]);
}

#[test]
fn savepoints_are_taken_over_http_and_started_from() {
    let directory = TempDir::new().unwrap();
    let start = |arguments: &str| Process::start(stateful("a", arguments).current_dir(&directory));
    let mut running = start("run --state kept --count 100 --linger --ui 127.0.0.1:0");
    let url = running.line("The UI is at ") + "/api/v1/topology/subject";
    running.line("at the end");
    let post = |path: &str| http(&format!("{url}/{path}"), None, Some("")).0;
    let paths =
        ["savepoint/one", "savepoint/one", "savepoint/..%2Fup", "stop/30/a%20b", "stop/30/last"];
    assert_eq!(paths.map(post), [200, 409, 400, 400, 200]);
    running.end().expect(0, &["was stopped"]);

    start("run --state kept --count 150").end().expect(0, &[" 50 emitted"]);
    for name in ["one", "last"] {
        start(&format!("check --state kept --count 1 --from-savepoint {name}"))
            .end()
            .expect(0, &[]);
        let ended = start(&format!("run --state kept --count 120 --from-savepoint {name}")).end();
        ended.expect(0, &["counted 120", " 20 emitted"]);
    }
    start("run --state kept --count 1 --from-savepoint two").end().expect(1, &["`last`", "`one`"]);
    start("run --count 1 --from-savepoint one").end().expect(2, &["needs `--state`"]);
    start("run --count 1 --state kept --repeat-output")
        .end()
        .expect(2, &["needs `--from-savepoint"]);
}

#[test]
fn a_place_that_would_not_keep_the_state_is_refused() {
    for (arguments, problem) in [
        ("run --state gs://bucket/prefix", "a folder or an s3:// URL"),
        ("worker --state gs://bucket/prefix", "a folder or an s3:// URL"),
        ("run --state=", "a value is required"),
        (
            "run --state s3:/bucket",
            if cfg!(feature = "s3") { "s3://BUCKET" } else { "`s3` feature" },
        ),
        ("submit --nimbus 127.0.0.1:1 --state kept", "absolute path"),
    ] {
        run(&mut subject(arguments)).expect(2, &[problem]);
    }
}

#[test]
fn a_period_alone_does_not_make_a_topology_stateful() {
    run(&mut subject("run --count 3 -c topology.state.checkpoint.interval.ms=7"))
        .expect(0, &["has no effect; it needs `--state`", "3 acked"]);
}

#[test]
fn a_program_keeps_its_own_flag_of_that_name() {
    run(subject("run --state gs://ohio").env("SUBJECT_CLASHES", "state"))
        .expect(1, &["error: gs://ohio"]);
}

#[cfg(feature = "s3")]
#[test]
#[ignore = "needs an S3 server: run .ci/s3"]
fn a_run_resumes_from_a_bucket() {
    use test_support::server::setting;
    let url = format!("{}/command-line", setting("S3_URL"));
    let names = ["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
    for (count, phrases) in
        [(100, ["counted 100", " 100 emitted"]), (130, ["counted 130", " 30 emitted"])]
    {
        let mut command = stateful("a", &format!("run --state {url} --count {count}"));
        run(command.envs(names.map(|name| (name, setting(name))))).expect(0, &phrases);
    }
}
