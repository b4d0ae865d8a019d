//! What the kubelet and logging libraries do to a log costs no line, or the run says so.

use storm_files::FileSpout;

use crate::support::*;

/// What the first, second and third files of `app.log` are called once there is a fourth.
const SCHEMES: [[&str; 3]; 13] = [
    // Python's RotatingFileHandler and TimedRotatingFileHandler, and log4j 1.
    ["app.log.3", "app.log.2", "app.log.1"],
    ["app.log.2026-01-09_23", "app.log.2026-01-10_00", "app.log.2026-01-10_01"],
    // spdlog, logback and log4j 2.
    ["app.3.log", "app.2.log", "app.1.log"],
    ["app.2026-01-09.9.log", "app.2026-01-09.10.log", "app.2026-01-10.0.log"],
    ["app-1.log", "app-2.log", "app-3.log"],
    ["app-12-31-2025-1.log", "app-01-01-2026-1.log", "app-01-01-2026-2.log"],
    // lumberjack, loguru and the kubelet.
    [
        "app-2026-01-09T23-00-00.000.log",
        "app-2026-01-09T23-00-00.500.log",
        "app-2026-01-10T01-00-00.000.log",
    ],
    [
        "app.2026-01-09_23-00-00_000001.log",
        "app.2026-01-10_00-00-00_000002.log",
        "app.2026-01-11_00-00-00_000003.log",
    ],
    ["app.log.20260109-230000", "app.log.20260110-000000", "app.log.20260110-010000"],
    // newsyslog, and others.
    ["app.log.2", "app.log.1", "app.log.0"],
    ["app.log-1767999600", "app.log-1768003200", "app.log-1768006800"],
    ["archive/app.log.3", "archive/app.log.2", "archive/app.log.1"],
    ["app.log.3.txt", "app.log.2.txt", "app.log.1.txt"],
];

#[test]
fn every_way_of_naming_rotated_files_is_followed() {
    for (names, is_compressed) in SCHEMES.iter().flat_map(|names| [(names, false), (names, true)]) {
        let folder = Folder::new();
        std::fs::create_dir(folder.path("archive")).unwrap();
        let spout =
            FileSpout::lines([folder.write("app.log", "a\n")]).resume_from(folder.path("p"));
        assert_eq!(read(spout.clone()).unwrap(), ["a"]);
        for (age, (name, line)) in (0..).zip(names.iter().zip(["b\n", "c\n", "d\n"])) {
            folder.append("app.log", line);
            folder.rename("app.log", name);
            folder.write("app.log", "");
            if is_compressed {
                folder.gzip(name);
            }
            folder.date(&format!("{name}{}", if is_compressed { ".gz" } else { "" }), age);
        }
        folder.append("app.log", "e\n");
        assert_eq!(read(spout.clone()).unwrap(), ["b", "c", "d", "e"], "{names:?}");
        assert!(read(spout).unwrap().is_empty(), "{names:?}");
    }
}

#[test]
fn a_gap_in_the_numbers_of_rotated_files_is_a_loss() {
    let names = [["log.3", "log.2", "log.1"], ["log.1", "log.2", "log.3"]];
    for (names, gone) in [(names[0], 1), (names[0], 2), (names[1], 1)] {
        let folder = Folder::new();
        folder.write("log", "a\n");
        read(folder.resumable()).unwrap();
        for (age, (name, line)) in (0..).zip(names.iter().zip(["b\n", "c\n", "d\n"])) {
            folder.rename("log", name);
            folder.date(name, age);
            folder.write("log", line);
        }
        folder.remove(names[gone]);
        let (lines, outcome) = read_all_the_same(folder.resumable());
        assert_eq!(lines, [["c", "d"], ["b", "d"]][gone - 1]);
        assert_mentions(outcome.unwrap_err(), &[&format!("number {} is gone", &names[gone][4..])]);
        assert!(read(folder.resumable()).unwrap().is_empty());
    }
}

