//! Unmodified pystorm bolts run in a Rust topology.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use storm_core::prelude::*;
use storm_local::{DeadLetter, Reliable, Report, RunError};
use storm_macros::{topology, tuple};
use storm_multilang::{Shell, streams};

use crate::support::*;

#[tuple]
struct Sentence {
    from: u8,
    sentence: String,
}

#[tuple]
#[derive(PartialEq)]
struct Word {
    word: String,
    from: u8,
}

/// Sends `inputs` through a bolt, and returns its output.
fn through<I: Tuple, O: Tuple>(inputs: Vec<I>, shell: Shell) -> Result<Vec<O>, RunError> {
    let output = Log::new();
    run(topology! {
        spout inputs = Reliable::iter(inputs).max_tries(1);
        bolt shell = shell.bolt::<O>();
        bolt output = output.clone();
        inputs => shell by shuffle;
        shell => output by global;
    })?;
    Ok(output.all())
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn fields_are_passed_by_position_and_have_names_in_python() {
    let sentence = Sentence { from: 7, sentence: "größer\nend\n語".into() };
    let words: Vec<Word> = through(vec![sentence], pystorm("Split")).unwrap();
    assert_eq!(words, ["größer", "end", "語"].map(|word| Word { word: word.into(), from: 7 }));
}

#[tuple]
#[derive(PartialEq)]
enum Colour {
    Red,
    Grey(u8),
}

#[tuple]
#[derive(PartialEq)]
struct Mixed(i128, f64, Option<String>, BTreeMap<String, Vec<bool>>, Colour);

#[tuple]
#[derive(PartialEq)]
struct List(Vec<u8>);

#[tuple]
#[derive(PartialEq)]
struct Lone {
    value: Vec<u8>,
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn tuples_of_every_shape_come_back_unchanged_and_in_order() {
    fn check<T: Tuple + PartialEq>(tuples: Vec<T>) {
        assert_eq!(through::<T, T>(tuples.clone(), pystorm("Echo")).unwrap(), tuples);
    }
    let mixed = any::<(i128, f64, Option<String>, BTreeMap<String, Vec<bool>>, u8)>()
        .prop_map(|(a, b, c, d, e)| Mixed(a, b, c, d, Colour::Grey(e)));
    let mut runner = TestRunner::deterministic();
    check((0..200).map(|_| mixed.new_tree(&mut runner).unwrap().current()).collect());
    check(vec![Colour::Red, Colour::Grey(1)]);
    check(vec![List(vec![]), List(vec![1]), List(vec![1, 2])]);
    check(vec![Lone { value: vec![1] }]);
    check(vec!["x".repeat(5_000_000)]);
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_child_is_told_its_context_and_where_its_tuples_go() {
    let said: Vec<String> = through(vec![0], pystorm("Describe").conf("greeting", "hi")).unwrap();
    assert_eq!(said, ["first", "test shell inputs default hi output"]);
}

streams! {
    struct Routes { even: Direct<u64>, odd: Out<String> }
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_child_may_have_several_streams_and_direct_ones() {
    let (even, odd) = (Log::<u64>::new(), Log::<String>::new());
    let report = run(topology! {
        spout numbers = Reliable::iter(0..4_u64);
        bolt route = pystorm("Route").bolt_with::<Routes>();
        bolt even(tasks = 2) = even.clone();
        bolt odd = odd.clone();
        numbers => route by shuffle;
        route => even by direct;
        route.odd => odd by shuffle;
    });
    assert_eq!((even.all(), odd.all()), (vec![0, 2], vec!["1".into(), "3".into()]));
    assert_eq!(report.unwrap().metrics["even"].tasks[1].total.executed, 2);
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_slow_child_survives_a_backlog_longer_than_every_timeout() {
    let output = Log::<u64>::new();
    let topology = topology! {
        spout numbers = Reliable::iter(0..120_u64).max_tries(1);
        bolt slow = pystorm("Slow").timeout(HANG).bolt::<u64>();
        bolt output = output.clone();
        numbers => slow by shuffle;
        slow => output by global;
    };
    let report = submit(Config::default().message_timeout(HANG / 2), topology).wait().unwrap();
    assert_eq!((report.failed, restarts(&report, "slow")), (0, 0));
    assert_eq!(output.all(), Vec::from_iter(0..120));
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_flood_of_error_output_does_not_block_a_child() {
    assert_eq!(through::<u8, u8>(vec![1, 2], pystorm("Noisy")).unwrap(), [1, 2]);
}

/// Returns the numbers that got through, and the dead letters.
fn with_accident(accident: &str, always: bool) -> (Vec<u64>, Vec<DeadLetter<u64>>, Report) {
    let (scratch, output, letters) = (tempfile::tempdir().unwrap(), Log::new(), Log::new());
    let shell = pystorm("Accident").conf("scratch", scratch.path().to_str());
    let shell = if accident == "hang" { shell.timeout(HANG) } else { shell };
    let report = run(topology! {
        spout numbers = Reliable::iter(0..200_u64).max_tries(3);
        bolt shell = shell.conf("accident", accident).conf("always", always).bolt::<u64>();
        bolt output = output.clone();
        bolt letters = letters.clone();
        numbers => shell by shuffle;
        shell => output by global;
        numbers.dead_letters => letters by global;
    });
    (output.distinct(), letters.all(), report.unwrap())
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_child_that_crashes_or_hangs_is_replaced_and_its_tuples_are_replayed() {
    for (accident, cause) in [
        ("raise", "ValueError: unlucky"),
        ("exit", "`python3` ended with exit status: 3"),
        ("print", "must print to standard error"),
        ("hang", "hung for 8s"),
    ] {
        let (numbers, letters, report) = with_accident(accident, false);
        assert_eq!((numbers, letters), (Vec::from_iter(0..200), vec![]), "{accident}");
        assert!(report.failed > 0 && restarts(&report, "shell") > 0, "{accident}");
        assert_mentions(format!("{:?}", report.metrics["shell"].errors), &[cause]);
    }
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_tuple_that_always_kills_the_child_is_the_only_dead_letter() {
    for (accident, cause) in [("raise", "ValueError: unlucky"), ("exit", "exit status: 3")] {
        let (numbers, letters, _) = with_accident(accident, true);
        assert_eq!(numbers, Vec::from_iter((0..200).filter(|&number| number != 13)));
        assert_eq!(Vec::from_iter(letters.iter().map(|it| (it.tuple, it.tries))), [(13, 3)]);
        assert_mentions(&letters[0].cause, &["`shell`", cause]);
    }
}

fn misshapen(values: Value, stream: &str, anchored: bool) -> RunError {
    let shell = pystorm("Misshapen").conf("values", values).conf("stream", stream);
    through::<u8, Word>(vec![0], shell.conf("anchored", anchored)).unwrap_err()
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn output_of_the_wrong_shape_is_a_named_error() {
    let wanted = "Word { word: String, from: u8 }";
    let error = misshapen(json!(["a"]), "default", true);
    assert_mentions(error, &["`shell`", "stream `default`", "has length 1", wanted]);
    let error = misshapen(json!(["a", "b"]), "out", true);
    assert_mentions(error, &["`from` does not fit (invalid type: string \"b\", expected u8)"]);
    let error = misshapen(json!(["a", 1]), "other", true);
    assert_mentions(error, &["stream `other`", "its streams are [\"out\"]"]);
    // No tuple can fail for this one, so the run does.
    assert_mentions(misshapen(json!([]), "default", false), &["bolt `shell`", "has length 0"]);
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_batching_bolt_gets_ticks_and_is_waited_for_with_or_without_acking() {
    for acking in [true, false] {
        let sums = Log::<u64>::new();
        let topology = topology! {
            spout numbers = Reliable::iter(1..=1_000_u64);
            bolt sum(tick = Duration::from_millis(200)) = pystorm("Sum").bolt::<u64>();
            bolt sums = sums.clone();
            numbers => sum by shuffle;
            sum => sums by global;
        };
        submit(Config::default().acking(acking).message_timeout(FOREVER), topology).wait().unwrap();
        assert_eq!(sums.all().iter().sum::<u64>(), 500_500);
    }
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_tuple_that_the_child_never_acks_fails() {
    let topology = topology! {
        spout numbers(message_timeout = FOREVER) = Reliable::iter([1_u8]).max_tries(1);
        bolt forgetful = pystorm("Forgetful").sink();
        numbers => forgetful by shuffle;
    };
    let outcome =
        submit(Config::default().message_timeout(Duration::from_secs(1)), topology).wait();
    assert_mentions(outcome.unwrap_err(), &["`forgetful`", "must ack or fail every tuple"]);
}

#[test]
#[ignore = "needs pystorm: run .ci/multilang"]
fn a_child_that_cannot_initialise_ends_the_run_with_its_error() {
    let error = through::<u8, u8>(vec![], pystorm("BrokenBolt")).unwrap_err();
    assert_mentions(error, &["`shell`", "in prepare", "RuntimeError: no model file"]);
}

#[test]
fn a_missing_program_is_named_and_its_settings_are_not() {
    let shell =
        Shell::new("no-such-program").arg("hunter2").env("A", "hunter2").conf("a", "hunter2");
    let said = format!("{shell:?} {}", through::<u8, u8>(vec![], shell.clone()).unwrap_err());
    assert!(!said.contains("hunter2"), "{said}");
    assert_mentions(said, &["`shell`", "cannot start `no-such-program`"]);
}

#[cfg(unix)]
#[test]
fn a_program_that_never_shakes_hands_is_given_up_on() {
    let shell = Shell::new("sleep").arg("3600").timeout(Duration::from_millis(100));
    assert_mentions(through::<u8, u8>(vec![], shell).unwrap_err(), &["`sleep` hung for 100ms"]);
}
