//! A followed file loses no line as it grows and is rotated.

use std::fs::{self, File};
use std::io::Write;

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
    assert_eq!(drain(&mut spout), ["late", "new"]);
    assert_eq!(drain_for_long(&mut spout), ["unended"]);
}

#[test]
fn a_second_writer_may_be_late_to_leave_the_old_file() {
    for is_compressed in [false, true] {
        let (folder, mut spout) = following();
        let mut slow = File::options().append(true).open(folder.path("log")).unwrap();
        slow.write_all(b"la").unwrap();
        folder.rename("log", "log.1");
        if is_compressed {
            folder.gzip("log.1");
            folder.date("log.1.gz", 0);
        }
        folder.write("log", "new\n");
        assert_eq!(drain(&mut spout), ["new"]);
        spout.advance(secs(3));
        assert!(drain(&mut spout).is_empty());
        slow.write_all(b"te\n").unwrap();
        assert_eq!(drain_for_long(&mut spout), ["late"]);
        spout.close().unwrap();
    }
}

#[test]
fn a_file_that_does_not_exist_yet_is_waited_for() {
    let folder = Folder::new();
    let mut spout = harness(FileSpout::lines([folder.path("logs/app.log")]).follow());
    assert!(drain(&mut spout).is_empty());
    folder.write("logs/app.log.1", "a\n");
    folder.write("logs/app.log", "b\n");
    assert_eq!(drain(&mut spout), ["a", "b"]);
    spout.close().unwrap();
}

#[test]
fn a_removed_file_is_read_for_as_long_as_nothing_takes_its_place() {
    let (folder, mut spout) = following();
    let mut writer = File::options().append(true).open(folder.path("log")).unwrap();
    folder.remove("log");
    assert!(drain_for_long(&mut spout).is_empty());
    writer.write_all(b"b\n").unwrap();
    folder.write("log", "a\n");
    assert_eq!(drain_for_long(&mut spout), ["b", "a"]);
    spout.close().unwrap();
}

#[test]
fn no_generation_is_skipped_by_a_spout_that_has_fallen_behind() {
    for [first, second] in [["log.10", "log.9"], ["log-20260101", "log-20260102"]] {
        let (folder, mut spout) = following();
        folder.append("log", "b\n");
        folder.rename("log", first);
        folder.write(second, "c\n");
        folder.write("log.bak", "not a log\n");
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
    assert_eq!(spout.stats().errors, 1);
    assert_mentions(
        spout.close().unwrap_err(),
        &["/log` was truncated", "from line 2 on are lost"],
    );
}

#[test]
fn a_line_that_was_read_between_the_copy_and_the_truncation_is_not_read_again() {
    for is_read_in_time in [true, false] {
        let (folder, mut spout) = following();
        folder.copy("log", "log.1");
        folder.date("log.1", 0);
        // More than one read takes.
        let late = vec!["b".repeat(10_000); 20];
        folder.append("log", late.join("\n") + "\n");
        let taken = if is_read_in_time { take(&mut spout) } else { spout.next_tuple() };
        assert_eq!(taken.len(), if is_read_in_time { 20 } else { 1 });
        taken.into_iter().for_each(|line| spout.ack(line));
        folder.write("log", "c\n");
        let lines = drain_for_long(&mut spout);
        assert!(lines.contains(&"c".into()) && !lines.contains(&"a".into()));
        if is_read_in_time {
            assert!(lines.len() == 1 && spout.close().is_ok());
        } else {
            assert_mentions(
                spout.close().unwrap_err(),
                &["between its being copied and truncated"],
            );
        }
    }
}

#[test]
fn the_hole_that_a_writer_leaves_after_a_truncation_is_passed_over() {
    let folder = Folder::new();
    let mut writer = File::create(folder.path("log")).unwrap();
    let mut spout = harness(folder.resumable().follow());
    for (line, copy) in [("first", "log-20260101"), ("second", "log-20260102"), ("third", "x")] {
        writeln!(writer, "{line}").unwrap();
        assert_eq!(drain(&mut spout), [line]);
        folder.copy("log", copy);
        writer.set_len(0).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn a_link_gives_the_same_lines_as_its_target() {
    let folder = Folder::new();
    let target = folder.write("pods/0.log", "a\n");
    std::os::unix::fs::symlink(target, folder.path("log")).unwrap();
    let mut spout = harness(folder.resumable().follow());
    assert_eq!(drain(&mut spout), ["a"]);
    folder.rename("pods/0.log", "pods/0.log.2");
    folder.write("pods/0.log.1", "b\n");
    assert_eq!(drain(&mut spout), ["b"]);
    folder.write("pods/0.log", "c\n");
    assert_eq!(drain(&mut spout), ["c"]);
    spout.close().unwrap();
}

#[cfg(unix)]
#[test]
fn a_link_that_is_pointed_at_each_new_file_skips_none() {
    let folder = Folder::new();
    let begin = |day: u32, text: &str| {
        let target = folder.write(&format!("days/app-2026-01-{day:02}.txt"), text);
        _ = fs::remove_file(folder.path("log"));
        std::os::unix::fs::symlink(target, folder.path("log")).unwrap();
    };
    begin(8, "too early\n");
    begin(9, "a\n");
    assert_eq!(read(folder.resumable()).unwrap(), ["a"]);
    folder.append("log", "b\n");
    begin(10, "c\n");
    begin(11, "d\n");
    folder.gzip("days/app-2026-01-09.txt");
    folder.gzip("days/app-2026-01-10.txt");
    assert_eq!(read(folder.resumable()).unwrap(), ["b", "c", "d"]);
    assert!(read(folder.resumable()).unwrap().is_empty());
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
