//! The whole suite on a tiny input, without Flink. The harness itself checks every result.

use std::fs;
use std::process::{Command, Output};

fn run(flags: &[&str]) -> (Output, tempfile::TempDir) {
    let report = tempfile::tempdir().unwrap();
    let mut bench = Command::new(env!("CARGO_BIN_EXE_storm-bench-flink"));
    bench.args(["--no-flink", "--rounds=1", "--shrink=2000", "--output"]).arg(report.path());
    (bench.args(flags).output().unwrap(), report)
}

#[test]
fn every_table_is_measured_and_saved() {
    let (output, report) = run(&[]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let read = |name| fs::read_to_string(report.path().join(name)).unwrap();
    assert_eq!(read("results.md").trim(), String::from_utf8_lossy(&output.stdout).trim());
    assert!(read("chart.svg").contains("Sessions: ours"));

    let samples: serde_json::Value = serde_json::from_str(&read("samples.json")).unwrap();
    let tables =
        samples["tables"].as_array().unwrap().iter().map(|it| it["rows"].as_array().unwrap());
    assert_eq!(Vec::from_iter(tables.clone().map(Vec::len)), [6, 16, 4, 5, 2, 2]);
    assert!(tables.flatten().all(|row| row["ours"][0].as_f64().unwrap() > 0.0));
}

#[test]
fn only_picks_rows_and_must_match_one() {
    let markdown = String::from_utf8(run(&["--only", "jobs: Sliding;"]).0.stdout).unwrap();
    assert!(markdown.contains("| Sliding |") && markdown.trim().lines().count() == 3, "{markdown}");
    assert!(!run(&["--only", "nothing"]).0.status.success());
}
