//! A folder or a pattern stands for its files, oldest first, as they come and go.

use storm_core::Config;
use storm_files::FileSpout;
use storm_local::testkit::Simulator;
use storm_macros::topology;

use crate::support::*;

/// Each file has its name for a line, and is newer than the one before.
fn folder_of(names: &[&str]) -> Folder {
    let folder = Folder::new();
    for (age, name) in (0..).zip(names) {
        folder.write(name, format!("{name}\n"));
        folder.date(name, age);
    }
    folder
}

#[test]
fn files_are_read_oldest_first() {
    let folder =
        folder_of(&["z.log", "in/deep/b.log", "a.txt", "in/a.log", ".hidden.log", "[x].log"]);
    folder.write(".git/c.log", "hidden\n");
    for (input, names) in [
        ("", &["z.log", "in/deep/b.log", "a.txt", "in/a.log", "[x].log"][..]),
        ("in", &["in/deep/b.log", "in/a.log"]),
        ("*.log", &["z.log", "[x].log"]),
        ("*/?.log", &["in/a.log"]),
        ("**/[ab].log", &["in/deep/b.log", "in/a.log"]),
        ("[x].log", &["[x].log"]),
    ] {
        let (spout, elsewhere) = (FileSpout::lines([folder.path(input)]), Folder::new());
        assert_eq!(read(spout.clone()).unwrap(), names, "{input}");
        assert_eq!(read(spout.resume_from(elsewhere.path("position"))).unwrap(), names, "{input}");
    }
}

#[test]
fn files_of_the_same_time_go_by_their_numbers() {
    let folder = folder_of(&["part-10", "part-9"]);
    folder.date("part-9", 0);
    let spout = FileSpout::lines([folder.path("")]);
    assert_eq!(read(spout.clone()).unwrap(), ["part-9", "part-10"]);
    assert_eq!(read(spout.resume_from(folder.path("position"))).unwrap(), ["part-9", "part-10"]);
}

#[test]
fn new_files_are_picked_up_and_finished_ones_may_be_cleared_away() {
    let folder = folder_of(&["a", "b"]);
    // The position file is in the folder too.
    let spout = FileSpout::lines([folder.path("")]).follow().resume_from(folder.path("position"));
    let mut running = harness(spout.clone());
    assert_eq!(drain_for_long(&mut running), ["a", "b"]);
    folder.remove("a");
    folder.write("new/c.part", "c\n");
    assert_eq!(drain(&mut running), ["c"]);
    folder.append("new/c.part", "d\n");
    folder.rename("new/c.part", "new/c");
    assert_eq!(drain_for_long(&mut running), ["d"]);
    running.close().unwrap();

    folder.remove("b");
    folder.write("e", "e\n");
    let mut running = harness(spout);
    assert_eq!(drain_for_long(&mut running), ["e"]);
    running.close().unwrap();
    assert_eq!(folder.read("position").matches("\"place\"").count(), 2);
}

#[test]
fn a_file_that_is_removed_unread_or_while_it_has_a_writer_is_a_loss() {
    for is_read in [false, true] {
        let folder = folder_of(&["a.log"]);
        let spout = FileSpout::lines([folder.path("*.log")]).resume_from(folder.path("position"));
        read(spout.clone()).unwrap();
        folder.append("a.log", "b\n");
        let mut running = harness(spout.clone());
        let line = running.next_tuple().remove(0);
        if is_read {
            running.ack(line);
        }
        running.close().unwrap();
        folder.remove("a.log");
        let from =
            if is_read { "any lines that it had from line 3" } else { "its lines from line 2" };
        assert_mentions(read(spout.clone()).unwrap_err(), &["a.log` was removed", from]);
        assert!(read(spout).unwrap().is_empty());
    }
}

#[test]
fn positions_outlast_a_change_of_inputs() {
    let folder = folder_of(&["a.log", "b.log"]);
    let resume = |input| read(FileSpout::lines([folder.path(input)]).resume_from(folder.path("p")));
    assert_eq!(resume("a.log").unwrap(), ["a.log"]);
    assert_eq!(resume("b.log").unwrap(), ["b.log"]);
    folder.append("a.log", "more\n");
    assert_eq!(resume("*.log").unwrap(), ["more"]);
}

#[test]
fn logs_that_are_only_named_alike_are_not_mixed_up() {
    let folder = Folder::new();
    folder.write("worker.log", "");
    let spout = FileSpout::lines([folder.path("worker.log")]).resume_from(folder.path("position"));
    read(spout.clone()).unwrap();
    for other in ["worker-1.log", "worker.log.bak", "host/worker.log", "host/worker.log.1"] {
        folder.write(other, "another's\n");
    }
    folder.append("worker.log", "a\n");
    folder.rename("worker.log", "worker.log.1");
    folder.write("worker.log", "b\n");
    assert_eq!(read(spout).unwrap(), ["a", "b"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_read_once_however_it_is_named() {
    use std::os::unix::ffi::OsStrExt;
    let folder = Folder::new();
    let path = folder.path("").join(std::ffi::OsStr::from_bytes(b"caf\xe9.log"));
    std::fs::write(&path, "a\n").unwrap();
    std::os::unix::fs::symlink(&path, folder.path("current.log")).unwrap();
    std::os::unix::fs::symlink(folder.path(""), folder.path("loop")).unwrap();
    let spout = FileSpout::lines([folder.path("**/*.log")]);
    assert_eq!(read(spout.clone()).unwrap(), ["a"]);
    let spout = spout.resume_from(folder.path("position"));
    assert_eq!(read(spout.clone()).unwrap(), ["a"]);
    assert!(read(spout).unwrap().is_empty());
}

#[test]
fn tasks_divide_the_files_of_a_pattern() {
    let names = Vec::from_iter((b'a'..=b'z').map(|letter| format!("{}.log", char::from(letter))));
    let folder = folder_of(&Vec::from_iter(names.iter().map(|name| &**name)));
    for follows in [false, true] {
        let (spout, output) = (FileSpout::lines([folder.path("*.log")]), Log::<String>::new());
        let topology = topology! {
            spout files(tasks = 3) = if follows { spout.follow() } else { spout };
            bolt output = output.clone();
            files => output by shuffle;
        };
        let simulation = Simulator::new(0).start(Config::default(), topology).unwrap();
        simulation.advance(secs(1));
        assert_eq!(test_support::sorted(output.all()), names);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn thousands_of_files_take_few_descriptors() {
    let (folder, output) = (Folder::new(), Log::<u64>::new());
    let name = |number: u64| format!("in/{number}.log");
    (0..2_000).for_each(|number| _ = folder.write(&name(number), format!("{number}\n")));
    let running = test_support::start(topology! {
        spout files = FileSpout::<u64>::json_lines([folder.path("in")]).follow().resume_from(folder.path("p"));
        bolt output = output.clone();
        files => output by global;
    });
    output.wait_for(2_000);
    for number in (0..2_000).step_by(10) {
        folder.append(&name(number), format!("{}\n", 2_000 + number / 10));
        folder.rename(&name(number), &format!("{}.1", name(number)));
    }
    output.wait_for(2_200);
    let links = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
    let targets = links.filter_map(|link| link.path().read_link().ok());
    assert!(targets.filter(|target| target.starts_with(folder.path("in"))).count() < 100);
    running.kill(FOREVER).unwrap();
    assert_eq!(test_support::sorted(output.all()), Vec::from_iter(0..2_200));
}
