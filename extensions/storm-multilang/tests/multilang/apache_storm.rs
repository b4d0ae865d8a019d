//! A Rust spout and bolt serve in a Java topology on a real cluster.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::served::PROGRAM;
use crate::support::eventually;

const CLASSES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/java/target/classes");

#[test]
#[ignore = "needs Apache Storm: run .ci/multilang"]
fn tuples_acks_and_fails_cross_between_java_and_rust() {
    let scratch = tempfile::tempdir().unwrap();
    let run = |program, args: &[&str]| {
        let output = Command::new(program).args(args).current_dir(&scratch).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    fs::create_dir(scratch.path().join("resources")).unwrap();
    run("strip", &[PROGRAM, "-o", "resources/served-word-count"]);
    run("jar", &["cf0", "topology.jar", "resources", "-C", CLASSES, "."]);

    let journal = scratch.path().join("journal");
    fs::write(&journal, "").unwrap();
    // A `flaky` gets through only if Java's failure reaches the Rust spout, which then replays it.
    let word = |number| if number % 10 == 0 { "flaky".into() } else { format!("w{number}") };
    let text: String = (0..500).map(|number| word(number) + "\n").collect();
    run("storm", &["jar", "topology.jar", "wordcount.WordCount", journal.to_str().unwrap(), &text]);

    let mut expected = BTreeSet::from_iter((0..500).map(|at| format!("word {at} {}", word(at))));
    expected.extend(["größer", "/", "語"].map(|word| format!("word 1000 {word}")));
    expected.extend(["acked 1000", "failed 1001", "failed 1002"].map(String::from));
    let events = || fs::read_to_string(&journal).unwrap();
    eventually(|| events().matches('\n').count() >= expected.len());
    eventually(|| run("storm", &["get-errors", "word-count"]).contains("a NUL character"));

    let mut events = Vec::from_iter(events().lines().map(String::from));
    events.sort();
    assert_eq!(events, Vec::from_iter(expected));
}
