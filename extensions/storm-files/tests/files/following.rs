//! A followed file loses no line as it grows and is rotated.

use std::fs;

use storm_core::Config;
use storm_files::FileSpout;
use storm_local::LocalCluster;
use storm_local::testkit::SpoutHarness;
use storm_macros::topology;

use crate::support::*;

/// A spout that has read `a` from the file `log`.
fn following() -> (Folder, SpoutHarness<String>) {
    let folder = Folder::new();
    let mut spout = harness(FileSpout::lines([folder.write("log", "a\n")]).follow());
    assert_eq!(drain(&mut spout), ["a"]);
    (folder, spout)
}

#[test]
fn a_line_waits_for_its_end() {
    let (folder, mut spout) = following();
    folder.append("log", "b\nhal");
    assert_eq!(drain(&mut spout), ["b"]);
    folder.append("log", "f\n");
    assert_eq!(drain(&mut spout), ["half"]);
}

#[test]
fn a_renamed_file_is_read_until_its_writer_moves_on() {
    let (folder, mut spout) = following();
    folder.rename("log", "old");
    assert!(drain(&mut spout).is_empty());
    folder.write("log", "");
    assert!(drain(&mut spout).is_empty());
    folder.append("old", "late\nunended");
    folder.append("log", "new\n");
    assert_eq!(drain(&mut spout), ["late", "unended", "new"]);
}

#[test]
fn no_generation_is_skipped_by_a_spout_that_has_fallen_behind() {
    for [first, second] in [["log.10", "log.9"], ["log-20260101", "log-20260102"]] {
        let (folder, mut spout) = following();
        folder.append("log", "b\n");
        folder.rename("log", first);
        folder.write(second, "c\n");
        folder.write("log.3.gz", "not a log\n");
        folder.write("log", "d\n");
        assert_eq!(drain(&mut spout), ["b", "c", "d"]);
    }
}

#[test]
fn a_file_that_was_copied_and_truncated_is_finished_from_its_copy() {
    let (folder, mut spout) = following();
    folder.append("log", "b\n");
    fs::copy(folder.path("log"), folder.path("log.1")).unwrap();
    folder.write("log", "already longer than before\n");
    assert_eq!(drain(&mut spout), ["b", "already longer than before"]);
    assert_eq!(spout.stats().errors, 0);
}

#[test]
fn a_truncation_that_leaves_no_copy_is_reported() {
    let (folder, mut spout) = following();
    folder.write("log", "");
    assert!(drain(&mut spout).is_empty());
    folder.append("log", "b\n");
    assert_eq!(drain(&mut spout), ["b"]);
    assert_mentions(
        &spout.close().unwrap().metrics["spout"].errors[0].message,
        &["/log` was truncated"],
    );
}

#[test]
fn several_files_are_followed_at_once_on_real_threads() {
    let (folder, output) = (Folder::new(), Log::<String>::new());
    let topology = topology! {
        spout logs = FileSpout::lines([folder.write("one", ""), folder.write("two", "")]).follow();
        bolt output = output.clone();
        logs => output by global;
    };
    let running = LocalCluster::new().submit("test", Config::default(), topology).unwrap();
    for (count, name) in (1..).zip(["two", "one", "two"]) {
        folder.append(name, format!("{name}\n"));
        output.wait_for(count);
    }
    assert_eq!(running.kill(FOREVER).unwrap().acked, 3);
    assert_eq!(output.all(), ["two", "one", "two"]);
}