/// The kubelet first compresses the file that it rotated the time before, by way of a `.tmp`.
#[cfg(unix)]
#[test]
fn a_pods_log_is_followed_through_its_link_and_each_step_of_a_rotation() {
    for looks in [true, false] {
        let (folder, mut lines) = (Folder::new(), Vec::new());
        let rotated = |hour: u32| format!("pods/web/0.log.20260109-0{hour}0000");
        folder.write(&rotated(0), "earlier\n");
        std::fs::create_dir(folder.path("containers")).unwrap();
        let target = folder.write("pods/web/0.log", "0\n");
        std::os::unix::fs::symlink(target, folder.path("containers/web.log")).unwrap();
        let mut spout = harness(FileSpout::lines([folder.path("containers/*.log")]).follow());
        lines.extend(drain(&mut spout));
        for hour in 1..4 {
            let (old, new) = (rotated(hour - 1), rotated(hour));
            let steps: [&dyn Fn(); 5] = [
                &|| _ = folder.write(&format!("{old}.tmp"), gzip(folder.read(&old))),
                &|| folder.rename(&format!("{old}.tmp"), &format!("{old}.gz")),
                &|| folder.remove(&old),
                &|| folder.rename("pods/web/0.log", &new),
                &|| _ = folder.write("pods/web/0.log", format!("{hour}\n")),
            ];
            for step in steps {
                step();
                if looks {
                    lines.extend(drain(&mut spout));
                }
            }
        }
        lines.extend(drain_for_long(&mut spout));
        std::fs::remove_dir_all(folder.path("pods")).unwrap();
        lines.extend(drain_for_long(&mut spout));
        assert_eq!(lines, ["0", "1", "2", "3"]);
        spout.close().unwrap();
    }
}

#[test]
fn a_copy_that_is_being_made_is_not_read() {
    for input in ["log", "log*"] {
        let folder = Folder::new();
        folder.write("log", "a\nb\n");
        let mut spout = harness(FileSpout::lines([folder.path(input)]).follow());
        assert_eq!(drain(&mut spout), ["a", "b"]);
        let packed = gzip("a\nb\nc\n");
        let steps: [&dyn Fn(); 8] = [
            &|| _ = folder.write("log.1", ""),
            &|| folder.append("log.1", "a\n"),
            &|| {
                ["log", "log.1"]
                    .into_iter()
                    .zip(["c\n", "b\nc\n"])
                    .for_each(|(to, it)| folder.append(to, it))
            },
            &|| _ = folder.write("log", ""),
            &|| _ = folder.write("log.1.gz", &packed[..12]),
            &|| folder.append("log.1.gz", &packed[12..]),
            &|| folder.remove("log.1"),
            &|| folder.append("log", "d\n"),
        ];
        let lines = steps.iter().flat_map(|step| (step(), drain_for_long(&mut spout)).1);
        assert_eq!(Vec::from_iter(lines), ["c", "d"], "{input}");
        spout.close().unwrap();
    }
}

#[test]
fn a_folder_of_rotated_files_elsewhere_must_be_named() {
    for is_named in [true, false] {
        let folder = Folder::new();
        let spout =
            FileSpout::lines([folder.write("logs/log", "a\n")]).resume_from(folder.path("p"));
        let spout = if is_named { spout.rotated_into("../old") } else { spout };
        read(spout.clone()).unwrap();
        folder.write("old/log.2.gz", gzip("a\nb\n"));
        folder.write("old/log.1", "c\n");
        folder.write("logs/log", "d\n");
        let (lines, outcome) = read_all_the_same(spout);
        if is_named {
            assert_eq!((lines.concat(), outcome.is_ok()), ("bcd".into(), true));
        } else {
            assert_eq!(lines, ["d"]);
            assert_mentions(outcome.unwrap_err(), &["from line 2 on are lost", "`rotated_into`"]);
        }
    }
}

#[test]
fn a_compression_that_is_not_read_is_a_loss_only_if_it_hides_lines() {
    let folder = Folder::new();
    folder.write("log", "a\n");
    read(folder.resumable()).unwrap();
    folder.rename("log", "log.1");
    folder.write("log", "b\n");
    assert_eq!(read(folder.resumable()).unwrap(), ["b"]);
    folder.remove("log.1");
    folder.write("log.2.xz", b"\xfd7zXZ\0");
    assert!(read(folder.resumable()).unwrap().is_empty());
    folder.write("log.1.xz", b"\xfd7zXZ\0");
    folder.write("log", "c\n");
    assert_mentions(read(folder.resumable()).unwrap_err(), &["gzip or zstd"]);
}

#[test]
fn a_compressed_file_that_only_begins_like_the_log_is_read() {
    let (folder, start) = (Folder::new(), "a".repeat(70_000));
    folder.write("in/log", format!("{start}\n"));
    folder.write("in/log.gz", gzip(format!("{start}\nb\n")));
    let spout = FileSpout::lines([folder.path("in")]).resume_from(folder.path("position"));
    assert!(read(spout).unwrap().contains(&"b".into()));
}

#[test]
fn a_rotated_file_that_cannot_be_read_holds_up_no_later_one() {
    let folder = Folder::new();
    let mut spout = harness(FileSpout::lines([folder.write("log", "a\n")]).follow());
    assert_eq!(drain(&mut spout), ["a"]);
    folder.rename("log", "log.2");
    folder.write("log.1", b"\xfd7zXZ\0");
    folder.write("log", "c\n");
    assert_eq!(drain_for_long(&mut spout), ["c"]);
    assert_mentions(spout.close().unwrap_err(), &["log.1`: it is compressed with xz"]);
}
